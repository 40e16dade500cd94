/* PostgreSQL's options, and when a result for it holds. */
#include <glob.h>
#include <stdio.h>

#include "base/files.h"
#include "base/units.h"
#include "consumers/postgres/knobs.h"
#include "model/stale.h"

const char *const scan_names[] = {"", "sequential", "bitmap", "vacuum", NULL};

static const Option options[] = {
    {"clients", "N", "for postgres: how many clients read at once (1)",
     "use PostgreSQL's result for this many clients", .rival = "ranks"},
    {"pg-bindir", "DIR", "for postgres: the folder of its programs (the newest installed)",
     "use PostgreSQL's result for the programs in this folder", .is_path = true},
    {0},
};

/* Links stay as they are, since an upgrade may point one at a new version. */
static int read_bindir(const char *typed, char ret[FOLDER_SIZE], Error *error) {
    char here[PATH_MAX] = "";
    if (!typed[0])
        return fail(error, EINVAL, "--pg-bindir needs a folder");
    if (typed[0] != '/' && !getcwd(here, sizeof here))
        return fail(error, errno, "--pg-bindir: %s", strerror(errno));
    if (snprintf(ret, FOLDER_SIZE, "%s%s%s", here, here[0] ? "/" : "", typed) >= FOLDER_SIZE)
        return fail(error, EINVAL, "--pg-bindir: the path is longer than %d bytes",
                    FOLDER_SIZE - 1);
    for (size_t length = strlen(ret); length > 1 && ret[length - 1] == '/'; length--)
        ret[length - 1] = '\0';
    return 0;
}

static int read_options(const Arguments *arguments, WorkloadOptions *workload, Inputs *inputs,
                        Error *error) {
    uint64_t clients = 0;
    int r = option_count(arguments, "clients", 1, MAX_RANKS, &clients, error);
    if (r < 0)
        return r;
    if (clients && workload->ranks)
        return fail(error, EINVAL, "--clients and --ranks say the same; give one of them");
    workload->ranks = workload->ranks ?: (uint32_t)clients;
    const char *bindir = option_text(arguments, "pg-bindir");
    return bindir ? read_bindir(bindir, inputs->program_folder, error) : 0;
}

static int check_inputs(const Workload *workload, const Inputs *inputs, Error *error) {
    const char *bindir = inputs->program_folder;
    if (bindir[0] && !consumer_of(workload)->program_of)
        return fail(error, EINVAL, "only the profile postgres takes --pg-bindir");
    if (bindir[0] && bindir[0] != '/')
        return fail(error, EINVAL, "the folder of PostgreSQL's programs must be an absolute path");
    return 0;
}

static bool is_sane(const PostgresResult *found, Setting setting) {
    FOR_EACH(scan, found->scans)
        if (!rate_is_sane(scan->rate, true) || !gain_is_sane(scan->gain))
            return false;
    FOR_EACH(commit, found->commits)
        if (commit->usec <= 0 || !gain_is_sane(commit->gain))
            return false;
    return found->server.folder[0] == '/' && found->scans.n > 0 &&
           setting.knobs == postgres_knobs(found->server.major);
}

static const char *find_fault(const Result *result) {
    const PostgresResult *found = &result->details.postgres;
    if (!streq(result->workload.consumer, POSTGRES_CONSUMER))
        return found->server.major ? "postgres" : NULL;
    return is_sane(found, result->setting) ? NULL : "postgres";
}

static const Program *program_of(const Result *result) {
    return &result->details.postgres.server;
}

bool readahead_find(const Device *device, uint64_t *ret_bytes) {
    /* Btrfs has a setting of its own, and ignores those of its devices. */
    const char *pattern = streq(device->filesystem, "btrfs")
                              ? PATH("/sys/fs/btrfs/*/devices/%s*", device->name)
                              : PATH("/sys/class/block/%s/queue", device->name);
    CLEANUP(globfree) glob_t found = {0};
    if (!device->name[0] || glob(pattern, 0, NULL, &found) != 0)
        return false;
    char *folder = found.gl_pathv[0];
    char *devices = strstr(folder, "/devices/");
    if (devices)
        *devices = '\0';
    uint64_t kib =
        file_read_number(PATH("%s%s/read_ahead_kb", folder, devices ? "/bdi" : ""), UINT64_MAX);
    if (kib == UINT64_MAX)
        return false;
    *ret_bytes = kib * KIB;
    return true;
}

static int note_changes(Result *result, const Present *present) {
    const PostgresResult *then = &result->details.postgres;
    uint64_t bytes = 0;
    if (!then->readahead_known || !readahead_find(present->device, &bytes))
        return 0;
    return stale_note_change(&result->stale_reasons, "the readahead",
                             SIZE_TEXT(then->readahead_bytes), SIZE_TEXT(bytes));
}

const Consumer postgres_consumer = {
    .name = POSTGRES_CONSUMER,
    .program = "PostgreSQL",
    .has_ranks = true,
    .knobs = &postgres18_knobs,
    .older_knobs = (const KnobSet *const[]){&postgres17_knobs, &postgres15_knobs, NULL},
    .rank_noun = "client",
    .options = options,
    .read_options = read_options,
    .check_inputs = check_inputs,
    .check_usec = 30 * SEC,
    .check_write_bytes = 2 * GIB,
    .find_fault = find_fault,
    .program_of = program_of,
    .note_changes = note_changes,
};
