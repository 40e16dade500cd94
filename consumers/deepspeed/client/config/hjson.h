/* Finds the members of an Hjson document, and where each lies in the text. DeepSpeed reads its
 * config as Hjson, and no library for that keeps the positions that editing in place needs. */
#pragma once

#include "base/error.h"
#include "base/files.h"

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

/* A key and its value. The root has no key and no parent, and an array's items are not kept. */
typedef struct Member {
    struct Member *parent, *first, *next;
    char *key;
    HjsonKind kind;
    char *string;         /* A string's value, if it is shorter than PATH_MAX. */
    bool has_other_items; /* An array that holds something other than strings. */

    const char *text; /* The whole document, which the offsets count from. */
    size_t key_at;
    size_t at, end;  /* Of the value. A root without braces spans the whole text. */
    size_t comma_at; /* Of the comma that follows it, or 0. */
} Member;

/* Borrows the text. Fails with -EBADMSG for what is not Hjson, and with -E2BIG past a limit of
 * ours. The message names the line and column. */
int hjson_parse(const char *text, Member **ret, Error *error);
void hjson_free(Member *member);

/* In these three, `object` may be NULL. */
#define FOR_EACH_MEMBER(member, object)                                      \
    for (const Member *member = (object) ? (object)->first : NULL; (member); \
         (member) = (member)->next)
const Member *hjson_find(const Member *object, const char *key);
/* Whether `member` lies inside `object`, at any depth. */
bool hjson_contains(const Member *object, const Member *member);

/* The member inside `top` that comes next in the text: at any depth, or past this one's own. */
const Member *hjson_walk(const Member *top, const Member *member);
const Member *hjson_skip(const Member *top, const Member *member);

static inline bool hjson_is_string(HjsonKind kind) {
    return kind == HJSON_STRING || kind == HJSON_BARE_STRING;
}

/* The line of the member's key, counted from 1. */
size_t hjson_line(const Member *member);

/* The value as it is written, cut to a length that suits a message. It lives to the end of the
 * enclosing block. */
#define RAW_TEXT(member) \
    PATH("%.*s", (int)MIN((member)->end - (member)->at, 200), (member)->text + (member)->at)
