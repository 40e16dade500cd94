/* Holds a config against DeepSpeed's parser, the drive, the recommendation and the host. */
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "client/cli/mount_name.h"
#include "client/print/findings.h"
#include "consumers/deepspeed/client/client.h"
#include "consumers/deepspeed/client/verb/ranking.h"
#include "consumers/deepspeed/client/verb/verb.h"
#include "consumers/deepspeed/step/load.h"

typedef struct Review {
    const ConfigQuery *query;
    Aio setting; /* The config's. Zeros if DeepSpeed would fail on it. */
    uint32_t ranks;
    int failure;     /* Why the query found no target, or 0. */
    const char *fix; /* The command that writes the target. NULL where it would not work. */
    bool saw_drive;
    Findings *findings;
} Review;

static bool merge_is_refused(const ConfigQuery *query) {
    return layout_change(&query->config, query->target) == LAYOUT_BLOCK &&
           !query->allow_block_change;
}

static const char *make_fix(const ConfigQuery *query, int failure, char buffer[PATH_MAX]) {
    if (streq(query->path, "-") || (query->from && streq(query->from, "-")))
        return NULL;
    bool needs_sweep =
        (failure == -ENODATA && !query->answer.run) || query->answer.status == STATUS_STALE;
    /* --from may have given a device's name, which a sweep does not take. */
    if (needs_sweep && query->places.n > 0 &&
        resolve_directory_or_mount(&query->command->link, query->places.items[0], "sweep",
                                   (char[PATH_MAX]){0}, NULL, &(Error){0}) == 0)
        return path_format(buffer, "%s && %s", SWEEP_COMMAND(query),
                           merge_command(query, (char[PATH_MAX]){0}));
    return query->target.threads && !merge_is_refused(query) ? merge_command(query, buffer) : NULL;
}

static void check_path_can_be_made(const Offload *offload, Findings *findings) {
    Error error;
    if (!offload->swaps || !offload->nvme_path ||
        swap_path_resolve(offload->nvme_path, &(SwapPath){0}, &error) != -ENOTDIR)
        return;
    FindingKind kind = crash_finding("not_a_directory");
    kind.line = hjson_line(hjson_find(offload->section, "nvme_path"));
    findings_report(findings, kind, NULL, "DeepSpeed makes folders in nvme_path, but %s",
                    error.message);
}

static bool is_misaligned(const Review *review, Aio setting, uint32_t sector_bytes) {
    return step_is_refused(&review->query->job, review->ranks, setting, sector_bytes);
}

static void report_misaligned(const Review *review, const Device *device) {
    const Result *answer = &review->query->answer;
    bool merge_mends = answer->status == STATUS_STALE ||
                       !is_misaligned(review, review->query->target, answer->device.sector_size);
    Aio one_thread = review->setting;
    one_thread.threads = 1;
    const char *cause = "DeepSpeed pads a tensor only to 1 KiB for each thread, so the drive "
                        "refuses some swaps with EINVAL; use 1 thread";
    if (review->setting.block_size % device->sector_size) {
        cause = "block_size is no multiple of that";
    } else if (is_misaligned(review, one_thread, device->sector_size)) {
        cause = "the drive refuses some of this model's swaps with EINVAL, even with 1 thread; use "
                "other ranks, or a drive with 512-byte sectors";
        merge_mends = false;
    }
    findings_report(review->findings, crash_finding("alignment"), merge_mends ? review->fix : NULL,
                    "%s has sectors of %s, and %s", device->name, SIZE_TEXT(device->sector_size),
                    cause);
}

static void check_sectors(const Review *review, const Device *device) {
    /* On any drive, the check of the aio section has reported these. */
    if (!review->setting.threads || review->setting.block_size % MIN_BLOCK_SIZE)
        return;
    if (is_misaligned(review, review->setting, device->sector_size))
        report_misaligned(review, device);
    else if (device->sector_size > DEEPSPEED_ALIGNMENT && !training_is_set(&review->query->job))
        findings_add(review->findings, SEVERITY_NOTE, "alignment", NULL,
                     "%s has sectors of %s, and DeepSpeed pads a tensor only to 1 KiB. Most models "
                     "run with 1 thread, but some fail with EINVAL; --model tells which",
                     device->name, SIZE_TEXT(device->sector_size));
}

/* Reads the sector size, which a drive with no result has no answer to tell. */
static Device read_device(const char *directory) {
    Device device = {0};
    struct stat status;
    TEXT_APPEND(device.name, "the drive of %.48s", directory);
    if (stat(directory, &status) < 0)
        return device;
    const char *block = PATH("/sys/dev/block/%u:%u", major(status.st_dev), minor(status.st_dev));
    /* A partition's queue is that of the drive above it. */
    uint64_t above = file_read_number(PATH("%s/../queue/logical_block_size", block), 0);
    device.sector_size =
        (uint32_t)file_read_number(PATH("%s/queue/logical_block_size", block), above);
    return device;
}

static void check_drive(Review *review, const char *place) {
    const ConfigQuery *query = review->query;
    Link *link = &query->command->link;
    char directory[PATH_MAX];
    SCOPED(Findings) found = {0};
    Error error;
    int r = resolve_directory_or_mount(link, place, "look at", directory, NULL, &error);
    Device device = r < 0 ? query->answer.device : read_device(directory);
    check_sectors(review, &device);
    if (r == 0)
        r = CALL(link, Diagnose, &(PathParameter){.path = directory}, &found, &error);
    if (r < 0) {
        findings_add(review->findings, SEVERITY_NOTE, "unchecked", NULL,
                     "the drive was not checked: %s", error.message);
        review->saw_drive = false;
    }
    FOR_EACH(finding, found.findings) {
        /* A fault that only slows the drive is doctor's to fail on, so here it is a note. */
        bool stops_swapping =
            streq(finding->code, "direct_io") || streq(finding->code, CANNOT_WRITE);
        Severity severity =
            stops_swapping && query->config.swaps ? SEVERITY_PROBLEM : SEVERITY_NOTE;
        /* The daemon's word on alignment is for any setting, and check_sectors() knows this one. */
        if (!streq(finding->code, "alignment"))
            findings_add(review->findings, severity, finding->code, finding->fix, "%s",
                         finding->message);
    }
}

