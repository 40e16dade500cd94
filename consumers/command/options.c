/* Which of a drive's tuned commands is meant. */
#include <pwd.h>

#include "base/units.h"
#include "consumers/command/consumer.h"

const Option command_options[] = {
    {"name", "NAME", .result_help = "use the result that tunectl tune stored under this name"},
    {"user", "USER", .result_help = "use this user's tuned command (yours, or else root's)"},
    {0},
};

int command_check_name(const char *name, Error *error) {
    size_t longest = sizeof((CommandJob *)0)->name - 1;
    if (strlen(name) > longest)
        return fail(error, EINVAL, "--name: it has %zu bytes, and the limit is %zu", strlen(name),
                    longest);
    if (!streq(PRINTABLE(name), name))
        return fail(error, EINVAL, "--name: it is not printable text");
    return 0;
}

WorkloadJob command_name_job(const char *name) {
    WorkloadJob job = {.digest = ""};
    /* Twelve digits leave room for the owner. */
    if (name[0])
        TEXT_APPEND(job.digest, "%012jx", (uintmax_t)(text_hash(name) & 0xFFFFFFFFFFFF));
    TEXT_SET(job.label, name);
    return job;
}

int command_read_options(const Arguments *arguments, WorkloadOptions *workload, Inputs *inputs,
                         Error *error) {
    (void)inputs;
    const char *name = option_text(arguments, "name") ?: "";
    int r = command_check_name(name, error);
    if (r < 0)
        return r;
    workload->job = command_name_job(name);

    const char *user = option_text(arguments, "user");
    if (!user)
        return 0;
    uint64_t uid = 0;
    if (parse_count(user, &uid) < 0 || uid > UINT32_MAX) {
        const struct passwd *account = getpwnam(user);
        if (!account)
            return fail(error, EINVAL, "--user: there is no user \"%s\"", user);
        uid = account->pw_uid;
    }
    job_set_owner(&workload->job, (uint32_t)uid);
    return 0;
}
