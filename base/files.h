/* Small files and paths. */
#pragma once

#include "base/basics.h"

/* Formats a path, which lives to the end of the enclosing block. It is empty if too long. */
#define PATH(...) path_format((char[PATH_MAX]){0}, __VA_ARGS__)
const char *path_format(char *buffer, const char *format, ...) PRINTF(2, 3);

/* Whether `path` is `directory` or lies below it, by the letter. */
bool path_is_within(const char *path, const char *directory);

/* What follows the last slash, or all of a path without one. */
const char *path_last_name(const char *path);

/* Cuts slashes off the end, but leaves "/". */
void path_trim_slashes(char *path);

/* The canonical path that a descriptor has now. On failure it also leaves errno set. */
int fd_path(int fd, char ret[PATH_MAX]);

/* Reads a whole file and terminates it. -EFBIG past `limit_bytes`. A file that a person writes
 * goes through text_file_read() instead. */
int file_read(const char *path, size_t limit_bytes, char **ret, size_t *ret_size);
int fd_read(int fd, size_t limit_bytes, char **ret, size_t *ret_size);

/* Reads a sysfs or proc attribute, trimmed. On failure the buffer is empty. */
int file_read_text(const char *path, char *buffer, size_t size);

/* The number that an attribute holds, or `fallback` if it is missing or holds something else. */
uint64_t file_read_number(const char *path, uint64_t fallback);

/* Gives a file new content. Returns 1 if it did, and 0 if the content was there already. A file
 * that exists keeps its owner, group, mode and ACL; a new one gets `mode`. Readers see the change
 * in one step, unless the file can be written but not renamed over, as a bind-mounted one: that is
 * written in place. */
int file_replace(const char *path, const char *content, mode_t mode);

/* Makes a new file with the owner, mode and ACL of the file `model`. -EEXIST if there is one with
 * other content. */
int file_create_like(const char *path, const char *content, const char *model);

/* As `mkdir -p`. Directories that it makes get exactly `mode`. */
int directory_make(const char *path, mode_t mode);

/* Writes everything, through signals and partial writes. */
int write_all(int fd, const void *data, size_t size);
