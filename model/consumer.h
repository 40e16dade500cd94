/* A consumer is a consumer: the knobs that it takes, and which of their settings are the plainest.
 */
#pragma once

#include "base/error.h"
#include "proto/knobs.h"

enum { CONSUMER_NAME_SIZE = 24 };

typedef struct Consumer {
    const char *name; /* As in `tunectl sweep --for NAME`. */
    const KnobSet *knobs;
    /* Optional: the sets of the consumer's older versions, up to a NULL. */
    const KnobSet *const *older_knobs;
    const char *rank_noun; /* Optional: the consumer's word for a rank, such as "client". */
    /* Optional: negative if `a` is plainer than `b`. Without it, the defaults come first, then the
     * lowest values of the knobs that have a cost, and then the fewest knobs changed. */
    int (*compare)(Setting a, Setting b);
} Consumer;

/* One long transfer, as ds_nvme_tune measures it. It is the consumer of a workload that names none.
 */
extern const Consumer transfer_consumer;

/* The table of consumers.def, up to a NULL. */
extern const Consumer *const consumers[];

/* NULL if there is none of this name. The empty name stands for the transfer. */
const Consumer *consumer_find(const char *name);

/* -EINVAL, with a list of the consumers, if there is none of this name. */
int consumer_check(const char *name, Error *error);

/* The knob set of this name, of any consumer. NULL if there is none. */
const KnobSet *consumer_find_knobs(const char *name);

bool consumer_has_knobs(const Consumer *consumer, const KnobSet *knobs);

/* Sorts the settings from the plainest, and drops those that are there twice. */
void consumer_sort(const Consumer *consumer, SettingList *settings);
