#include "base/files.h"
#include "client/calls/answer.h"
#include "client/cli/output.h"
#include "client/cli/paths.h"
#include "client/formats/formats.h"
#include "model/choice.h"

static const Option options[] = {
    {"format", "NAME", "text, or another of", .list_values = format_list_names},
    {"mountpoint", "PATH", "seastar: the mount point as the database sees it"},
    {"output", "FILE", "write this file, which must be new or earlier output in that format"},
    {0},
};

static int choose_format(const Command *command, const Format **ret, Error *error) {
    const char *name = option_text(&command->arguments, "format");
    if (!name)
        name = command->json ? "json" : "text";
    bool json_to_stdout = command->json && !output_path(&command->arguments);
    *ret = format_find(name);
    if (!*ret)
        return fail(error, EINVAL, "--format: \"%s\" is not one of %s", name,
                    format_list_names((char[PATH_MAX]){0}));
    if (json_to_stdout && !(*ret)->is_json)
        return fail(error, EINVAL, "--json does not go with --format %s", name);
    return 0;
}

/* Nobody gets another consumer's result unasked, but they may have meant it. */
static void hint_at_others(Command *command, const char *typed, Error *error) {
    FOR_EACH_CONSUMER(consumer) {
        Subject subject = {0};
        SCOPED(Result) found = {0};
        TEXT_SET(subject.workload.consumer, consumer->name);
        if (consumer->knobs != &aio_knobs &&
            answer_for_subject(command, typed, &subject, 0, &found, &(Error){0}) == 0)
            error_format(error, "%s. There is one for %s: add --for %s", error->message,
                         consumer->program, consumer->name);
    }
}

static int find_mount(Command *command, const char *typed, const Subject *subject,
                      const Format *format, Mount *ret, Error *error) {
    SCOPED(Result) found = {0};
    int r = answer_for_subject(command, typed, subject, format->engine, &found, error);
    if (r == -ENODATA && !subject->workload.consumer[0] && !format->needs_aio)
        hint_at_others(command, typed, error);
    if (r == 0 && format->needs_aio && !setting_is_aio(found.setting))
        r = fail(error, EINVAL,
                 "--format %s holds aio settings, and the profile %s has other knobs", format->name,
                 found.workload.consumer);
    if (r == 0 && format->needs_mount)
        r = answer_find_mount(command, typed, &found.device, ret, error);
    if (r < 0)
        return r;
    if (!ret->name[0]) {
        TEXT_SET(ret->name, found.device.name);
        ret->device = found.device;
    }
    ret->state = mount_state_of(ret, &found);
    FOR_EACH(answer, ret->answers)
        Result_clear(answer);
    ret->answers.n = 0;
    Result_clear(&ret->result);
    ret->result = found;
    found = (Result){0};
    return 0;
}

static int deliver(const Command *command, const Format *format, Draft *draft, Error *error) {
    OutputKind kind = {.noun = PATH("output of tunectl recommend --format %s", format->name),
                       .pattern = format->pattern};
    return draft_deliver(draft, output_path(&command->arguments), kind, error);
}

static int recommend_limits(Command *command, const char *typed, const Format *format, Draft *draft,
                            Error *error) {
    char path[PATH_MAX];
    StudyQuery query = {.path = path, .kind = "limits"};
    SCOPED(StudyReply) reply = {0};
    SCOPED(Mount) mount = {0};
    int r = resolve_target(typed, path, &query.device_number, error);
    if (r == 0)
        r = CALL(&command->link, GetStudy, &query, &reply, error);
    if (r == 0)
        r = answer_find_mount(command, typed, &reply.study.device, &mount, error);
    if (r == 0)
        r = format->print_limits(draft->stream, &reply.study,
                                 option_text(&command->arguments, "mountpoint") ?: mount.path,
                                 error);
    if (r == 0)
        r = deliver(command, format, draft, error);
    FOR_EACH(warning, reply.study.warnings)
        notice("warning: %s", warning->message);
    if (r == 0 && command->json)
        print_json(command, &Study_schema, &reply.study);
    return r;
}

static int recommend_setting(Command *command, const char *typed, const Subject *subject,
                             const Format *format, Draft *draft, Error *error) {
    const char *output = output_path(&command->arguments);
    SCOPED(Mount) mount = {0};
    int r = find_mount(command, typed, subject, format, &mount, error);
    if (r < 0)
        return r;
    format->print(draft->stream, &mount);
    r = deliver(command, format, draft, error);
    if (r == 0 && output && command->json)
        print_json(command, &Result_schema, &mount.result);
    if (r < 0)
        return r;
    return (int)answer_remark(&mount.result, !format->shows_warnings);
}

static int narrow_to_format(const Format *format, WorkloadOptions *workload, Error *error) {
    if (workload->consumer[0] && !streq(workload->consumer, format->consumer))
        return fail(error, EINVAL, "--format %s holds settings of the profile %s, and not of %s",
                    format->name, format->consumer, workload->consumer);
    TEXT_SET(workload->consumer, format->consumer);
    return 0;
}

static int run(Command *command, Error *error) {
    const Format *format = NULL;
    int r = choose_format(command, &format, error);
    if (r < 0)
        return r;
    CLEANUP(subject_done) Subject subject = {0};
    r = subject_read(&command->arguments, &subject, error);
    if (r == 0 && format->consumer)
        r = narrow_to_format(format, &subject.workload, error);
    if (r < 0)
        return r;

    char directory[PATH_MAX];
    const char *typed = directory;
    if (command->arguments.operands.n > 0)
        typed = command->arguments.operands.items[0];
    else
        r = subject_directory(
            &subject, "recommend needs PATH or DEVICE, as in \"tunectl recommend /mnt/nvme\"",
            directory, error);
    if (r < 0)
        return r;

    CLEANUP(draft_done) Draft draft = {0};
    draft_open(&draft);
    if (format->print_limits)
        return recommend_limits(command, typed, format, &draft, error);
    return recommend_setting(command, typed, &subject, format, &draft, error);
}

const Verb recommend_verb = {
    .name = "recommend",
    .operands = "[PATH|DEVICE]",
    .summary = "Print the stored recommendation for a drive",
    .details =
        "Name any path on the mount, the mount's name, or the device's name or id. It starts "
        "no I/O. It gives a pinned result, else the one for the mount's configured workload, else "
        "the newest; the options of a sweep narrow that choice. A result that was measured for a "
        "job takes that job's options and its --ranks, and one with other knobs than aio takes "
        "--for.",
    .example = "tunectl recommend /mnt/nvme --format env",
    .most_operands = 1,
    .options = {options, workload_options},
    .takes_consumers = true,
    .chooses_result = true,
    .run = run,
};
