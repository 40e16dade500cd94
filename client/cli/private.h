/* The calling user's own daemon, for hosts without the service. */
#pragma once

#include "base/error.h"

/* Connects to it, and starts it first if it is not running. Returns the socket. */
int private_connect(Error *error);
