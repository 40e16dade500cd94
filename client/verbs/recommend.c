#include "client/calls/answer.h"
#include "client/calls/answer_file.h"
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
            answer_get(command, typed, &subject, &found, &(Error){0}) == 0)
            error_format(error, "%s. There is one for %s: add --for %s", error->message,
                         consumer->program, consumer->name);
    }
}

/* The registered mount on that device: the one at `path`, else the first. Zeros if there is none.
 */
static Mount borrow_mount(const MountListing *list, const char *path, const Device *device) {
    const Mount *found = NULL;
    FOR_EACH(mount, list->mounts)
        if (streq(mount->device.id, device->id) &&
            (!found || streq(mount->path, path) || streq(mount->name, path)))
            found = mount;
    return found ? *found : (Mount){0};
}

static int deliver(const Command *command, const Format *format, Draft *draft, Error *error) {
    const char *noun = PATH("output of tunectl recommend --format %s", format->name);
    return draft_deliver(draft, output_path(&command->arguments), noun, format->pattern, error);
}

static int recommend_limits(Command *command, const char *typed, const Format *format,
                            Error *error) {
    char path[PATH_MAX];
    StudyQuery query = {.path = path, .kind = KIND_LIMITS};
    SCOPED(StudyReply) reply = {0};
    SCOPED(MountListing) list = {0};
    int r = resolve_target(typed, path, &query.device_number, error);
    if (r == 0)
        r = CALL(&command->link, GetStudy, &query, &reply, error);
    if (r == 0)
        r = CALL(&command->link, ListMounts, NULL, &list, error);
    if (r < 0)
        return r;

    Mount mount = borrow_mount(&list, path, &reply.study.device);
    const char *mount_point = option_text(&command->arguments, "mountpoint") ?: mount.path;
    CLEANUP(draft_done) Draft draft = {0};
    r = format->print_limits(draft_open(&draft), &reply.study, mount_point, error);
    if (r == 0)
        r = deliver(command, format, &draft, error);
    FOR_EACH(warning, reply.study.warnings)
        notice("warning: %s", warning->message);
    if (r == 0)
        print_json(command, &Study_schema, &reply.study);
    return r;
}

static int recommend_setting(Command *command, const char *typed, const Subject *subject,
                             const Format *format, Error *error) {
    char path[PATH_MAX] = "";
    SCOPED(Result) found = {0};
    SCOPED(MountListing) list = {0};
    bool from_file = option_text(&command->arguments, "from");
    int r = answer_get_from(command, typed, subject, &found, error);
    if (r == -ENODATA && !from_file && !subject->workload.consumer[0] && !format->needs_aio)
        hint_at_others(command, typed, error);
    if (r == 0 && format->needs_aio && !setting_is_aio(found.setting))
        r = fail(error, EINVAL,
                 "--format %s holds aio settings, and the profile %s has other knobs", format->name,
                 found.workload.consumer);
    if (r == 0 && !from_file)
        r = resolve_target(typed, path, &(uint64_t){0}, error);
    if (r == 0 && !from_file && format->needs_mount)
        r = CALL(&command->link, ListMounts, NULL, &list, error);
    if (r < 0)
        return r;

    Mount mount = borrow_mount(&list, path, &found.device);
    if (!mount.name[0]) {
        TEXT_SET(mount.name, found.device.name);
        mount.device = found.device;
    }
    mount.state = mount_state_of(&mount, &found);
    mount.result = found;
    mount.answers.n = 0;
    CLEANUP(draft_done) Draft draft = {0};
    format->print(draft_open(&draft), &mount);
    r = deliver(command, format, &draft, error);
    if (r < 0)
        return r;
    if (output_path(&command->arguments))
        print_json(command, &Result_schema, &found);
    return (int)answer_remark(&found, !format->shows_warnings);
}

static int narrow_to_format(const Format *format, WorkloadOptions *workload, Error *error) {
    if (format->consumer && workload->consumer[0] && !streq(workload->consumer, format->consumer))
        return fail(error, EINVAL, "--format %s holds settings of the profile %s, and not of %s",
                    format->name, format->consumer, workload->consumer);
    if (format->engine && workload->engine && workload->engine != format->engine)
        return fail(error, EINVAL, "that draws on %s results alone", engine_names[format->engine]);
    if (format->consumer)
        TEXT_SET(workload->consumer, format->consumer);
    if (format->engine)
        workload->engine = format->engine;
    return 0;
}

static int run(Command *command, Error *error) {
    const Format *format = NULL;
    CLEANUP(subject_done) Subject subject = {0};
    char directory[PATH_MAX] = "";
    bool from_file = option_text(&command->arguments, "from");
    const char *typed = command_operand(command, 0) ?: directory;
    int r = choose_format(command, &format, error);
    if (r == 0)
        r = subject_read(&command->arguments, &subject, error);
    if (r == 0)
        r = narrow_to_format(format, &subject.workload, error);
    if (r == 0 && !from_file && command->arguments.operands.n == 0)
        r = subject_directory(
            &subject, "recommend needs PATH or DEVICE, as in \"tunectl recommend /mnt/nvme\"",
            directory, error);
    if (r < 0)
        return r;
    if (format->print_limits && from_file)
        return fail(error, EINVAL, "--format %s draws on a benchmark, which no export holds",
                    format->name);
    if (format->print_limits)
        return recommend_limits(command, typed, format, error);
    return recommend_setting(command, typed, &subject, format, error);
}

const Verb recommend_verb = {
    .name = "recommend",
    .operands = "[PATH|DEVICE]",
    .summary = "Print the stored recommendation for a drive",
    .details =
        "Name any path on the mount, the mount's name, or the device's name or id. It starts no "
        "I/O. It gives a pinned result, else the one for the mount's configured workload, else the "
        "newest; the options of a sweep narrow that choice. A result that was measured for a job "
        "takes that job's options and its --ranks; for a job that was never swept, the answer "
        "comes from the drive's survey. A result with other knobs than aio takes --for.",
    .example = "tunectl recommend /mnt/nvme --format env",
    .most_operands = 1,
    .options = {options, answer_file_options, workload_options},
    .takes_consumers = true,
    .chooses_result = true,
    .run = run,
};