static void check_speed(const Review *review) {
    const ConfigQuery *query = review->query;
    Standing standing =
        ranking_compare(&query->answer, &query->measured.run, review->setting, query->target);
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
    } else if (speed.ratio > 0 && query->config.aio) {
        kind.severity = SEVERITY_NOTE;
        TEXT_SET(verdict, "the measurements do not show that it beats this setting");
    } else if (!query->config.aio) {
        TEXT_SET(verdict, "the file has no aio section for it");
    }
    if (layout_change(&query->config, query->target) != LAYOUT_KEPT)
        TEXT_APPEND(verdict, ". To resume from an existing checkpoint, add --keep-layout");
    if (merge_is_refused(query))
        TEXT_APPEND(verdict, "; if you have none, add --allow-block-change");
    findings_report(review->findings, kind, review->fix, "%s recommends %s; %s",
                    ANSWER_TEXT(&query->answer), AIO_TEXT(query->target), verdict);
}

/* It is zeros if DeepSpeed would fail on it, and has no effect at a stage that does not swap. */
static bool setting_takes_effect(const Review *review) {
    return review->setting.threads && !findings_have(review->findings, "nvme_unused");
}

static void check_recommendation(const Review *review, const char *why_none) {
    const ConfigQuery *query = review->query;
    if (review->failure == -ENOMEDIUM)
        findings_add(review->findings, query->config.swaps ? SEVERITY_PROBLEM : SEVERITY_NOTE,
                     "missing", NULL, "%s", why_none);
    else if (review->failure < 0)
        findings_add(review->findings, SEVERITY_NOTE, "no_recommendation", review->fix,
                     "it was not held against a recommendation: %s", why_none);
    FOR_EACH(reason, query->answer.stale_reasons)
        findings_add(review->findings, SEVERITY_NOTE, "stale", review->fix,
                     "the recommendation is stale: %s", *reason);
    if (query->target.threads && setting_takes_effect(review) &&
        !aio_equal(review->setting, query->target))
        check_speed(review);
}

static void note_setting(const Review *review) {
    bool refused = false;
    FOR_EACH(finding, review->findings->findings)
        if (finding->severity == SEVERITY_PROBLEM && finding->consequence == CONSEQUENCE_REFUSED)
            refused = true;
    if (setting_takes_effect(review))
        findings_add(review->findings, SEVERITY_NOTE, "effective", NULL, "%sDeepSpeed will use %s",
                     refused ? "once it accepts the file, " : "", AIO_TEXT(review->setting));
}

/* A login node's limits say nothing of the node that will run the job. */
static void check_host(const Review *review) {
    const ConfigQuery *query = review->query;
    if (query->is_from_afar) {
        findings_add(review->findings, SEVERITY_NOTE, "unchecked", NULL,
                     "the export is of another host, so memory, space and limits were not checked");
        return;
    }
    limits_check_aio(review->setting, review->ranks, 0, review->findings);
    limits_check_memory(&query->config, &query->job, review->ranks, review->findings);
    space_check(&query->config, &query->job, review->ranks, review->findings);
}

/* What is said when there is no problem. It owns up to whatever could not be looked at. */
static const char *closing_words(const Review *review) {
    const Findings *findings = review->findings;
    if (!review->saw_drive)
        return "The file shows no fault, but its drive was not checked.";
    if (review->failure < 0 || findings_have(findings, "unchecked") ||
        findings_have(findings, "alignment") || findings_have(findings, "host_memory"))
        return "The file shows no fault, but not everything could be checked; see the notes.";
    return "No problem was found.";
}

/* Fails for a bad option or a bad file that one names. Any other failure becomes a finding. */
int deepspeed_check(ConfigQuery *query, Error *error) {
    const DsConfig *config = &query->config;
    SCOPED(Findings) faults = ds_config_check(config, NULL);
    int r = query_read_job(query, error);
    /* The config's own faults, which the check names, can keep the job from being worked out. */
    if (r == -EINVAL || (r < 0 && !findings_have_problem(&faults)))
        return r;
    if (r == 0)
        r = query_resolve(query, error);
    if (r == -EIO && query->from_file)
        return r;

    /* Only now is it known whether a merge would mend those faults. */
    const char *fix = make_fix(query, r, (char[PATH_MAX]){0});
    SCOPED(Findings) findings = ds_config_check(config, fix);
    Review review = {
        .query = query,
        .setting = ds_config_setting(config),
        .ranks = query->answer.run ? query->answer.workload.ranks
                                   : MAX(query->question.workload.ranks, 1U),
        .failure = r,
        .fix = fix,
        .saw_drive = query->places.n > 0,
        .findings = &findings,
    };
    check_path_can_be_made(&config->parameters, &findings);
    check_path_can_be_made(&config->optimizer, &findings);
    note_setting(&review);
    if (query->from_file)
        check_sectors(&review, &query->answer.device);
    FOR_EACH(place, query->places)
        check_drive(&review, *place);
    check_recommendation(&review, error->message);
    limits_check_buffers(config, &query->job, review.ranks, &findings);
    check_host(&review);
    return print_findings(query->command, &findings, closing_words(&review));
}
