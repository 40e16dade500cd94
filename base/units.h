/* Numbers, sizes and durations, as people type and read them. All numbers are parsed here. */
#pragma once

#include "base/basics.h"

/* The scan_ functions read the decimal number at *cursor and move the cursor past it. They fail
 * with -EINVAL or -ERANGE, and then leave the cursor and the result alone. */

/* Digits, up to INT64_MAX, which is the most that JSON libraries and SQLite hold. */
int scan_count(const char **cursor, uint64_t *ret);

/* As in JSON: "16.0", "-3", "1e6". Never hexadecimal, infinite or NaN. */
int scan_real(const char **cursor, double *ret);

/* The count at *cursor after any blanks, or 0 if there is none: for the kernel's tables. */
uint64_t next_count(const char **cursor);

/* The parse_ functions take a whole text. */

/* "4096", "128k", "1MiB", "1MB", "1.5G": all powers of 1024. -EINVAL or -ERANGE. */
int parse_size(const char *text, uint64_t *ret_bytes);

/* "20" and "20s", "500ms", "5m" and "5min", "2h", "90d". -EINVAL or -ERANGE. */
int parse_duration(const char *text, uint64_t *ret_usec);

/* As scan_count() and scan_real(). */
int parse_count(const char *text, uint64_t *ret);
int parse_real(const char *text, double *ret);

enum { UNIT_TEXT_SIZE = 32 };
const char *format_size(double bytes, const char *suffix, char *buffer);
const char *format_duration(uint64_t usec, char *buffer);

/* These live to the end of the enclosing block. */
#define SIZE_TEXT(bytes) format_size((double)(bytes), "", (char[UNIT_TEXT_SIZE]){0})
#define RATE_TEXT(bytes) format_size((double)(bytes), "/s", (char[UNIT_TEXT_SIZE]){0})
#define DURATION_TEXT(usec) format_duration((usec), (char[UNIT_TEXT_SIZE]){0})

/* ISO 8601, of seconds since 1970. */
const char *format_utc(uint64_t seconds, char *buffer);
#define UTC_TEXT(seconds) format_utc((seconds), (char[UNIT_TEXT_SIZE]){0})
