/* Answers as world-readable files, for containers and scripts that cannot use the socket. They are
 * written by a thread of their own, since their disk may stall. */
#pragma once

#include <event2/event.h>

#include "model/mount.h"

typedef struct Publisher Publisher;

/* `caught_up` is made active whenever publisher_is_behind() turns false. */
int publisher_new(struct event_base *base, struct event *caught_up, Publisher **ret, Error *error);

/* Finishes what it is writing first. */
void publisher_free(Publisher *publisher);

/* Starts to bring the directory of NAME.json files and the metrics up to date. Either may be NULL.
 * Failures are logged. */
void publisher_update(Publisher *publisher, const MountListing *mounts, const HoldList *holds,
                      const char *directory, const char *metrics_file);

/* Whether a change has yet to reach the files, and is worth waiting for. */
bool publisher_is_behind(const Publisher *publisher);
