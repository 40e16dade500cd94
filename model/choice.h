/* Which result answers a question. Every place that serves an answer chooses it here, so that the
 * socket, the published files, the metrics and an export agree. docs/results.md has the rules. */
#pragma once

#include "model/mount.h"

/* Offer it each present result of a drive, in any order, and then read `best`. */
typedef struct Choice {
    Query query; /* Its path and device number play no part. */
    Section section;
    bool takes_other_knobs; /* If the query names no consumer, and no aio result answers it. */
    uint32_t asker_uid;     /* Of results that have an owner, it gets its own, or else root's. */
    const Result *best;     /* Borrowed. NULL while no result may answer. */
    unsigned best_merits;
} Choice;

void choice_offer(Choice *choice, const Result *result);

/* A program may refuse to start with the settings of another version or build. */
bool choice_takes_program(const Choice *choice, const Workload *workload, const Program *program);

/* Gives a copy of the chosen result this warning, if it stands in for the section's. */
#define OTHER_WORKLOAD "other_workload"
int choice_add_warning(const Choice *choice, Result *answer);

/* It takes the result for the section's very workload, and lets no other stand in. */
Choice choice_for_section(Section section);

/* Whether a result would have the knobs that the section asks for, and yet another workload. */
bool section_wants_other(const Section *section, const Workload *workload);

/* "the result is for (...), but [mount scratch] is configured for (...); ..." */
const char *other_workload_format(const Section *section, const Workload *workload, bool pinned,
                                  char buffer[PATH_MAX]);
#define OTHER_WORKLOAD_TEXT(section, workload, pinned) \
    other_workload_format((section), (workload), (pinned), (char[PATH_MAX]){0})

/* Of a mount whose drive is there, with this as its answer. `answer` may be NULL. */
MountState mount_state_of(const Mount *mount, const Result *answer);
