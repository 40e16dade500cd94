/* Holds a config against DeepSpeed's parser, the drive, the recommendation and the host. */
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>

#include "base/files.h"
#include "client/cli/mount_name.h"
#include "client/print/findings.h"
#include "consumers/deepspeed/client/actions.h"
#include "consumers/deepspeed/client/config/check.h"
#include "consumers/deepspeed/client/config/commands.h"
#include "consumers/deepspeed/client/config/hazards.h"
#include "consumers/deepspeed/client/config/layout.h"
#include "consumers/deepspeed/client/config/ranking.h"
#include "consumers/deepspeed/client/config/swap_path.h"
#include "consumers/deepspeed/client/limits.h"

typedef struct Review {
    ConfigQuery *query;
    Launch launch;

    Result answer;
    RunReply measured;
    Aio target;   /* What a merge would write. Zeros if it would fail, */
    int failure;  /* with this errno, */
    Error reason; /* for this reason. */

    /* The fixes. Each is empty where it would not work. */
    char sweep[PATH_MAX], merge[PATH_MAX];

    bool saw_drive;
    Findings findings;
} Review;

static void review_done(Review *review) {
    Result_clear(&review->answer);
    RunReply_clear(&review->measured);
    Findings_clear(&review->findings);
}

static const char *or_null(const char *command) {
    return command[0] ? command : NULL;
}

static int find_target(Review *review, Error *error) {
    ConfigQuery *query = review->query;
    int r = config_query_answer(query, &review->answer, error);
    if (r < 0)
        return r;
    config_query_run(query, &review->answer, &review->measured);
    return config_query_target(query, &review->answer, &review->measured, &query->config,
                               &review->target, error);
}

static bool target_is_misaligned(const Review *review) {
    Launch launch = review->launch;
    launch.setting = review->target;
    return launch_is_misaligned(launch, review->answer.device.sector_size);
}

static bool merge_is_refused(const Review *review) {
    const ConfigQuery *query = review->query;
    return layout_change(&query->config, review->target) == LAYOUT_BLOCK &&
           !option_text(&query->command->arguments, "allow-block-change");
}

static void make_fixes(Review *review) {
    const ConfigQuery *query = review->query;
    const Arguments *arguments = &query->command->arguments;
    bool from_pipe = streq(query->path, "-") || (query->from && streq(query->from, "-"));
    /* --from may have given a device's name, which a sweep does not take. */
    if (query->places.n > 0 &&
        resolve_directory_or_mount(&query->command->link, query->places.items[0], "sweep",
                                   (char[PATH_MAX]){0}, NULL, &(Error){0}) == 0)
        sweep_command(arguments, query->path, &query->places, review->sweep);
    if (from_pipe)
        return;

    const char *merge = MERGE_COMMAND(arguments, query->path);
    bool unswept = review->failure == -ENODATA && !review->answer.run;
    bool outdated = review->answer.status == STATUS_STALE;
    if ((unswept || outdated) && review->sweep[0])
        path_format(review->merge, "%s && %s", review->sweep, merge);
    else if (review->target.threads && !merge_is_refused(review))
        TEXT_SET(review->merge, merge);
}

static void check_path_can_be_made(Review *review, const Offload *offload) {
    const DsConfig *config = &review->query->config;
    char nvme_path[PATH_MAX];
    Error error;
    if (!offload->swaps || !ds_config_nvme_path(config, offload, nvme_path) ||
        swap_path_resolve(nvme_path, &(SwapPath){0}, &error) != -ENOTDIR)
        return;
    FindingKind kind = {.severity = SEVERITY_PROBLEM,
                        .code = "not_a_directory",
                        .consequence = CONSEQUENCE_CRASH,
                        .line = hjson_line(&config->document, offload->path)};
    findings_report(&review->findings, kind, NULL, "DeepSpeed makes folders in nvme_path, but %s",
                    error.message);
}

