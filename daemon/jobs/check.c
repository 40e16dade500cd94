#include "daemon/jobs/check.h"

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "render/contrast.h"
#include "stats/trend.h"

/* What another host measured, or other programs slowed, says nothing of this device. */
static void keep_evidence(RunList *runs) {
    size_t kept = 0;
    FOR_EACH(run, *runs) {
        if (run->recommendation.source == SOURCE_IMPORTED ||
            warned(&RUN_FIELD(run, warnings), "busy") || kept == MAX_READINGS - 1)
            Run_clear(run);
        else
            runs->items[kept++] = *run;
    }
    runs->n = kept;
}

static Trend judge(const RunList *past, const Run *now, Direction direction) {
    Rate readings[MAX_READINGS];
    for (size_t i = 0; i <= past->n; i++)
        readings[i] = run_rate(i < past->n ? &past->items[i] : now, direction);
    return trend_judge(readings, past->n + 1);
}

static void advise(Study *study, Direction direction) {
    const Check *check = &study->check;
    const char *share = PATH("%ss run at %.0f%% of normal", direction_names[direction],
                             100 * check->of_normal.ratio);
    if (check->verdict == CHECK_FIRST)
        TEXT_APPEND(study->advice, "These rates are %s, and later checks are held against them.",
                    check->accepted ? "the new normal" : "the first from this drive");
    else if (check->verdict == CHECK_OK)
        TEXT_SET(study->advice, "The drive shows no loss of speed against its history.");
    else if (check->verdict == CHECK_BUSY)
        TEXT_APPEND(study->advice,
                    "There is no verdict: %s, but other programs were using the drive.", share);
    else
        TEXT_APPEND(study->advice,
                    "%s since %s: %s, and %s; see tunectl doctor, or accept it with --accept.",
                    check->verdict == CHECK_DROP ? "A sudden drop" : "A steady decline",
                    UTC_TEXT(check->since_at), share,
                    study->differences.n ? "the host changed as listed"
                                         : "no known fact of the host changed");
}

static int conclude(const RunList *past, const Run *run, Study *study) {
    Builder builder = {study, 0};
    Trend worst = {0};
    Direction worst_direction = 0;
    build_table(&builder, "Against the history", "direction", "setting");
    FOR_EACH_DIRECTION(d) {
        if (run_rate(run, d).bytes_per_second == 0)
            continue;
        Trend trend = judge(past, run, d);
        build_row(&builder, direction_names[d], AIO_TEXT(study->check.aio), 0, "");
        build_figure(&builder, "bandwidth", figure_of_rate(run_rate(run, d)));
        if (trend.verdict != CHECK_FIRST)
            build_figure(&builder, "of normal", figure_of_ratio(trend.of_normal));
        bool bad = check_verdict_is_bad(trend.verdict),
             was_bad = check_verdict_is_bad(worst.verdict);
        if (!worst_direction ||
            (bad == was_bad ? trend.of_normal.ratio < worst.of_normal.ratio : bad)) {
            worst = trend;
            worst_direction = d;
        }
    }

    study->check.verdict = check_verdict_is_bad(worst.verdict) && warned(&study->warnings, "busy")
                               ? CHECK_BUSY
                               : worst.verdict;
    study->check.of_normal = worst.of_normal;
    if (check_verdict_is_bad(study->check.verdict) && past->items && builder.result == 0) {
        const Run *normal = &past->items[worst.since - 1];
        study->check.since_at =
            worst.since < past->n ? RUN_FIELD(normal + 1, measured_at) : study->measured_at;
        builder.result = list_differences(&RUN_FIELD(normal, device), &normal->host, &study->device,
                                          &run->host, &study->differences);
    }
    advise(study, worst_direction);
    return builder.result;
}

int check_conclude(Store *store, const StudyRequest *request, Run *run, Error *error) {
    const Recommendation *found = &run->recommendation;
    SCOPED(RunsReply) past = {0};
    SCOPED(Study) study = {
        .kind = KIND_CHECK,
        .measured_at = found->measured_at,
        .device = found->device,
        .engine = found->workload.engine,
        .check = {.measured_at = found->measured_at,
                  .accepted = request->accept,
                  .workload = request->checked,
                  .aio = found->aio,
                  .read = found->read,
                  .write = found->write},
    };
    int r = request->accept
                ? 0
                : store_list_history(store, found->device.id, &request->checked, &past.runs, error);
    if (r < 0)
        return r;
    keep_evidence(&past.runs);
    /* A smaller file is part of a check. */
    FOR_EACH(warning, found->warnings)
        if (r == 0 && (streq(warning->code, "busy") || streq(warning->code, "not_direct") ||
                       streq(warning->code, "cpu_bound")))
            r = add_warning(&study.warnings, warning->code, "%s", warning->message);
    if (r < 0 || conclude(&past.runs, run, &study) < 0)
        return fail_memory(error);
    Recommendation_clear(&run->recommendation);
    Explanation_clear(&run->explanation);
    run->study = study;
    study = (Study){0};
    return 0;
}
