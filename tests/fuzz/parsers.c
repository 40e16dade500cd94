/* libFuzzer targets for each parser that we wrote. AIOTUNE_FUZZ names the one to run. Beside the
 * sanitizers, each holds the parser to a property. */
#include <sys/mman.h>

#include "base/files.h"
#include "client/cli/command.h"
#include "client/cli/side.h"
#include "consumers/deepspeed/client/config/config.h"
#include "consumers/deepspeed/client/job/job.h"
#include "consumers/deepspeed/client/model/model.h"
#include "consumers/deepspeed/client/record/recording.h"
#include "consumers/deepspeed/step/load.h"
#include "consumers/transfer/client/sweep_file.h"
#include "daemon/common/config.h"
#include "model/benches.h"
#include "model/export.h"

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fputs("not so: " #condition "\n", stderr), abort()))

static Error error;

/* What was accepted can be stored, and reads back the same. */
static void require_round_trip(const Schema *schema, const void *value) {
    AUTO_FREE char *text = schema_to_text(schema, value);
    AUTO_FREE void *back = calloc(1, schema->size);
    REQUIRE(schema_from_text(schema, text, REFUSE_UNKNOWN, back, &error) == 0);
    AUTO_FREE char *again = schema_to_text(schema, back);
    REQUIRE(streq(text, again));
    schema_clear(schema, back);
}

static void requests(const char *text, size_t size) {
    static const Schema *const schemas[] = {
        &Query_schema,       &SweepRequest_schema,  &BenchRequest_schema,  &CheckRequest_schema,
        &StudyQuery_schema,  &HistoryQuery_schema,  &ImportRequest_schema, &AutotuneRequest_schema,
        &HoldRequest_schema, &ReleaseRequest_schema};
    AUTO_JSON json_object *message = NULL;
    Envelope call;
    if (json_parse(text, size, JSON_DEFAULT_DEPTH, &message, &error) < 0 ||
        varlink_read_call(message, &call) < 0)
        return;
    for (size_t i = 0; i < LENGTH(schemas); i++) {
        AUTO_FREE void *in = calloc(1, schemas[i]->size);
        if (schema_decode(schemas[i], call.parameters, REFUSE_UNKNOWN, in, &error) < 0)
            continue;
        require_round_trip(schemas[i], in);
        if (schemas[i] == &SweepRequest_schema)
            sweep_request_workload(in, &(Workload){0}, &error);
        if (schemas[i] == &BenchRequest_schema)
            bench_request_workload(in, &(Workload){0}, &error);
        schema_clear(schemas[i], in);
    }
}

static void sizes(const char *text, size_t size) {
    (void)size;
    uint64_t value = 0;
    if (parse_size(text, &value) == 0)
        REQUIRE(value <= INT64_MAX && SIZE_TEXT(value)[0]);
    if (parse_duration(text, &value) == 0)
        REQUIRE(value <= INT64_MAX && DURATION_TEXT(value)[0]);
    if (parse_count(text, &value) == 0)
        REQUIRE(value == strtoull(text, NULL, 10));
    Side side = {ENGINE_LIBAIO, knobs_defaults(&aio_knobs)};
    if (side_parse(text, &side, &error) == 0)
        require_round_trip(&Side_schema, &side);
}

static void sweep_files(const char *text, size_t size) {
    (void)size;
    CLEANUP(sweep_file_clear) SweepFile file = {0};
    if (sweep_file_parse(text, &file, &error) < 0)
        return;
    REQUIRE(grid_size(&file.grid) > 0);
    require_round_trip(&Grid_schema, &file.grid);
}

static bool is_strict_json(const char *text) {
    AUTO_JSON json_object *object = NULL;
    return json_parse(text, strlen(text), 64, &object, &error) == 0;
}

static void deepspeed(const char *text, size_t size) {
    (void)size;
    const Aio setting = {
        .block_size = 512 * KIB, .queue_depth = 16, .threads = 2, .single_submit = true};
    CLEANUP(ds_config_done) DsConfig before = {0};
    CLEANUP(ds_config_done) DsConfig after = {0};
    AUTO_FREE char *merged = NULL;
    AUTO_FREE char *again = NULL;
    if (ds_config_parse(text, &before, &error) < 0)
        return;
    Findings findings = ds_config_check(&before, "");
    Findings_clear(&findings);
    if (ds_config_merge(text, setting, &merged, &error) < 0)
        return;
    REQUIRE(ds_config_merge(merged, setting, &again, &error) == 0 && streq(merged, again));
    REQUIRE(ds_config_parse(merged, &after, &error) == 0);
    REQUIRE(!ds_config_next_misplaced(&after, NULL));
    REQUIRE(aio_equal(ds_config_setting(&after), setting));
    REQUIRE(!is_strict_json(text) || is_strict_json(merged));
}

/* A job that the client accepts passes the daemon's checks, and its step can be derived. */
static void require_sound_job(const Model *model, TrainingJob *job) {
    if (model_describe(model, (ModelUse){true, true, true}, &job->tensors, &error) < 0)
        return;
    REQUIRE(training_check(job, &error) == 0);
    REQUIRE(training_parameters(job) == model->elements);
    require_round_trip(&TrainingJob_schema, job);
    StepLoad load;
    step_load(job, 1, AIO_DEFAULTS, &load);
    REQUIRE(step_load_bytes(&load, DIRECTION_READ) >= step_load_bytes(&load, DIRECTION_WRITE));
}

/* The text is tried as a safetensors header, and then as a config.json. */
static void models(const char *text, size_t size) {
    CLEANUP(model_done) Model model = {0};
    AUTO_JSON json_object *config = NULL;
    int r = -EBADMSG;
    if (safetensors_parse(text, size, &model, &error) == 0) {
        r = checkpoint_load(&model, NULL, &error);
    } else if (json_parse(text, size, JSON_DEFAULT_DEPTH, &config, &error) == 0) {
        model_done(&model);
        r = decoder_from_config(config, &model, &error);
    }
    SCOPED(TrainingJob)
    job = {.nodes = 1, .sub_group_size = GIB, .optimizer = {.state_files = 3, .element_bytes = 4}};
    if (r == 0)
        require_sound_job(&model, &job);
}

static void offloads(const char *text, size_t size) {
    (void)size;
    CLEANUP(ds_config_done) DsConfig config = {0};
    CLEANUP(model_done) Model model = {0};
    CLEANUP(string_list_clear) StringList assumptions = {0};
    SCOPED(TrainingJob) job = {.nodes = 1};
    REQUIRE(decoder_from_count(100000000, &model, &error) == 0);
    JobContext context = {.hidden_size = model.hidden_size, .world_size = 1};
    if (ds_config_parse(text, &config, &error) == 0 &&
        offload_read(&config, context, &job, &assumptions, &error) == 0)
        require_sound_job(&model, &job);
}

static void recordings(const char *text, size_t size) {
    (void)size;
    SCOPED(TrainingJob) job = {.nodes = 1};
    uint32_t ranks = 0;
    if (recording_parse(text, &job.recorded, &ranks, &error) < 0)
        return;
    require_round_trip(&TrainingJob_schema, &job);
    REQUIRE(training_check_swaps(&job, ranks, &error) == 0 ||
            job.recorded.files.items[0].content == CONTENT_GRADIENTS);
}

static void exports(const char *text, size_t size) {
    (void)size;
    SCOPED(Export) export = {0};
    if (export_parse(text, &export, &error) == 0)
        require_round_trip(&Export_schema, &export);
}

static void configuration(const char *text, size_t size) {
    AUTO_CLOSE int fd = memfd_create("config", MFD_CLOEXEC);
    CLEANUP(config_clear) Config config = {0};
    REQUIRE(write_all(fd, text, size) == 0);
    if (config_load(PATH("/proc/self/fd/%d", fd), true, &config, &error) == 0)
        FOR_EACH(mount, config.mounts)
            REQUIRE(mount->path[0] == '/' && !strchr(mount->name, '/'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const struct {
        const char *name;
        void (*run)(const char *text, size_t size);
    } targets[] = {
        {"requests", requests},   {"sizes", sizes},       {"sweep_files", sweep_files},
        {"deepspeed", deepspeed}, {"exports", exports},   {"configuration", configuration},
        {"models", models},       {"offloads", offloads}, {"recordings", recordings}};
    const char *name = getenv("AIOTUNE_FUZZ");
    size_t i = 0;
    while (i < LENGTH(targets) && !(name && streq(targets[i].name, name)))
        i++;
    REQUIRE(i < LENGTH(targets));
    AUTO_FREE char *text = calloc(1, size + 1);
    targets[i].run(memcpy(text, data, size), size);
    return 0;
}
