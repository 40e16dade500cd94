/* Exports of any size, on their way through a socket that limits each message. */
#pragma once

#include "client/cli/command.h"
#include "model/export.h"

/* All pages of the export of a device, or with no path of every mount. */
int export_fetch(Command *command, DeviceQuery query, Export *ret, Error *error);

/* Reads an export, and keeps only the results that one of these choices could end on, whatever the
 * device is. So it fits in a request. */
int export_read_narrowed(const char *file, const Choice *choices, size_t n_choices, Export *ret,
                         Error *error);
