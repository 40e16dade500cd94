#include "model/choice.h"

#include "base/files.h"
#include "model/names.h"

/* Each outweighs all those before it. Between results with the same merits, the newer wins. */
enum {
    MERIT_USUAL = 1 << 0,
    MERIT_ANY_JOB = 1 << 1,
    MERIT_QUIET = 1 << 2,
    MERIT_CONFIGURED = 1 << 3,
    MERIT_PINNED = 1 << 4,
    MERIT_OWN = 1 << 5,
    MERIT_NO_OTHER_DATA = 1 << 6,
    MERIT_ASKED_DATA = 1 << 7,
    MERIT_ADVICE = 1 << 8,
    MERIT_ASKED_KNOBS = 1 << 9,
};

/* A section for one consumer says nothing of what another should get. */
static bool section_applies(const Section *section, const Workload *workload) {
    Workload configured = workload_from_options(&section->workload);
    return section->name[0] && (streq(configured.consumer, workload->consumer) ||
                                (workload_has_aio(&configured) && workload_has_aio(workload)));
}

/* Another job's setting can crash this one, and a job's files depend on its ranks. */
static bool is_for_named_job(const Choice *choice, const Workload *workload) {
    const WorkloadOptions *asked = &choice->query.workload;
    const WorkloadOptions *configured = &choice->section.workload;
    uint32_t configured_ranks = section_applies(&choice->section, workload) ? configured->ranks : 0;
    if (asked->job.digest[0])
        return asked->ranks || workload->ranks == 1;
    return choice->query.job_scope != JOB_SCOPE_ASKED &&
           streq(workload->job.digest, configured->job.digest) &&
           (asked->ranks || workload->ranks == MAX(configured_ranks, 1U));
}

/* A drive may hold several of a program's data directories, and the path tells which is meant. */
static unsigned merits_of_data(const Choice *choice, const Program *program) {
    const char *path = choice->query.path ?: "";
    const char *data = program->data_directory;
    if (path[0] != '/' || !data[0])
        return MERIT_NO_OTHER_DATA;
    if (path_is_within(path, data))
        return MERIT_ASKED_DATA;
    return path_is_within(data, path) ? MERIT_NO_OTHER_DATA : 0;
}

bool choice_takes_program(const Choice *choice, const Workload *workload, const Program *program) {
    const char *data = choice->query.inputs.data_directory;
    if (!data[0] && program->major && section_applies(&choice->section, workload))
        data = choice->section.inputs.data_directory;
    if (data[0] &&
        !streq(data, program->data_directory[0] ? program->data_directory : NO_DATA_DIRECTORY))
        return false;
    const char *asked = choice->query.inputs.program_folder;
    if (asked[0])
        return streq(program->folder, asked);
    if (!program->major || data[0] == '/' || !section_applies(&choice->section, workload))
        return true;
    const char *configured = choice->section.inputs.program_folder;
    return configured[0] ? streq(program->folder, configured) : !program->named;
}

static bool is_configured(const Choice *choice, const Workload *workload) {
    WorkloadOptions options = workload_overlay(&choice->section.workload, &choice->query.workload);
    Workload configured = workload_from_options(&options);
    return section_applies(&choice->section, workload) && workload_equal(workload, &configured);
}

/* Whether it has the defaults for all that the query leaves open. No number of ranks is more usual
 * than another: the one that was swept last is the one that the user runs now. */
static bool is_usual(const Choice *choice, const Workload *workload) {
    Workload usual = workload_from_options(&choice->query.workload);
    usual.ranks = workload->ranks;
    return workload_equal(workload, &usual);
}

static bool is_asked_job_of(const Choice *choice, const Workload *workload, uint32_t uid) {
    WorkloadJob wanted = choice->query.workload.job;
    job_set_owner(&wanted, uid);
    return streq(wanted.digest, workload->job.digest);
}

/* A user's result may end up in a program's environment, so it is advice only for that user, and
 * for whoever names them. Root's is advice for everyone. Returns false if it is not what was asked
 * for at all. */
static bool weigh_owned(const Choice *choice, const Workload *workload, unsigned *merits) {
    const WorkloadJob *asked = &choice->query.workload.job;
    uint32_t uid = choice->asker_uid;
    uint32_t owner = 0;
    bool names_user = job_find_owner(asked, &uid);
    job_find_owner(&workload->job, &owner);
    if (is_asked_job_of(choice, workload, uid))
        *merits |= MERIT_ADVICE | MERIT_OWN;
    else if (!names_user && is_asked_job_of(choice, workload, 0))
        *merits |= MERIT_ADVICE;
    return !asked->digest[0] || is_asked_job_of(choice, workload, owner);
}

