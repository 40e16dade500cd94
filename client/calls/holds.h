/* Holds, as hold, release and status list them. */
#pragma once

#include "model/mount.h"

/* A line for each, with its age. */
void holds_print(const HoldList *holds);
