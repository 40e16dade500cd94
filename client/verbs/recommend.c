#include <sys/stat.h>

#include "base/files.h"
#include "client/formats/formats.h"
#include "client/paths.h"
#include "client/tunectl.h"

static const Format *const formats[] = {&text_format, &json_format, &deepspeed_format};

static const Option options[] = {
    {"format", "NAME", "text, json or deepspeed (text)"},
    {"output", "FILE", "replace this file in one step, and only if it would change"},
    {0},
};

static int choose_format(const Command *command, const Format **ret, Error *error) {
    const char *name = option_text(&command->arguments, "format");
    bool json_to_stdout = command->json && !option_text(&command->arguments, "output");
    char known[128] = "";
    for (size_t i = 0; i < LENGTH(formats); i++) {
        TEXT_APPEND(known, "%s%s", i ? ", " : "", formats[i]->name);
        if (!streq(formats[i]->name, name ? name : command->json ? "json" : "text"))
            continue;
        *ret = formats[i];
        return json_to_stdout && !formats[i]->is_json
                   ? fail(error, EINVAL, "--json does not go with --format %s", name)
                   : 0;
    }
    return fail(error, EINVAL, "--format: \"%s\" is not one of %s", name, known);
}

/* Through a link, and keeping the mode of a file that is there. */
static int write_output(const char *path, const Format *format,
                        const Recommendation *recommendation, Error *error) {
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    int r = memory ? format->print(memory, recommendation) : -ENOMEM;
    if ((memory && fclose(memory) != 0) || r < 0)
        return fail_memory(error);

    char real[PATH_MAX];
    struct stat status;
    mode_t mask = umask(0);
    umask(mask);
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return fail(error, EIO, "cannot write %s: it is not a regular file", path);
    r = file_replace(realpath(path, real) ? real : path, text,
                     exists ? status.st_mode & 07777 : 0666 & ~mask);
    if (r < 0)
        return fail(error, EIO, "cannot write %s: %s", path, strerror(-r));
    notice("%s %s", path, r ? "changed" : "unchanged");
    return 0;
}

static int run(Command *command, Error *error) {
    const char *output = option_text(&command->arguments, "output");
    char path[PATH_MAX];
    Query query = {.path = path};
    const Format *format = NULL;
    int r = choose_format(command, &format, error);
    if (r == 0)
        r = workload_options_read(&command->arguments, &query.workload, error);
    if (r == 0 && format->engine && query.workload.engine &&
        query.workload.engine != format->engine)
        r = fail(error, EINVAL, "the %s format draws on %s results alone", format->name,
                 engine_names[format->engine]);
    if (r == 0)
        r = resolve_target(command->arguments.operands.items[0], path, &query.device_number, error);
    if (r < 0)
        return r;
    if (format->engine)
        query.workload.engine = format->engine;

    SCOPED(RecommendationReply) reply = {0};
    const Recommendation *found = &reply.recommendation;
    r = CALL(&command->link, "GetRecommendation", Query, &query, RecommendationReply, &reply,
             error);
    if (r == 0 && output)
        r = write_output(output, format, found, error);
    if (r == 0 && (!output || command->json) &&
        (output ? &json_format : format)->print(stdout, found) < 0)
        r = fail_memory(error);
    if (r < 0)
        return r;

    FOR_EACH(reason, found->stale_reasons)
        notice("the result is stale: %s; sweep again", *reason);
    for (size_t i = 0; !format->shows_warnings && i < found->warnings.n; i++)
        notice("warning: %s", found->warnings.items[i].message);
    return found->status == STATUS_STALE ? EXIT_STALE : EXIT_DONE;
}

const Verb recommend_verb = {
    .name = "recommend",
    .operands = "PATH|DEVICE",
    .summary = "Print the stored recommendation for a drive",
    .details =
        "Name any path on the mount, the mount's name, or the device's name or id. It starts no "
        "I/O.\n"
        "It answers for the mount's configured workload, else the default one, else the one tuned\n"
        "last. Workload options narrow the choice to the results that match them.",
    .example = "tunectl recommend /mnt/nvme --format deepspeed",
    .least_operands = 1,
    .most_operands = 1,
    .options = {options, workload_options},
    .run = run,
};
