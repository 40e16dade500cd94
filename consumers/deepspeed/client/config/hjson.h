/* Finds the members of an Hjson document, and where each lies in the text. DeepSpeed reads its
 * config as Hjson, and no library for that keeps the positions that editing in place needs. */
#pragma once

#include "base/error.h"
#include "base/list.h"

#define HJSON_SPACE " \t\r\n"

typedef enum HjsonKind {
    HJSON_OBJECT,
    HJSON_ARRAY,
    HJSON_STRING,
    HJSON_BARE_STRING, /* Without quotes. It runs to the end of its line, commas and all. */
    HJSON_NUMBER,
    HJSON_BOOLEAN,
    HJSON_NULL
} HjsonKind;

/* Offsets count from the start of the text. */
typedef struct Member {
    char *key;
    size_t parent; /* An index. Member 0 is the root, and its own parent. */
    HjsonKind kind;
    size_t key_at;
    size_t at, end;       /* Of the value. A root without braces spans the whole text. */
    size_t comma_at;      /* Of the comma that follows it, or 0. */
    bool has_other_items; /* An array that holds something other than strings. */
} Member;

/* Members come in the order of the text. Those inside arrays are not listed. */
typedef struct Hjson {
    const char *text;
    LIST(Member) members;
} Hjson;

/* Borrows the text. Fails with -EBADMSG for what is not Hjson, and with -E2BIG past a limit of
 * ours. The message names the line and column. */
int hjson_parse(const char *text, Hjson *ret, Error *error);
void hjson_done(Hjson *document);

static inline const Member *hjson_root(const Hjson *document) {
    return document->members.items;
}

static inline const Member *hjson_parent(const Hjson *document, const Member *member) {
    return &document->members.items[member->parent];
}

/* The member of `object` that follows `after`, or with NULL the first. `object` may be NULL. */
const Member *hjson_next(const Hjson *document, const Member *object, const Member *after);

#define FOR_EACH_MEMBER(member, document, object)                                 \
    for (const Member *member = hjson_next((document), (object), NULL); (member); \
         (member) = hjson_next((document), (object), (member)))

/* NULL if `object` is NULL or has no such member. */
const Member *hjson_find(const Hjson *document, const Member *object, const char *key);

/* Whether `member` lies inside `object`, at any depth. */
static inline bool hjson_contains(const Member *object, const Member *member) {
    return object && member > object && member->at < object->end;
}

static inline bool hjson_is_string(HjsonKind kind) {
    return kind == HJSON_STRING || kind == HJSON_BARE_STRING;
}

/* The line of the member's key, counted from 1. */
size_t hjson_line(const Hjson *document, const Member *member);

/* The value as it is written, cut to a length that suits a message. It lives to the end of the
 * enclosing block. */
#define RAW_TEXT(document, member) \
    PATH("%.*s", (int)MIN((member)->end - (member)->at, 200), (document)->text + (member)->at)

/* A string's value. False for anything else, and for one that is too long. */
bool hjson_string(const Hjson *document, const Member *member, char ret[PATH_MAX]);

/* A number's value. False for anything else, and for one that a double cannot hold. */
bool hjson_number(const Hjson *document, const Member *member, double *ret);
