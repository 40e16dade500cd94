/* What DeepSpeed adds to tunectl. */
#include "consumers/deepspeed/client/client.h"

#include "client/formats/formats.h"
#include "consumers/deepspeed/client/job/job.h"

static int read_files(const Arguments *arguments, Subject *subject, Error *error) {
    const char *path = option_text(arguments, "ds-config");
    CLEANUP(ds_config_done) DsConfig config = {0};
    int r = ds_config_read(path, &config, error);
    if (r < 0)
        return r;
    must_succeed(LIST_MOVE(subject->places, config.nvme_paths));
    return training_from_config(arguments, &config, path, subject->workload.ranks,
                                &subject->inputs.training, error);
}

/* The directory that the config's nvme_path is in, or will be made in. */
static int find_directory(const StringList *places, char ret[PATH_MAX], Error *error) {
    if (places->n == 0)
        return fail(error, EINVAL, "the config has no nvme_path");
    dev_t first_device = 0;
    FOR_EACH(place, *places) {
        SwapPath path;
        int r = swap_path_resolve(*place, &path, error);
        if (r == 0)
            r = swap_path_check_mounted(&path, error);
        if (r < 0)
            return r;
        if (place > places->items && path.device != first_device)
            return fail(error, EINVAL, "the config's %s and %s are on different filesystems",
                        places->items[0], *place);
        first_device = path.device;
        text_copy(ret, PATH_MAX, path.directory);
    }
    return 0;
}

/* A stored answer serves any endurance, and any limit that its block is within. */
static int adapt(const Inputs *inputs, Result *found, Error *error) {
    const TrainingJob *job = &inputs->training;
    uint32_t block_size = aio_from_setting(found->setting).block_size;
    if (job->max_block_size && block_size > job->max_block_size)
        return fail(error, ENODATA,
                    "the result for this job has blocks of %s, above --max-block; sweep again with "
                    "that option",
                    SIZE_TEXT(block_size));
    if (job->endurance_bytes)
        found->inputs.training.endurance_bytes = job->endurance_bytes;
    return 0;
}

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
        doc_fact(doc, label, "%s: %.0f%% of the time; reads %s in %s s, writes %s in %s s",
                 stream->name, 100 * (stream->read_seconds + stream->write_seconds) / step->seconds,
                 SIZE_TEXT(stream->read_bytes), FIGURE(stream->read_seconds),
                 SIZE_TEXT(stream->written_bytes), FIGURE(stream->write_seconds));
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
    if (step->sustained_bytes_per_second)
        doc_fact(doc, "Writes", "predicted at the drive's sustained rate of %s",
                 RATE_TEXT(step->sustained_bytes_per_second));
    else
        doc_fact(doc, "Writes",
                 "predicted at a burst rate, which a write cache may flatter; after tunectl sweep "
                 "DIR --sustained, this answer uses the sustained rate");

    double written = (double)step->written_bytes;
    char rating[128] = "";
    if (job->endurance_bytes && written > 0)
        TEXT_APPEND(rating, "; a rated endurance of %s TB allows %.0f steps",
                    FIGURE((double)job->endurance_bytes / TERABYTE),
                    floor((double)job->endurance_bytes / written));
    doc_fact(doc, "Wear", "%s TB written for 1,000 steps%s", FIGURE(1000 * written / TERABYTE),
             rating);
}

static void describe_memory(Document *doc, const Step *step) {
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

static void describe(Document *doc, const Result *result) {
    const TrainingJob *job = &result->inputs.training;
    const Step *step = &result->details.step;
    if (step->seconds <= 0)
        return;
    if (job->assumed_shape)
        doc_fact(doc, "Model", "assumed: a usual shape of that size; --model gives the real one");
    else if (job->model[0])
        doc_fact(doc, "Model", "%s", job->model);
    doc_fact(doc, "Step", "%s s of I/O  (95%% interval: %s to %s); reads %s, writes %s",
             FIGURE(step->seconds), FIGURE(step->low), FIGURE(step->high),
             SIZE_TEXT(step->read_bytes), SIZE_TEXT(step->written_bytes));
    describe_baselines(doc, job, step, aio_from_setting(result->setting));
    describe_streams(doc, step);
    if (step->first_extra_seconds > 0)
        doc_fact(doc, "First", "the first step makes the files, and takes about %s s more",
                 FIGURE(step->first_extra_seconds));
    else
        doc_fact(doc, "First", "no extra cost was found for the first step, which makes the files");
    if (step->checkpoint_seconds > 0)
        doc_fact(doc, "Save", "a checkpoint writes %s in about %s s",
                 SIZE_TEXT(step->checkpoint_bytes), FIGURE(step->checkpoint_seconds));
    describe_writes(doc, job, step);
    describe_memory(doc, step);
}

static const char *section_text(Setting setting, const char *indent, char buffer[PATH_MAX]) {
    path_format(buffer, "%s\"aio\": {\n", indent);
    for (AioKey key = 0; key < AIO_USE_GDS; key++)
        text_append(buffer, PATH_MAX, "%s  \"%s\": %s%s\n", indent, aio_keys[key].name,
                    AIO_VALUE_TEXT(aio_from_setting(setting), key),
                    key + 1 < AIO_USE_GDS ? "," : "");
    text_append(buffer, PATH_MAX, "%s}\n", indent);
    return buffer;
}

void deepspeed_advise(Document *doc, const Result *result) {
    if (result->workload.engine != ENGINE_LIBAIO) {
        doc_paragraph(doc, "DeepSpeed uses libaio, so this result is not for its config.");
        return;
    }
    doc_paragraph(doc, "Paste this at the top level of DeepSpeed's config:");
    doc_code(doc, section_text(result->setting, "", (char[PATH_MAX]){0}));
}

static void print(FILE *out, const Mount *mount) {
    fprintf(out, "{\n%s}\n", section_text(mount->result.setting, "  ", (char[PATH_MAX]){0}));
}

static const Format deepspeed_format = {
    .name = "deepspeed",
    .engine = ENGINE_LIBAIO,
    .needs_aio = true,
    .pattern = "^[{]\n  \"aio\": [{]\n"
               "(    \"(block_size|queue_depth|thread_count|intra_op_parallelism|single_submit|"
               "overlap_events)\": [a-z0-9]+,?\n){6}  [}]\n[}]\n$",
    .is_json = true,
    .print = print,
};

static const char *how_to_edit(const char *path, const char *text, char buffer[PATH_MAX]) {
    if (!text_matches(text, "zero_optimization|train_(micro_)?batch_size|\"aio\""))
        return NULL;
    return path_format(buffer, "to edit a DeepSpeed config, run: tunectl deepspeed merge %s",
                       QUOTED(path));
}

static const Option doctor_options[] = {
    {"ds-config", "FILE", "take the locked memory from this config, not from DeepSpeed's defaults"},
    {0},
};

const ClientOps deepspeed_client = {
    .verb = &deepspeed_verb,
    .format = &deepspeed_format,
    .extensions = {{.verb = "sweep",
                    .details = "With --ds-config it tunes for that DeepSpeed job, and DIR defaults "
                               "to its nvme_path."},
                   {.verb = "doctor", .options = {doctor_options, MODEL_OPTIONS}}},
    .read_files = read_files,
    .find_directory = find_directory,
    .adapt = adapt,
    .describe = describe,
    .advise = deepspeed_advise,
    .how_to_edit = how_to_edit,
    .examine = deepspeed_examine,
};