/* A fault that only slows the drive is doctor's to fail on, so here it is a note. */
static void repeat_finding(Review *review, const Finding *finding) {
    FindingKind kind = {.severity = SEVERITY_NOTE, .code = finding->code};
    bool stops_swapping = streq(finding->code, "direct_io") || streq(finding->code, CANNOT_WRITE);
    if (stops_swapping && ds_config_swaps(&review->query->config))
        kind.severity = SEVERITY_PROBLEM;
    findings_report(&review->findings, kind, finding->fix, "%s", finding->message);
}

/* Reads the sector size, which a drive with no result has no answer to tell. */
static void read_device(const char *directory, Device *ret) {
    struct statx status;
    TEXT_SET(ret->name, PATH("the drive of %.48s", directory));
    if (statx(AT_FDCWD, directory, 0, 0, &status) < 0)
        return;
    const char *block = PATH("/sys/dev/block/%u:%u", status.stx_dev_major, status.stx_dev_minor);
    /* A partition's queue is that of the drive above it. */
    uint64_t above = file_read_number(PATH("%s/../queue/logical_block_size", block), 0);
    ret->sector_size =
        (uint32_t)file_read_number(PATH("%s/queue/logical_block_size", block), above);
}

static void check_sectors(Review *review, const Device *device) {
    bool merge_mends = review->answer.status == STATUS_STALE || !target_is_misaligned(review);
    hazards_check_sectors(review->launch, device, merge_mends ? or_null(review->merge) : NULL,
                          &review->findings);
}

static bool check_drive(Review *review, const char *place) {
    char directory[PATH_MAX];
    SCOPED(Findings) found = {0};
    Error error;
    int r = resolve_directory_or_mount(&review->query->command->link, place, "look at", directory,
                                       NULL, &error);
    if (r < 0) {
        check_sectors(review, &review->answer.device);
    } else {
        Device device = {0};
        read_device(directory, &device);
        check_sectors(review, &device);
        r = CALL(&review->query->command->link, Diagnose, &(PathParameter){.path = directory},
                 &found, &error);
    }
    if (r < 0) {
        findings_add(&review->findings, SEVERITY_NOTE, "unchecked", NULL,
                     "the drive was not checked: %s", error.message);
        return false;
    }
    /* The daemon's word on alignment is for any setting, and check_sectors() knows this one. */
    FOR_EACH(finding, found.findings)
        if (!streq(finding->code, "alignment"))
            repeat_finding(review, finding);
    return true;
}

static void check_drives(Review *review) {
    const ConfigQuery *query = review->query;
    if (query->from_file) {
        check_sectors(review, &review->answer.device);
        return;
    }
    review->saw_drive = query->places.n > 0;
    FOR_EACH(place, query->places)
        if (!check_drive(review, *place))
            review->saw_drive = false;
}

static void check_speed(Review *review) {
    Aio setting = review->launch.setting;
    Standing standing =
        ranking_compare(&review->answer, &review->measured.run, setting, review->target);
    Ratio speed = standing.speed;
    FindingKind kind = {.severity = SEVERITY_PROBLEM, .code = "not_recommended"};
    char verdict[256] = "this setting was not among those measured";
    if (standing.tied) {
        kind.severity = SEVERITY_NOTE;
        TEXT_SET(verdict, "this setting ties with it");
    } else if (speed.ratio > 0 && speed.high < 1) {
        kind.consequence = CONSEQUENCE_SLOW;
        TEXT_SET(verdict,
                 PATH("this setting reached %.0f%% of its speed (%.0f%% to %.0f%%)",
                      floor(100 * speed.ratio), floor(100 * speed.low), ceil(100 * speed.high)));
    } else if (speed.ratio > 0 && review->query->config.aio) {
        kind.severity = SEVERITY_NOTE;
        TEXT_SET(verdict, "the measurements do not show that it beats this setting");
    } else if (!review->query->config.aio) {
        TEXT_SET(verdict, "the file has no aio section for it");
    }
    if (layout_change(&review->query->config, review->target) != LAYOUT_KEPT)
        TEXT_APPEND(verdict, ". To resume from an existing checkpoint, add --keep-layout");
    if (merge_is_refused(review))
        TEXT_APPEND(verdict, "; if you have none, add --allow-block-change");
    findings_report(&review->findings, kind, or_null(review->merge), "%s recommends %s; %s",
                    ANSWER_TEXT(&review->answer), AIO_TEXT(review->target), verdict);
}

