/* Replies that pollers would get again, byte for byte, kept for a moment. */
#pragma once

#include "base/basics.h"

enum { MEMO_SLOTS = 64 };

typedef struct MemoSlot {
    char *request, *reply;
    uint64_t revision, made_usec;
} MemoSlot;

typedef struct Memo {
    MemoSlot slots[MEMO_SLOTS];
} Memo;

/* The reply to this very request, if it is of this revision and was made at that time or later. */
const char *memo_find(const Memo *memo, const char *request, uint64_t revision,
                      uint64_t not_before_usec);

/* It may decline. */
void memo_keep(Memo *memo, const char *request, const char *reply, uint64_t revision);

void memo_done(Memo *memo);
