/* Finds the members of an Hjson document, and where each lies in the text. DeepSpeed reads its
 * config as Hjson, and no library for that keeps the positions that editing in place needs. */
#pragma once

#include "base/error.h"
#include "base/list.h"

typedef enum HjsonKind {
    HJSON_OBJECT,
    HJSON_ARRAY,
    HJSON_STRING,
    HJSON_BARE_STRING,
    HJSON_NUMBER,
    HJSON_BOOLEAN,
    HJSON_NULL
} HjsonKind;

/* Offsets count from the start of the text. */
typedef struct Member {
    char *key;
    size_t parent; /* An index. Member 0 is the root, and its own parent. */
    HjsonKind kind;
    size_t key_at, at, end;
    size_t comma_at; /* Of the comma that follows it, or 0. */
} Member;

/* Members come in the order of the text. Those inside arrays are not listed. */
typedef struct Hjson {
    const char *text;
    LIST(Member) members;
} Hjson;

/* Borrows the text. -EBADMSG names the line and column. */
int hjson_parse(const char *text, Hjson *ret, Error *error);
void hjson_done(Hjson *document);

/* NULL if `object` is NULL or has no such member. */
const Member *hjson_find(const Hjson *document, const Member *object, const char *key);

static inline const Member *hjson_parent(const Hjson *document, const Member *member) {
    return &document->members.items[member->parent];
}

/* The value as it is written. It lives to the end of the enclosing block. */
#define RAW_TEXT(document, member) \
    PATH("%.*s", (int)MIN((member)->end - (member)->at, 200), (document)->text + (member)->at)

/* A string's value. False for anything else, and for one that is too long. */
bool hjson_string(const Hjson *document, const Member *member, char ret[PATH_MAX]);
