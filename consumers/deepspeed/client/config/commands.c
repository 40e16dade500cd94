#include "consumers/deepspeed/client/config/commands.h"

#include "base/files.h"
#include "base/text.h"
#include "consumers/deepspeed/client/job/options.h"
#include "consumers/deepspeed/step/calls.h"

static void append_option(char *command, const Arguments *arguments, const char *name) {
    const char *value = option_text(arguments, name);
    if (!value)
        return;
    text_append(command, PATH_MAX, " --%s", name);
    if (value[0])
        text_append(command, PATH_MAX, " %s", QUOTED(value));
}

/* A path that starts with a dash would be taken for an option. */
static void append_path(char *command, const char *path) {
    text_append(command, PATH_MAX, " %s", QUOTED(path[0] == '-' ? PATH("./%s", path) : path));
}

static void append_shared_options(char *command, const Arguments *arguments) {
    for (const Option *option = workload_options; option->name; option++)
        append_option(command, arguments, option->name);
    for (const Option *option = MODEL_OPTIONS; option->name; option++)
        append_option(command, arguments, option->name);
    append_option(command, arguments, "socket");
}

const char *merge_command(const Arguments *arguments, const char *config, char buffer[PATH_MAX]) {
    text_copy(buffer, PATH_MAX, "tunectl deepspeed merge");
    append_path(buffer, config);
    append_option(buffer, arguments, "from");
    append_option(buffer, arguments, "mount");
    append_option(buffer, arguments, "keep-layout");
    append_option(buffer, arguments, "allow-block-change");
    append_shared_options(buffer, arguments);
    return buffer;
}

const char *sweep_command(const Arguments *arguments, const char *config,
                          const StringList *directories, char buffer[PATH_MAX]) {
    text_copy(buffer, PATH_MAX, "tunectl sweep");
    FOR_EACH(directory, *directories)
        append_path(buffer, *directory);
    if (model_options_given(arguments))
        text_append(buffer, PATH_MAX, " --ds-config %s", QUOTED(config));
    append_shared_options(buffer, arguments);
    return buffer;
}

const char *layout_sweep_command(const Arguments *arguments, const char *config,
                                 const StringList *directories, Aio layout, char buffer[PATH_MAX]) {
    const char *blocks = layout.block_size <= LEAST_SWAPPED_BYTES ? "[\"128K\", \"256K\", \"1M\"]"
                                                                  : PATH("%u", layout.block_size);
    return path_format(buffer,
                       "echo '{\"block_size\": %s, \"io_parallel\": %u, \"queue_depth\": [4, 8, "
                       "32, 128], \"single_submit\": [false, true]}' | %s --sweep-config -",
                       blocks, layout.threads, SWEEP_COMMAND(arguments, config, directories));
}
