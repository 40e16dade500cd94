/* The file that a merge writes: the config itself, or a copy of it that --output names. */
#pragma once

#include "client/cli/output.h"
#include "consumers/deepspeed/client/config/config.h"

typedef struct Destination {
    OutputFile file;
    bool is_copy;     /* All that it holds came from a merge. */
    DsConfig earlier; /* What the file holds now. It is empty if the file is. */
} Destination;

#define DESTINATION_NONE ((Destination){.file = OUTPUT_FILE_NONE})

/* Refuses a file with content of its own: anything but `source` with another aio setting, or a copy
 * that a merge made and nobody has changed since. On failure too, call destination_done(). */
int destination_open(const char *name, const DsConfig *source, Destination *destination,
                     Error *error);
void destination_done(Destination *destination);

/* As output_file_write(). */
int destination_write(const Destination *destination, const char *text, Error *error);
