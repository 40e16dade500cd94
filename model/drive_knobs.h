/* The knobs that are the drive's own, and the layer of a stack that each acts on. `sysfs` is "/sys"
 * outside tests. */
#pragma once

#include "model/result.h"

/* In the order in which they must be written: a new scheduler resets nr_requests. */
typedef enum DriveKnob {
    DRIVE_SCHEDULER,
    DRIVE_NR_REQUESTS,
    DRIVE_READ_AHEAD,
    DRIVE_KNOB_END
} DriveKnob;

extern const char *const drive_knob_names[DRIVE_KNOB_END];

bool is_drive_knob(const char *name);

/* NULL if the setting has no such knob. */
const char *drive_knob_value(Setting setting, DriveKnob knob);

/* The name of the set's first knob that is the drive's, or NULL. */
const char *drive_knobs_first(const KnobSet *knobs);

/* Appends the folders in which the knob is a file. Readahead belongs to the device that the
 * filesystem is on, which is the top of a stack. Requests are queued only at its bottom. */
int drive_knob_find(const char *sysfs, const Device *device, DriveKnob knob, StringList *folders);

/* Of a list such as "[none] mq-deadline", it gives the one in brackets. Empty on failure. */
enum { QUEUE_VALUE_SIZE = 24 };
void queue_value_read(const char *path, char ret[QUEUE_VALUE_SIZE]);

/* The value in the first of those folders. Empty if there is none. */
void drive_knob_read(const Device *device, DriveKnob knob, char ret[QUEUE_VALUE_SIZE]);
