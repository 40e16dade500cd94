#include "client/calls/sweep_requests.h"

#include "client/calls/label.h"
#include "client/calls/mount_options.h"
#include "client/cli/mount_name.h"
#include "client/cli/paths.h"

static void options_done(SweepOptions *options) {
    subject_done(&options->subject);
    Grid_clear(&options->file.grid);
    free(options->file.ranks.items);
}

void sweep_requests_done(SweepRequests *requests) {
    free(requests->list.items);
    string_list_clear(&requests->paths);
    options_done(&requests->typed);
    for (size_t i = 0; i < MAX_PATHS; i++) {
        Mount_clear(&requests->mounts[i]);
        options_done(&requests->configured[i]);
    }
}

/* Reads them only once, since a file may be standard input. */
static int read_options(const Arguments *arguments, size_t n_operands, SweepOptions *options,
                        Error *error) {
    if (options->is_read)
        return 0;
    SweepRequest *request = &options->request;
    Subject *subject = &options->subject;
    const char *file = option_text(arguments, "sweep-config");
    int r = subject_read(arguments, subject, error);
    if (r == 0)
        r = budget_options_read(arguments, &request->time_usec, &request->max_write_bytes, error);
    if (r == 0)
        r = label_read(arguments, request->label, error);
    if (r == 0 && file)
        r = client_of(consumers[0])->read_sweep_file(file, &options->file, error);
    if (r < 0)
        return r;
    request->workload = subject->workload;
    request->inputs = subject->inputs;
    request->exhaustive = option_text(arguments, "exhaustive");
    request->unless_held = option_text(arguments, "unless-held");
    request->grid = options->file.grid;
    request->paths.n = request->workload.mode == MODE_TOGETHER ? MAX(n_operands, 1U) : 1;
    options->is_read = true;
    return sweep_request_workload(request, &(Workload){0}, error);
}

static int read_typed(const Arguments *typed, SweepRequests *requests, Error *error) {
    return read_options(typed, typed->operands.n, &requests->typed, error);
}

static int find_job_directory(const Arguments *typed, SweepRequests *requests, Error *error) {
    char directory[PATH_MAX];
    char path[PATH_MAX];
    int r = read_typed(typed, requests, error);
    if (r == 0)
        r = subject_directory(&requests->typed.subject,
                              "sweep needs DIR, as in \"tunectl sweep /mnt/nvme\"", directory,
                              error);
    if (r == 0)
        r = resolve_directory(directory, "sweep", path, error);
    if (r < 0)
        return r;
    strings_add(&requests->paths, path);
    return 0;
}

static int find_directories(Command *command, SweepRequests *requests, Error *error) {
    const Arguments *typed = &command->arguments;
    if (typed->operands.n == 0)
        return find_job_directory(typed, requests, error);
    for (size_t i = 0; i < typed->operands.n; i++) {
        char path[PATH_MAX];
        int r = resolve_directory_or_mount(&command->link, typed->operands.items[i], "sweep", path,
                                           &requests->mounts[i], error);
        if (r < 0) {
            /* Wrong usage is told of before a directory that is missing. */
            int usage = read_typed(typed, requests, error);
            return usage < 0 ? usage : r;
        }
        strings_add(&requests->paths, path);
    }
    return 0;
}

static void tell_of_section(const Mount *mount, const StringList *words) {
    char text[PATH_MAX] = "";
    FOR_EACH(word, *words)
        TEXT_APPEND(text, " %s", *word);
    notice("%s is %s, and its configuration adds%s", mount->name, mount->path, text);
}

static bool keeps_sections_job(const Mount *mount, const Arguments *typed,
                               const MountOptions *merged) {
    if (!mount_reads_files(mount))
        return false;
    const Option *options = consumer_find(mount->workload.consumer)->options;
    for (const Option *option = options; option->name; option++)
        if (!option->keeps_job && option_text(typed, option->name))
            return false;
    return option_first_given(&merged->arguments, options) && !option_text(typed, "ranks") &&
           !option_text(typed, "sweep-config");
}

/* The options for the path with this index. */
static int choose_options(const Arguments *typed, const Option *const *tables,
                          SweepRequests *requests, size_t index, SweepOptions **ret, Error *error) {
    CLEANUP(mount_options_done) MountOptions merged = {0};
    int r = mount_options_merge(&requests->mounts[index], typed, tables, &merged, error);
    if (r < 0)
        return r;
    if (merged.words.n == 0) {
        *ret = &requests->typed;
        return read_typed(typed, requests, error);
    }
    tell_of_section(&requests->mounts[index], &merged.words);
    *ret = &requests->configured[index];
    if (keeps_sections_job(&requests->mounts[index], typed, &merged))
        (*ret)->request.section = requests->mounts[index].name;
    return read_options(&merged.arguments, typed->operands.n, *ret, error);
}

static int add_requests(SweepRequests *requests, SweepOptions *options, size_t index) {
    /* --ranks overrides the sweep file's numbers of ranks. */
    NumberList ranks = options->file.ranks;
    if (options->request.workload.ranks || ranks.n == 0)
        ranks = (NumberList){.items = &options->request.workload.ranks, .n = 1};
    FOR_EACH(count, ranks) {
        SweepRequest *added = LIST_ADD(requests->list);
        *added = options->request;
        added->paths.items = requests->paths.items + index;
        added->workload.ranks = *count;
    }
    return 0;
}

int sweep_requests_read(Command *command, SweepRequests *requests, Error *error) {
    int r = find_directories(command, requests, error);
    if (r < 0)
        return r;
    /* Directories that are swept together take the options of the first. */
    for (size_t index = 0; index < requests->paths.n;) {
        SweepOptions *options = NULL;
        r = choose_options(&command->arguments, command->options, requests, index, &options, error);
        if (r < 0)
            return r;
        must_succeed(add_requests(requests, options, index));
        index += options->request.paths.n;
    }
    return 0;
}
