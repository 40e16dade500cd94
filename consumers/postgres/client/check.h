/* `tunectl postgres check`: whether the advice is in effect in a cluster. */
#pragma once

#include "client/cli/command.h"

extern const Verb postgres_verb;
