/* Named holds, which keep every job from running. They outlast the daemon, but not a reboot.
 *
 * A change counts at once, however long the store takes, and lapses if it cannot be stored. */
#pragma once

#include "daemon/store/store_thread.h"

typedef struct Holds {
    StoreThread *store;
    struct event *changed; /* Made active when a change is stored or lapses, or a hold runs out. */
    struct event *published; /* The same, for the metrics. */
    struct event *expiry;
    char boot_id[64];
    StoredHoldList stored;
    StoredHoldList wanted; /* What will be stored once the pending changes are. */
    size_t n_pending;
} Holds;

/* The caller checks the store. */
void holds_init(Holds *holds, StoreThread *store, struct event *changed, struct event *published);

/* In the order of their names. */
const StoredHoldList *holds_list(const Holds *holds);

/* Fills in the names and the times. */
int holds_describe(const Holds *holds, HoldsReply *reply, Error *error);

int holds_add(Holds *holds, const HoldRequest *request, uint64_t max_holds, Error *error);

/* The empty name releases them all. Appends the names of those that there were to `released`. */
int holds_release(Holds *holds, const char *name, StringList *released, Error *error);
