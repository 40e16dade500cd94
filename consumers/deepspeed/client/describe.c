/* The lines that a job's result, or a survey, adds to a summary. */
#include "consumers/deepspeed/client/client.h"
#include "consumers/deepspeed/survey/table.h"

/* Drives are rated in terabytes of this many bytes. */
#define TERABYTE 1e12

/* Three digits, and never an exponent. */
static const char *format_figure(double value, char *buffer) {
    int decimals = (int)fmin(fmax(2 - floor(log10(value)), 0), 4);
    snprintf(buffer, UNIT_TEXT_SIZE, "%.*f", value > 0 ? decimals : 0, value);
    return buffer;
}
#define FIGURE(value) format_figure((value), (char[UNIT_TEXT_SIZE]){0})

static void describe_streams(Document *doc, const Step *step) {
    const char *label = "Streams";
    FOR_EACH(stream, step->streams) {
        const char *writes = PATH(", writes %s in %s s", SIZE_TEXT(stream->written_bytes),
                                  FIGURE(stream->write_seconds));
        doc_fact(doc, label, "%s: %.0f%% of the time; reads %s in %s s%s", stream->name,
                 100 * (stream->read_seconds + stream->write_seconds) / step->seconds,
                 SIZE_TEXT(stream->read_bytes), FIGURE(stream->read_seconds),
                 stream->written_bytes ? writes : "");
        label = "";
    }
}

static void describe_baseline(Document *doc, const char *label, Aio aio,
                              const StepBaseline *baseline, const Step *step) {
    if (baseline->seconds <= 0) {
        doc_fact(doc, label, "%s: not measured", AIO_TEXT(aio));
        return;
    }
    char moved[96] = "";
    uint64_t bytes = baseline->read_bytes + baseline->written_bytes;
    /* Padding alone changes the bytes by far less than this. */
    if (fabs((double)bytes / (double)(step->read_bytes + step->written_bytes) - 1) > 0.001)
        TEXT_APPEND(moved, "; reads %s, writes %s", SIZE_TEXT(baseline->read_bytes),
                    SIZE_TEXT(baseline->written_bytes));
    doc_fact(doc, label, "%s s, %.2f times as long, with %s%s", FIGURE(baseline->seconds),
             baseline->seconds / step->seconds, AIO_TEXT(aio), moved);
}

static void describe_baselines(Document *doc, const TrainingJob *job, const Step *step,
                               Aio setting) {
    if (!job->present.threads)
        doc_fact(doc, "Present", "DeepSpeed cannot use the config's aio section");
    else if (aio_equal(job->present, setting))
        doc_fact(doc, "Present", "the config had this setting already");
    else if (aio_equal(job->present, AIO_DEFAULTS))
        doc_fact(doc, "Present", "the config had DeepSpeed's defaults");
    else
        describe_baseline(doc, "Present", job->present, &step->present, step);
    if (!aio_equal(setting, AIO_DEFAULTS))
        describe_baseline(doc, "Defaults", AIO_DEFAULTS, &step->defaults, step);
}

static void describe_writes(Document *doc, const TrainingJob *job, const Step *step) {
    if (step->written_bytes == 0)
        return;
    if (step->high == 0)
        doc_fact(doc, "Writes",
                 "a step writes more than any measurement did, and the drive may slow down beyond "
                 "that; tunectl sweep DIR --sustained finds the rate that lasts");
    else if (step->sustained_bytes_per_second)
        doc_fact(doc, "Writes", "predicted at the drive's sustained rate of %s",
                 RATE_TEXT(step->sustained_bytes_per_second));
    else
        doc_fact(doc, "Writes",
                 "predicted at a burst rate, which a write cache may flatter; after tunectl sweep "
                 "DIR --sustained, this answer uses the sustained rate");

    double written = (double)step->written_bytes;
    char rating[128] = "";
    if (job->endurance_bytes)
        TEXT_APPEND(rating, "; a rated endurance of %s TB allows %.0f steps",
                    FIGURE((double)job->endurance_bytes / TERABYTE),
                    floor((double)job->endurance_bytes / written));
    doc_fact(doc, "Wear", "%s TB written for 1,000 steps%s", FIGURE(1000 * written / TERABYTE),
             rating);
}

