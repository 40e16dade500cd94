/* Finds the file that a path names, for a program that is about to write it. Another user must not
 * be able to steer that write to a file of their choice, whatever fs.protected_symlinks is. */
#pragma once

#include "base/error.h"

/* A file that need not exist yet. Its directory is held open, so it cannot be swapped. */
typedef struct FilePlace {
    int directory_fd;
    char path[PATH_MAX]; /* It leads through that descriptor, and ends in no link. */
} FilePlace;

#define FILE_PLACE_NONE ((FilePlace){.directory_fd = -1})

/* Follows links, but for these: another user's in a sticky directory that anyone may write, another
 * user's to a file that is not theirs, and one to a file that does not exist. The error's message
 * is the cause alone. */
int path_walk(const char *path, FilePlace *ret, Error *error);

void file_place_done(FilePlace *place);
