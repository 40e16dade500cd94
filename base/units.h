/* Sizes and durations, as people type and read them. */
#pragma once

#include "base/basics.h"

/* "4096", "128k", "1MiB", "1MB", "1.5G": all powers of 1024. -EINVAL or -ERANGE. */
int parse_size(const char *text, uint64_t *ret_bytes);

/* "20" and "20s", "500ms", "5m" and "5min", "2h", "90d". -EINVAL or -ERANGE. */
int parse_duration(const char *text, uint64_t *ret_usec);

/* A plain decimal integer. -EINVAL or -ERANGE. */
int parse_count(const char *text, uint64_t *ret);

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
