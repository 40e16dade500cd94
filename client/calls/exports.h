/* Exports of any size, on their way through a socket that limits each message. */
#pragma once

#include "client/cli/command.h"
#include "model/export.h"

/* All pages of the export of a device, or with no path of every mount. */
int export_fetch(Command *command, DeviceQuery query, Export *ret, Error *error);

/* Sends the request's results in as many calls as they need. `reply` gains what became of each. */
int export_import(Command *command, const ImportRequest *request, ImportReply *reply, Error *error);
