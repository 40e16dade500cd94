/* The tables of runs and of mounts. */
#include "client/print/print.h"

static void add_run(Table *table, const Run *run) {
    TABLE_ADD(table, NUMBER_TEXT(RUN_FIELD(run, run)), TIME_TEXT(RUN_FIELD(run, measured_at)),
              RUN_FIELD(run, device).name, RUN_KIND_TEXT(run));
    FOR_EACH_DIRECTION(d) {
        uint64_t rate = run_rate(run, d).bytes_per_second;
        TABLE_ADD(table, rate ? RATE_TEXT(rate) : "-");
    }

    char text[PATH_MAX] = "";
    if (run->result.pinned)
        TEXT_APPEND(text, "[pinned] ");
    if (RUN_FIELD(run, label)[0])
        TEXT_APPEND(text, "\"%s\": ", RUN_FIELD(run, label));
    if (!run_is_study(run))
        TEXT_APPEND(text, "%s", SETTING_TEXT(run->result.setting));
    else if (run->study.check.verdict)
        TEXT_APPEND(text, "%s", check_verdict_names[run->study.check.verdict]);
    else
        TEXT_APPEND(text, "%s", run->study.advice);
    if (run_workload(run)->mode)
        TEXT_APPEND(text, " (%s)", WORKLOAD_TEXT(run_workload(run)));
    TABLE_ADD(table, text);
}

void runs_list(Document *doc, const RunList *runs) {
    Table table = table_start("RUN\tMEASURED\tDEVICE\tKIND\tREAD\tWRITE\tRESULT (WORKLOAD)");
    FOR_EACH(run, *runs)
        add_run(&table, run);
    doc_table(doc, &table);
}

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

static void describe_mount(const Mount *mount, char details[PATH_MAX]) {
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

void mounts_list(Document *doc, const MountList *mounts) {
    if (mounts->n == 0)
        return;
    Table table = table_start("NAME\tPATH\tDEVICE\tSTATE\tDETAILS");
    FOR_EACH(mount, *mounts) {
        char details[PATH_MAX] = "";
        describe_mount(mount, details);
        TABLE_ADD(&table, mount->name, mount->path,
                  mount->device.name[0] ? mount->device.name : "-",
                  state_text(mount, (char[PATH_MAX]){0}), details);
    }
    doc_table(doc, &table);
}
