#include "daemon/server/memo.h"

#include "base/text.h"

/* A poller's request is short. This bounds the memory that others can make the memo hold. */
#define LONGEST_REQUEST KIB

static void slot_clear(MemoSlot *slot) {
    free(slot->request);
    free(slot->reply);
    *slot = (MemoSlot){0};
}

const char *memo_find(const Memo *memo, const char *request, uint64_t revision,
                      uint64_t not_before_usec) {
    const MemoSlot *slot = &memo->slots[text_hash(request) % MEMO_SLOTS];
    if (!slot->request || slot->revision != revision || slot->made_usec < not_before_usec)
        return NULL;
    return streq(slot->request, request) ? slot->reply : NULL;
}

void memo_keep(Memo *memo, const char *request, const char *reply, uint64_t revision) {
    if (strlen(request) > LONGEST_REQUEST)
        return;
    MemoSlot *slot = &memo->slots[text_hash(request) % MEMO_SLOTS];
    slot_clear(slot);
    *slot = (MemoSlot){.request = strdup(request),
                       .reply = strdup(reply),
                       .revision = revision,
                       .made_usec = now_usec()};
    if (!slot->request || !slot->reply)
        slot_clear(slot);
}

void memo_done(Memo *memo) {
    for (size_t i = 0; i < MEMO_SLOTS; i++)
        slot_clear(&memo->slots[i]);
}
