/* A worker becomes whoever asked, and keeps no capability. */
#pragma once

#include "daemon/worker/protocol.h"

/* Takes on the caller's identity for good, and opens the request's paths with O_PATH. */
int identity_assume(const WorkerRequest *request, int ret_fds[MAX_PATHS], Error *error);