/* It is zeros if DeepSpeed would fail on it, and has no effect at a stage that does not swap. */
static bool setting_takes_effect(const Review *review) {
    return review->launch.setting.threads && !findings_have(&review->findings, "nvme_unused");
}

static void check_recommendation(Review *review) {
    Findings *findings = &review->findings;
    if (review->failure == -ENOMEDIUM) {
        Severity severity =
            ds_config_swaps(&review->query->config) ? SEVERITY_PROBLEM : SEVERITY_NOTE;
        findings_add(findings, severity, "missing", NULL, "%s", review->reason.message);
    } else if (review->failure < 0) {
        findings_add(findings, SEVERITY_NOTE, "no_recommendation", or_null(review->merge),
                     "it was not held against a recommendation: %s", review->reason.message);
    }
    FOR_EACH(reason, review->answer.stale_reasons)
        findings_add(findings, SEVERITY_NOTE, "stale", or_null(review->merge),
                     "the recommendation is stale: %s", *reason);
    if (review->target.threads && setting_takes_effect(review) &&
        !aio_equal(review->launch.setting, review->target))
        check_speed(review);
}

static void note_setting(Review *review) {
    bool refused = false;
    FOR_EACH(finding, review->findings.findings)
        if (finding->severity == SEVERITY_PROBLEM && finding->consequence == CONSEQUENCE_REFUSED)
            refused = true;
    if (setting_takes_effect(review))
        findings_add(&review->findings, SEVERITY_NOTE, "effective", NULL, "%sDeepSpeed will use %s",
                     refused ? "once it accepts the file, " : "", AIO_TEXT(review->launch.setting));
}

/* What is said when there is no problem. It owns up to whatever could not be looked at. */
static const char *closing_words(const Review *review) {
    const Findings *findings = &review->findings;
    if (!review->saw_drive)
        return "The file shows no fault, but its drive was not checked.";
    if (review->failure < 0 || findings_have(findings, "unchecked") ||
        findings_have(findings, "alignment") || findings_have(findings, "host_memory"))
        return "The file shows no fault, but not everything could be checked; see the notes.";
    return "No problem was found.";
}

/* Fails for a bad option or a bad file that one names. Any other failure into the review. */
static int look_up(Review *review, Error *error) {
    ConfigQuery *query = review->query;
    /* These findings are made again later, when it is known whether a merge would work. */
    SCOPED(Findings) faults = {0};
    review->launch.setting = ds_config_check(&query->config, NULL, &faults);
    int r = config_query_read_job(query, error);
    /* The config's own faults, which the check names, can keep the job from being worked out. */
    if (r == -EINVAL || (r < 0 && !findings_have_problem(&faults)))
        return r;
    if (r == 0)
        r = config_query_locate(query, error);
    review->launch.ranks = MAX(query->wanted.ranks, 1U);
    if (r == 0)
        r = find_target(review, error);
    if (r == -EIO && query->from_file)
        return r;
    if (review->answer.run)
        review->launch.ranks = review->answer.workload.ranks;
    review->failure = r;
    if (r < 0)
        review->reason = *error;
    return 0;
}

int deepspeed_check(ConfigQuery *query, Error *error) {
    const DsConfig *config = &query->config;
    CLEANUP(review_done) Review review = {.query = query, .launch.job = &query->job};
    int r = look_up(&review, error);
    if (r < 0)
        return r;
    make_fixes(&review);

    ds_config_check(config, or_null(review.merge), &review.findings);
    check_path_can_be_made(&review, &config->parameters);
    check_path_can_be_made(&review, &config->optimizer);
    note_setting(&review);
    check_drives(&review);
    check_recommendation(&review);
    check_aio_limit(&review.findings, review.launch.setting, review.launch.ranks, false);
    hazards_check_buffers(review.launch, config, &review.findings);
    return print_findings(query->command, &review.findings, closing_words(&review));
}
