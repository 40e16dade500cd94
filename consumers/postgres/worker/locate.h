/* Finds the user's cluster, its programs, and a place outside it for the throwaway one. */
#pragma once

#include "proto/wire.h"

/* For WorkloadOps. The settings that it gives are read from the files, and no program is run. */
int postgres_find_data(int directory_fd, char ret[FOLDER_SIZE], Error *error);
int postgres_find_program(const Inputs *inputs, int directory_fd, Program *ret,
                          uint32_t *ret_other_major, Error *error);

/* Returns a descriptor of the directory to work in. That is the given one, unless it is part of a
 * cluster, where pg_rewind and backup tools would meet our files. */
int postgres_open_workplace(int directory_fd, Error *error);
