/* Named holds, which keep every job from running. They outlast the daemon, but not a reboot.
 *
 * A change counts at once, however long the store takes, and lapses if it cannot be stored. */
#pragma once

#include "daemon/store/store_thread.h"

typedef struct Holds {
    StoreThread *store;
    struct event *changed; /* Made active when a change has been stored, or has lapsed. */
    char boot_id[64];
    StringList stored;
    StringList wanted; /* What will be stored once the pending changes are. */
    size_t n_pending;
} Holds;

int holds_init(Holds *holds, StoreThread *store, struct event *changed, Error *error);
void holds_done(Holds *holds);

/* In the order of their names. */
const StringList *holds_list(const Holds *holds);

int holds_set(Holds *holds, const char *name, bool held, uint64_t max_holds, Error *error);
