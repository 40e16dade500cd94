#include "client/verbs/mounts.h"

#include "base/files.h"
#include "client/document/document.h"

static const Option options[] = {
    {"after", "GENERATION",
     "wait until an answer changes; mounts --json gives the present generation"},
    {0},
};

/* The aio answer, unless the mount has none or is configured for another consumer. */
static const Result *shown_answer(const Mount *mount) {
    FOR_EACH(answer, mount->answers)
        if (!mount->result.run || streq(answer->workload.consumer, mount->workload.consumer))
            return answer;
    return &mount->result;
}

static const char *state_text(const Mount *mount, char buffer[PATH_MAX]) {
    const Result *answer = shown_answer(mount);
    if (answer == &mount->result || mount->configured || mount->fault)
        return mount_state_names[mount->state];
    return path_format(buffer, "%s (%s)", answer->status == STATUS_STALE ? "stale" : "tuned",
                       answer->workload.consumer);
}

static void add_part(char details[PATH_MAX], const char *part) {
    text_append(details, PATH_MAX, "%s%s", details[0] ? "; " : "", part);
}

static void describe(const Mount *mount, char details[PATH_MAX]) {
    const Result *answer = shown_answer(mount);
    if (mount->fault)
        add_part(details, mount->fault);
    else if (answer->run)
        add_part(details, PATH("%s (%srun %ju)", SETTING_TEXT(answer->setting),
                               answer->pinned ? "pinned " : "", (uintmax_t)answer->run));
    if (mount->message)
        add_part(details, mount->message);
    FOR_EACH(warning, answer->warnings)
        if (streq(warning->code, "slow_for_kind"))
            add_part(details, warning->message);
    if (!mount->fault && check_verdict_is_bad(mount->check.verdict))
        add_part(details, PATH("the latest check, run %ju, found it slower than it should be",
                               (uintmax_t)mount->check.run));

    if (mount->job && mount->job_state == JOB_QUEUED)
        add_part(details, PATH("job %ju is waiting: %s", (uintmax_t)mount->job,
                               mount->job_message ?: "others are before it"));
    else if (mount->job)
        add_part(details, PATH("job %ju is measuring it", (uintmax_t)mount->job));
}

void print_mounts(const Mount *mounts, size_t n) {
    if (n == 0)
        return;
    Table table = table_start("NAME\tPATH\tDEVICE\tSTATE\tDETAILS");
    for (const Mount *mount = mounts; mount < mounts + n; mount++) {
        char details[PATH_MAX] = "";
        describe(mount, details);
        table_add(&table, "%s", mount->name);
        table_add(&table, "%s", mount->path);
        table_add(&table, "%s", mount->device.name[0] ? mount->device.name : "-");
        table_add(&table, "%s", state_text(mount, (char[PATH_MAX]){0}));
        table_add(&table, "%s", details);
    }
    table_print(&table);
}

static int wait_for_change(Link *link, uint64_t generation, MountListing *ret, Error *error) {
    int r = link_send(link, "WatchMounts", &Nothing_schema, NULL, true, error);
    while (r >= 0) {
        r = link_receive(link, &MountListing_schema, ret, error);
        if (r < 0 || ret->generation != generation)
            break;
        MountListing_clear(ret);
    }
    return MIN(r, 0);
}

static int run(Command *command, Error *error) {
    SCOPED(MountListing) list = {0};
    uint64_t after = 0;
    int r = option_count(&command->arguments, "after", 0, INT64_MAX, &after, error);
    if (r == 0 && after)
        r = wait_for_change(&command->link, after, &list, error);
    else if (r == 0)
        r = CALL(&command->link, ListMounts, NULL, &list, error);
    if (r < 0)
        return r;
    if (command->json) {
        print_json(command, &MountListing_schema, &list);
        return EXIT_DONE;
    }
    if (list.mounts.n == 0)
        notice("no directory is registered yet; try tunectl sweep DIR");
    print_mounts(list.mounts.items, list.mounts.n);
    return EXIT_DONE;
}

const Verb mounts_verb = {
    .name = "mounts",
    .summary = "List the registered and configured directories",
    .details = "The states are:\n"
               "  tuned: it has a fresh result\n"
               "  mismatch: its result is for another workload than the configured one\n"
               "  stale: something has changed since its result was measured\n"
               "  untuned: it has no result\n"
               "  failing: its drive gave errors or did not answer\n"
               "  missing: its drive is not mounted",
    .example = "tunectl mounts",
    .options = {options},
    .run = run,
};