static void describe_memory(Document *doc, const Step *step) {
    if (step->locked_bytes)
        doc_fact(doc, "Memory", "each rank locks %s of buffers", SIZE_TEXT(step->locked_bytes));
    if (step->unswapped_bytes)
        doc_fact(doc, "",
                 "and keeps %s of tensors that are smaller than the block in memory, gradients on "
                 "the GPU",
                 SIZE_TEXT(step->unswapped_bytes));

    const char *label = "Options";
    FOR_EACH(variant, step->variants) {
        doc_fact(doc, label, "%s: %s s a step (%+.0f%%), and each rank locks %s", variant->options,
                 FIGURE(variant->seconds), 100 * (variant->seconds / step->seconds - 1),
                 SIZE_TEXT(variant->locked_bytes));
        label = "";
    }
}

/* Writes to new files are timed once and briefly, so this has one digit to spare at most. */
static void describe_first_step(Document *doc, const Step *step) {
    if (step->first_extra_seconds < step->seconds)
        return;
    const char *payback = PATH("; the setting has paid for that after %ju step%s",
                               (uintmax_t)step->payback_steps, PLURAL(step->payback_steps));
    doc_fact(doc, "First", "the first step makes the files, and takes about %s s more%s",
             FIGURE(step->first_extra_seconds), step->payback_steps ? payback : "");
}

static const char *format_seconds(const Step *step, char buffer[PATH_MAX]) {
    if (step->high == 0)
        return path_format(buffer, "at least %s s of I/O", FIGURE(step->seconds));
    return path_format(buffer, "%s s of I/O  (95%% interval: %s to %s)", FIGURE(step->seconds),
                       FIGURE(step->low), FIGURE(step->high));
}
#define SECONDS_TEXT(step) format_seconds((step), (char[PATH_MAX]){0})

static void describe_whole_step(Document *doc, const RecordedStep *recorded, const Step *step) {
    if (step->whole_seconds <= 0)
        return;
    double change = step->whole_seconds / recorded->seconds - 1;
    doc_fact(doc, "Whole",
             "with its compute, the recorded step of %s s becomes about %s s, %.0f%% %s",
             FIGURE(recorded->seconds), FIGURE(step->whole_seconds), 100 * fabs(change),
             change > 0 ? "longer" : "shorter");
}

static void describe_kinds(Document *doc, const KindStepList *kinds) {
    FOR_EACH(kind, *kinds) {
        const char *step = kind->step.seconds > 0 ? PATH("%s; ", SECONDS_TEXT(&kind->step)) : "";
        doc_fact(doc, kind == kinds->items ? "Nodes" : "", "%s: %s%.0f%% of the best speed there",
                 kind->kind, step, floor(100 * kind->of_best));
    }
}

static void describe_survey(Document *doc, const Survey *survey) {
    uint32_t ranks = survey_ranks(survey);
    doc_fact(doc, "Survey",
             "this setting loses least over the usual models; give a job's --ds-config and --model "
             "for its own setting and step, with %s%u rank%s",
             ranks > 1 ? "1 to " : "", ranks, PLURAL(ranks));
    if (!survey->sustained.cliff_bytes && survey->sustained.total_bytes)
        doc_fact(doc, "Cliff", "none within %s of writes in a row",
                 SIZE_TEXT(survey->sustained.total_bytes));
}

void deepspeed_describe(Document *doc, const Result *result) {
    const TrainingJob *job = &result->inputs.training;
    const Step *step = &result->details.step;
    if (result->details.survey.rows.n > 0)
        describe_survey(doc, &result->details.survey);
    else if (result->details.from_survey.ranks)
        doc_fact(doc, "Source", "predicted from the drive's survey, with no sweep of this job");
    describe_kinds(doc, &result->details.from_survey.kinds);
    if (step->seconds <= 0)
        return;
    if (job->assumed_shape)
        doc_fact(doc, "Model", "assumed: a usual shape of that size; --model gives the real one");
    else if (job->model[0])
        doc_fact(doc, "Model", "%s", job->model);
    doc_fact(doc, "Step", "%s; reads %s, writes %s", SECONDS_TEXT(step),
             SIZE_TEXT(step->read_bytes), SIZE_TEXT(step->written_bytes));
    describe_whole_step(doc, &job->recorded, step);
    describe_baselines(doc, job, step, aio_from_setting(result->setting));
    describe_streams(doc, step);
    describe_first_step(doc, step);
    describe_writes(doc, job, step);
    describe_memory(doc, step);
}
