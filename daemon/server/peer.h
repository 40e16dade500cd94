/* Who is at the other end of a socket, as the kernel says. */
#pragma once

#include "model/job_spec.h"

/* Even after a failure, the credentials are the caller's to clear. */
int peer_read_credentials(int fd, Credentials *credentials);
