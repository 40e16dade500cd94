/* Hears of writes to the kernel settings that an answer depends on, with no polling.
 *
 * inotify reports a write to sysfs or /proc only if it went through the same instance of that
 * filesystem as ours. It misses a write from a container with its own, and the kernel's own
 * changes. Those are found when the facts are next read. */
#pragma once

#include <event2/event.h>

#include "base/basics.h"

typedef struct SettingsWatch SettingsWatch;

/* `changed` is made active soon after a write. NULL, with errno, if the kernel refuses. */
SettingsWatch *settings_watch_new(struct event_base *base, struct event *changed);
void settings_watch_free(SettingsWatch *watch);

/* Takes in the drives that have appeared since the last call. */
void settings_watch_add_drives(SettingsWatch *watch);
