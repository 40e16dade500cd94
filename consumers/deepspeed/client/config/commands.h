/* The commands that a check offers as fixes. They repeat the user's options, so that they work on
 * the same daemon, drive, workload and job. Each lives to the end of the enclosing block. */
#pragma once

#include "client/cli/options.h"

const char *merge_command(const Arguments *arguments, const char *config, char buffer[PATH_MAX]);
#define MERGE_COMMAND(arguments, config) merge_command((arguments), (config), (char[PATH_MAX]){0})

const char *sweep_command(const Arguments *arguments, const char *config,
                          const StringList *directories, char buffer[PATH_MAX]);
#define SWEEP_COMMAND(arguments, config, directories) \
    sweep_command((arguments), (config), (directories), (char[PATH_MAX]){0})

/* A sweep of the settings that give the same swap files as `layout`. */
const char *layout_sweep_command(const Arguments *arguments, const char *config,
                                 const StringList *directories, Aio layout, char buffer[PATH_MAX]);
#define LAYOUT_SWEEP_COMMAND(arguments, config, directories, layout) \
    layout_sweep_command((arguments), (config), (directories), (layout), (char[PATH_MAX]){0})
