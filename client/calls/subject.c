#include "client/calls/subject.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "consumers/deepspeed/client/config/swap_path.h"
#include "consumers/deepspeed/client/job/options.h"

const Option postgres_options[] = {
    {"clients", "N", "for postgres: how many clients read at once (1)"},
    {"pg-bindir", "DIR", "for postgres: the folder of its programs (the newest installed)"},
    {0},
};

const Option result_postgres_options[] = {
    {"clients", "N", "use PostgreSQL's result for this many clients"},
    {"pg-bindir", "DIR", "use PostgreSQL's result for the programs in this folder"},
    {0},
};

/* Links stay as they are, since an upgrade may point one at a new version. */
static int read_bindir(const char *typed, char ret[PATH_MAX], Error *error) {
    char here[PATH_MAX] = "";
    if (!typed[0])
        return fail(error, EINVAL, "--pg-bindir needs a folder");
    if (typed[0] != '/' && !getcwd(here, sizeof here))
        return fail(error, errno, "--pg-bindir: %s", strerror(errno));
    path_format(ret, "%s%s%s", here, here[0] ? "/" : "", typed);
    if (!ret[0])
        return fail(error, EINVAL, "--pg-bindir: the path is too long");
    for (size_t length = strlen(ret); length > 1 && ret[length - 1] == '/'; length--)
        ret[length - 1] = '\0';
    return 0;
}

/* Either option stands for --for postgres too. */
static int read_postgres_options(const Arguments *arguments, Subject *subject, Error *error) {
    WorkloadOptions *workload = &subject->workload;
    const char *bindir = option_text(arguments, "pg-bindir");
    uint64_t clients = 0;
    int r = option_count(arguments, "clients", 1, MAX_RANKS, &clients, error);
    if (r < 0 || (!bindir && clients == 0))
        return r;
    if (workload->consumer[0] && !streq(workload->consumer, POSTGRES_CONSUMER))
        return fail(error, EINVAL, "--clients and --pg-bindir do not go with --for %s",
                    workload->consumer);
    if (clients && workload->ranks)
        return fail(error, EINVAL, "--clients and --ranks say the same; give one of them");
    TEXT_SET(workload->consumer, POSTGRES_CONSUMER);
    workload->ranks = workload->ranks ?: (uint32_t)clients;
    return bindir ? read_bindir(bindir, subject->pg_bindir, error) : 0;
}

int subject_read(const Arguments *arguments, Subject *ret, Error *error) {
    CLEANUP(subject_done) Subject subject = {0};
    WorkloadOptions *workload = &subject.workload;
    int r = workload_options_read(arguments, workload, error);
    if (r == 0)
        r = read_postgres_options(arguments, &subject, error);
    if (r < 0)
        return r;
    r = training_options_read(arguments, workload->ranks, &subject.job, &subject.nvme_paths, error);
    if (r < 0)
        return r;

    if (training_is_set(&subject.job)) {
        if (workload->io_size)
            return fail(error, EINVAL, "--io-size does not go with a job, which has its own sizes");
        if (workload->consumer[0] && !streq(workload->consumer, TRAINING_CONSUMER))
            return fail(error, EINVAL, "--for %s does not go with --ds-config", workload->consumer);
        training_select(&subject.job, workload);
    }
    *ret = subject;
    subject = (Subject){0};
    return 0;
}

void subject_done(Subject *subject) {
    TrainingJob_clear(&subject->job);
    string_list_clear(&subject->nvme_paths);
}

static int find_directory(const char *nvme_path, SwapPath *ret, dev_t *ret_device, Error *error) {
    int r = swap_path_resolve(nvme_path, ret, error);
    if (r < 0)
        return r;
    r = swap_path_check_mounted(ret, error);
    if (r < 0)
        return r;
    struct stat status;
    if (stat(ret->directory, &status) < 0)
        return fail(error, errno, "cannot use %s: %s", ret->directory, strerror(errno));
    *ret_device = status.st_dev;
    return 0;
}

int subject_directory(const Subject *subject, const char *remedy, char ret[PATH_MAX],
                      Error *error) {
    const StringList *paths = &subject->nvme_paths;
    if (!training_is_set(&subject->job))
        return fail(error, EINVAL, "%s, or give --ds-config", remedy);
    if (paths->n == 0)
        return fail(error, EINVAL, "the config has no nvme_path; %s", remedy);

    SwapPath path;
    dev_t first_device = 0;
    for (size_t i = 0; i < paths->n; i++) {
        dev_t device = 0;
        int r = find_directory(paths->items[i], &path, &device, error);
        if (r < 0)
            return fail(error, r, "%s; %s", error->message, remedy);
        if (i == 0)
            first_device = device;
        if (device != first_device)
            return fail(error, EINVAL, "the config's %s and %s are on different filesystems; %s",
                        paths->items[0], paths->items[i], remedy);
    }
    text_copy(ret, PATH_MAX, path.directory);
    return 0;
}
