/* Watches the swap folders under an nvme_path with inotify, and logs each transfer. */
#pragma once

#include "consumers/deepspeed/client/record/log.h"

typedef struct Watch Watch;

/* With `is_before_run`, no file that is there now belongs to the job. */
int watch_open(const char *directory, bool is_before_run, Watch **ret, Error *error);
void watch_free(Watch *watch);
DEFINE_CLEANUP(Watch *, watch_free)

/* It is readable when there are events. */
int watch_fd(const Watch *watch);

/* Logs the events that are waiting, and returns their number. -EOVERFLOW if some were lost. */
int watch_read(Watch *watch, Error *error);

/* A rank that has moved no file yet has an empty log. */
const RankLogs *watch_logs(const Watch *watch);