void choice_offer(Choice *choice, const Result *result) {
    const Workload *workload = &result->workload;
    WorkloadOptions asked = choice->query.workload;
    bool stands_in = choice->takes_other_knobs && !workload_has_aio(workload) &&
                     !workload_runs_in_client(workload) && !asked.consumer[0] && !asked.engine &&
                     !asked.io_size;
    if (stands_in)
        TEXT_SET(asked.consumer, workload->consumer);
    unsigned merits = 0;
    if (workload_runs_in_client(workload)) {
        if (!weigh_owned(choice, workload, &merits))
            return;
        asked.job = workload->job;
    } else if (!workload->job.digest[0] || is_for_named_job(choice, workload)) {
        merits |= MERIT_ADVICE;
    }
    if (!workload_matches(workload, &asked) ||
        !choice_takes_program(choice, workload, result_program(result)))
        return;
    if (!(merits & MERIT_ADVICE) && choice->query.job_scope != JOB_SCOPE_ANY)
        return;

    merits |= (stands_in ? 0 : MERIT_ASKED_KNOBS) | (result->pinned ? MERIT_PINNED : 0) |
              merits_of_data(choice, result_program(result)) |
              (is_configured(choice, workload) ? MERIT_CONFIGURED : 0) |
              (was_busy(&result->warnings) ? 0 : MERIT_QUIET) |
              (workload_is_for_any_job(workload) ? MERIT_ANY_JOB : 0) |
              (is_usual(choice, workload) ? MERIT_USUAL : 0);
    if (choice->best && (merits < choice->best_merits ||
                         (merits == choice->best_merits && result->run < choice->best->run)))
        return;
    choice->best = result;
    choice->best_merits = merits;
}

Choice choice_for_section(Section section) {
    Workload wanted = workload_from_options(&section.workload);
    return (Choice){.query.workload = workload_to_options(&wanted), .section = section};
}

bool section_wants_other(const Section *section, const Workload *workload) {
    Workload configured = workload_from_options(&section->workload);
    return section_applies(section, workload) && !workload_equal(&configured, workload);
}

/* WORKLOAD_TEXT leaves out a single rank, which is often the very difference. */
static const char *with_ranks(const Workload *workload, char buffer[PATH_MAX]) {
    return path_format(buffer, "%s%s", WORKLOAD_TEXT(workload),
                       workload->ranks == 1 && workload_has_aio(workload) ? ", 1 rank" : "");
}

const char *other_workload_format(const Section *section, const Workload *workload, bool pinned,
                                  char buffer[PATH_MAX]) {
    Workload configured = workload_from_options(&section->workload);
    const char *remedy =
        pinned ? "it is pinned" : PATH("to measure that, run tunectl sweep %s", section->name);
    return path_format(buffer, "the result is for (%s), but [mount %s] is configured for (%s); %s",
                       with_ranks(workload, (char[PATH_MAX]){0}), section->name,
                       with_ranks(&configured, (char[PATH_MAX]){0}), remedy);
}

/* Whether the query leaves the workload to the section. */
static bool asks_for_configured(const Choice *choice) {
    WorkloadOptions asked = choice->query.workload;
    if (choice->query.job_scope == JOB_SCOPE_ASKED && choice->section.workload.job.digest[0])
        return false;
    /* Some formats name the engine by themselves, and other knobs are always asked for by name. */
    asked.engine = 0;
    if (streq(asked.consumer, choice->section.workload.consumer))
        asked.consumer[0] = '\0';
    return schema_equal(&WorkloadOptions_schema, &asked, &(WorkloadOptions){0});
}

int choice_add_warning(const Choice *choice, Result *answer) {
    if (!asks_for_configured(choice) || !section_wants_other(&choice->section, &answer->workload))
        return 0;
    return add_warning(&answer->warnings, OTHER_WORKLOAD, "%s",
                       OTHER_WORKLOAD_TEXT(&choice->section, &answer->workload, answer->pinned));
}

MountState mount_state_of(const Mount *mount, const Result *answer) {
    if (mount->fault)
        return MOUNT_FAILING;
    if (!answer || !answer->run)
        return MOUNT_UNTUNED;
    if (answer->status == STATUS_STALE)
        return MOUNT_STALE;
    return warned(&answer->warnings, OTHER_WORKLOAD) ? MOUNT_MISMATCH : MOUNT_TUNED;
}
