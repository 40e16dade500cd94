/* What DeepSpeed adds to tunectl. */
#include "consumers/deepspeed/client/client.h"

#include "client/formats/formats.h"
#include "consumers/deepspeed/client/job/job.h"

static int read_files(const Arguments *arguments, Subject *subject, Error *error) {
    const char *path = option_text(arguments, "ds-config");
    CLEANUP(ds_config_done) DsConfig config = {0};
    int r = path ? ds_config_read(path, &config, error) : 0;
    if (r == 0)
        r = training_refuse_gds(&config, error);
    if (r < 0)
        return r;
    must_succeed(LIST_MOVE(subject->places, config.nvme_paths));
    return training_from_config(arguments, path ? &config : NULL, path, &subject->workload.ranks,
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
static int adapt(const char *path, const Inputs *inputs, Result *found, Error *error) {
    (void)path;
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
    .verbs = {&deepspeed_verb, &record_verb},
    .formats = {&deepspeed_format},
    .extensions = {{.verb = "sweep",
                    .details = "With --for deepspeed it surveys the drive, which then answers for "
                               "any DeepSpeed job. With --ds-config it tunes for that job alone, "
                               "and DIR defaults to its nvme_path."},
                   {.verb = "doctor", .options = {doctor_options, MODEL_OPTIONS}}},
    .read_files = read_files,
    .find_directory = find_directory,
    .adapt = adapt,
    .forecast = deepspeed_forecast,
    .describe = deepspeed_describe,
    .advise = deepspeed_advise,
    .how_to_edit = how_to_edit,
    .examine = deepspeed_examine,
};
