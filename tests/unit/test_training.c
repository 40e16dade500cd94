/* A job's description, the step derived from it, and the arithmetic that predicts its time. */
#include "base/text.h"
#include "consumers/deepspeed/client/job/job.h"
#include "consumers/deepspeed/client/model/model.h"
#include "consumers/deepspeed/step/forecast.h"
#include "consumers/deepspeed/step/needs.h"
#include "consumers/deepspeed/sustained.h"
#include "tests/unit/unit.h"

enum { TRACE_BYTES = 16384 };

static Error error;

static char *read_trace_file(const char *name) {
    char *text = NULL;
    const char *tests = dirname(dirname((char *)PATH("%s", __FILE__)));
    /* A compiler cache may have made that path relative to the build folder. */
    char program[PATH_MAX];
    check(realpath("/proc/self/exe", program), "the test's own path");
    const char *base = tests[0] == '/' ? "" : dirname(program);
    assert_ok(file_read(PATH("%s/%s/traces/%s", base, tests, name), MIB, &text, NULL));
    return text;
}

static json_object *parse(const char *text) {
    json_object *object = NULL;
    check(json_parse(text, strlen(text), JSON_DEFAULT_DEPTH, &object, &error) == 0, "%s",
          error.message);
    return object;
}

static Model recorded_model(void) {
    AUTO_FREE char *text = read_trace_file("tensors.json");
    AUTO_JSON json_object *shapes = parse(text);
    Model model = {.hidden_size = 1024};
    json_object_object_foreach(shapes, name, shape) {
        uint64_t elements = 1;
        for (size_t i = 0; i < json_object_array_length(shape); i++)
            elements *= json_object_get_uint64(json_object_array_get_idx(shape, i));
        check(model_add(&model, (NamedTensor){name, elements}, &error) == 0, "%s", name);
    }
    return model;
}

static TrainingJob job_of(const char *config_text, const Model *model, uint32_t ranks) {
    CLEANUP(ds_config_done) DsConfig config = {0};
    CLEANUP(string_list_clear) StringList assumptions = {0};
    TrainingJob job = {.nodes = 1};
    JobContext context = {.hidden_size = model->hidden_size, .world_size = ranks};
    assert_ok(ds_config_parse(config_text, &config, &error));
    assert_ok(offload_read(&config, context, &job, &assumptions, &error));
    assert_ok(model_describe(model, (ModelUse){0}, &job.tensors, &error));
    assert_ok(training_check(&job, &error));
    return job;
}

static TrainingJob recorded_job(const char *name, uint32_t ranks) {
    CLEANUP(model_done) Model model = recorded_model();
    AUTO_FREE char *config = read_trace_file(PATH("%s.config.json", name));
    return job_of(config, &model, ranks);
}

static Aio aio_of(uint64_t block_size, uint32_t threads) {
    return (Aio){.block_size = (uint32_t)block_size, .queue_depth = 8, .threads = threads};
}

/* A trace whose handles and files are numbered as they first appear, so that two can be compared.
 */
typedef struct Trace {
    char text[TRACE_BYTES];
    StringList handles, files;
} Trace;

static void trace_done(Trace *trace) {
    string_list_clear(&trace->handles);
    string_list_clear(&trace->files);
}

static size_t number_of(StringList *names, const char *name) {
    FOR_EACH(known, *names)
        if (streq(*known, name))
            return (size_t)(known - names->items);
    assert_ok(string_list_add(names, name));
    return names->n - 1;
}

static void trace_add(Trace *trace, char *line) {
    const char *handle = strsep(&line, " ");
    const char *verb = strsep(&line, " ");
    const char *file = strsep(&line, " ");
    TEXT_APPEND(trace->text, "%zu %s", number_of(&trace->handles, handle), verb);
    if (file)
        TEXT_APPEND(trace->text, " %.*s%zu %s", (int)strcspn(file, "0123456789"), file,
                    number_of(&trace->files, file), line);
    TEXT_APPEND(trace->text, "\n");
}

static void trace_add_call(const SwapCall *call, void *trace) {
    static const char *const contents[] = {[CONTENT_STATE] = "state", "grad", "param"};
    char line[128] = "";
    if (call->direction)
        TEXT_APPEND(line, "%d %s %s%u %ju %ju", call->handle, direction_names[call->direction],
                    contents[call->content], call->file, (uintmax_t)call->bytes,
                    (uintmax_t)call->buffer_offset % 4096);
    else
        TEXT_APPEND(line, "%d wait", call->handle);
    check(call->times <= 1, "%s", line);
    trace_add(trace, line);
}

static void assert_derives(const char *name, uint32_t ranks) {
    CLEANUP(trace_done) Trace recorded = {0};
    CLEANUP(trace_done) Trace derived = {0};
    AUTO_FREE char *text = read_trace_file(PATH("%s.trace", name));
    for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n"))
        trace_add(&recorded, line);
    SCOPED(TrainingJob) job = recorded_job(name, ranks);
    step_visit_calls(&job, ranks, AIO_DEFAULTS, trace_add_call, &derived);
    assert_true(recorded.files.n > 30);
    assert_string_equal(derived.text, recorded.text);
}

TEST(the_derived_steps_are_the_recorded_ones) {
    assert_derives("optimizer", 1);
    assert_derives("pipelined", 1);
    assert_derives("two-ranks", 2);
}

TEST(threads_break_a_job_on_4k_sectors) {
    SCOPED(TrainingJob) job = recorded_job("optimizer", 1);
    assert_false(step_is_refused(&job, 1, aio_of(MIB, 1), 4096));
    assert_true(step_is_refused(&job, 1, aio_of(MIB, 2), 4096));
    assert_true(step_is_refused(&job, 1, aio_of(MIB, 4), 4096));
    assert_false(step_is_refused(&job, 1, aio_of(MIB, 4), 512));
    /* With two ranks, the last sub-group's files are 9,410.5 sectors long. */
    assert_true(step_is_refused(&job, 2, aio_of(MIB, 1), 4096));
}

TEST(memory_is_counted_for_one_rank) {
    SCOPED(TrainingJob) job = recorded_job("optimizer", 1);
    assert_int_equal(training_locked_bytes(&job, 1), 4 * 84418560);
    assert_int_equal(training_buffers_needed(&job, 1), 4);
    assert_int_equal(training_unswapped_bytes(&job, 1, aio_of(MIB, 1)), 0);
    /* The trace has eight gradients of 1 MiB, and eight of 4 MiB. */
    assert_int_equal(training_unswapped_bytes(&job, 1, aio_of(8 * MIB, 1)), 40 * MIB);
    SCOPED(TrainingJob) pipelined = recorded_job("pipelined", 1);
    assert_int_equal(training_buffers_needed(&pipelined, 1), 12);
}

TEST(parameters_are_read_again_when_their_reuse_is_far) {
    SCOPED(TrainingJob) job = recorded_job("two-ranks", 2);
    StepLoad load;
    step_load(&job, 2, AIO_DEFAULTS, &load);
    double once = load.bytes[CONTENT_PARAMETERS][DIRECTION_WRITE];

    /* Only the head, which is the last tensor, is used again at once. */
    job.parameters.max_reuse_distance = 1;
    job.parameters.micro_batches = 3;
    step_load(&job, 2, AIO_DEFAULTS, &load);
    assert_int_equal(load.bytes[CONTENT_PARAMETERS][DIRECTION_READ], 3 * (2 * once - 8192000));
    assert_int_equal(load.bytes[CONTENT_PARAMETERS][DIRECTION_WRITE], once);
}

TEST(auto_is_resolved_as_hugging_face_does) {
    CLEANUP(model_done) Model model = recorded_model();
    SCOPED(TrainingJob) job =
        job_of("bf16: {enabled: 'auto'}, train_batch_size: 24, train_micro_batch_size_per_gpu: 4,"
               "zero_optimization: {stage: 3,"
               "offload_param: {device: 'nvme'}, stage3_prefetch_bucket_size: 'auto',"
               "stage3_param_persistence_threshold: 'auto', sub_group_size: 'auto'}",
               &model, 2);
    assert_int_equal(job.parameters.prefetch_bucket_size, 943718);
    assert_int_equal(job.parameters.persistence_threshold, 10240);
    assert_int_equal(job.parameters.element_bytes, 2);
    assert_int_equal(job.parameters.micro_batches, 3);
    assert_int_equal(job.sub_group_size, 1000000000);
    assert_int_equal(training_check_swaps(&job, 2, &error), -EINVAL);
    assert_contains(error.message, "max_in_cpu");
}

TEST(the_digest_follows_the_io_alone) {
    SCOPED(TrainingJob) job = recorded_job("optimizer", 1);
    const char *digest = TRAINING_DIGEST(&job);
    job.present = aio_of(128 * KIB, 4);
    job.endurance_bytes = job.max_block_size = 8 * MIB;
    TEXT_SET(job.model, "renamed");
    assert_string_equal(TRAINING_DIGEST(&job), digest);
    job.tensors.items[0].runs.items[0].elements++;
    assert_string_not_equal(TRAINING_DIGEST(&job), digest);
}

/* The counts are those that the models are published with. */
TEST(a_config_gives_the_models_parameters) {
    static const struct {
        uint64_t parameters;
        const char *type, *keys;
    } models[] = {
        {68976648192, "llama",
         "'hidden_size':8192,'intermediate_size':28672,'num_hidden_layers':80,"
         "'num_attention_heads':64,'num_key_value_heads':8,'vocab_size':32000"},
        {46702792704, "mixtral",
         "'hidden_size':4096,'intermediate_size':14336,'num_hidden_layers':32,'vocab_size':32000,"
         "'num_attention_heads':32,'num_key_value_heads':8,'num_local_experts':8"},
        {7615616512, "qwen2",
         "'hidden_size':3584,'intermediate_size':18944,'num_hidden_layers':28,"
         "'num_attention_heads':28,'num_key_value_heads':4,'vocab_size':152064"},
        {30532122624, "qwen3_moe",
         "'hidden_size':2048,'intermediate_size':6144,'num_hidden_layers':48,'vocab_size':151936,"
         "'num_attention_heads':32,'num_key_value_heads':4,'head_dim':128,'num_experts':128,"
         "'moe_intermediate_size':768"},
        {9241705984, "gemma2",
         "'hidden_size':3584,'intermediate_size':14336,'num_hidden_layers':42,"
         "'num_attention_heads':16,'num_key_value_heads':8,'vocab_size':256000"},
        {3821079552, "phi3",
         "'hidden_size':3072,'intermediate_size':8192,'num_hidden_layers':32,"
         "'num_attention_heads':32,'vocab_size':32064"},
        {124439808, "gpt2",
         "'n_embd':768,'n_layer':12,'n_head':12,'n_inner':null,'n_positions':1024,"
         "'vocab_size':50257"},
        {6857302016, "gpt_neox",
         "'hidden_size':4096,'intermediate_size':16384,'num_hidden_layers':32,"
         "'num_attention_heads':32,'vocab_size':50432"},
        {125239296, "opt",
         "'hidden_size':768,'ffn_dim':3072,'num_hidden_layers':12,'num_attention_heads':12,"
         "'max_position_embeddings':2048,'vocab_size':50272"},
        {331196416, "opt",
         "'hidden_size':1024,'ffn_dim':4096,'num_hidden_layers':24,'num_attention_heads':16,"
         "'max_position_embeddings':2048,'vocab_size':50272,'word_embed_proj_dim':512,"
         "'do_layer_norm_before':false"},
        {559214592, "bloom", "'n_embed':1024,'n_layer':24,'n_head':16,'vocab_size':250880"},
        {6921720704, "falcon",
         "'hidden_size':4544,'num_hidden_layers':32,'num_attention_heads':71,'vocab_size':65024"},
    };
    for (size_t i = 0; i < LENGTH(models); i++) {
        char *text = (char *)PATH("{'model_type':'%s',%s}", models[i].type, models[i].keys);
        for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\''))
            *quote = '"';
        AUTO_JSON json_object *config = parse(text);
        CLEANUP(model_done) Model model = {0};
        SCOPED(TrainingJob) job = {.nodes = 1};
        assert_ok(decoder_from_config(config, &model, &error));
        assert_ok(model_describe(&model, (ModelUse){0}, &job.tensors, &error));
        check(training_parameters(&job) == models[i].parameters, "%s has %ju", models[i].type,
              (uintmax_t)training_parameters(&job));
        size_t runs = 0;
        FOR_EACH(block, job.tensors)
            runs += block->runs.n;
        check(runs <= 32, "%s has %zu runs, so its layers were not folded", models[i].type, runs);
    }
}

TEST(an_assumed_shape_has_about_the_parameters_asked_for) {
    static const double counts[] = {125e6, 1e9, 7e9, 13e9, 70e9, 405e9, 5e12};
    for (size_t i = 0; i < LENGTH(counts); i++) {
        CLEANUP(model_done) Model model = {0};
        assert_ok(decoder_from_count((uint64_t)counts[i], &model, &error));
        assert_near(model.elements, counts[i], 0.05);
    }
}

/* A device on which a file takes `latency` and then moves at 500 MB/s. */
static SizeCurve curve_on(const StepLoad *load, Direction direction, double latency) {
    SizeCurve curve = size_curve_plan(load, direction, 1, 16 * MIB, MAX_SAMPLE_SIZES);
    curve.seconds_per_byte = 1 / 500e6;
    for (FileTime *point = curve.points; point < curve.points + curve.n; point++) {
        assert_true(point->file_bytes <= 16 * MIB);
        point->seconds = latency + (double)point->file_bytes * curve.seconds_per_byte;
    }
    return curve;
}

/* Reads and writes do not slow each other. */
static StepCurves curves_on(const StepLoad *load, double latency) {
    StepCurves curves = {0};
    FOR_EACH_DIRECTION(direction) {
        curves.alone[direction] = curve_on(load, direction, latency);
        curves.paired[direction] = curves.alone[direction];
    }
    return curves;
}

/* traces/optimizer has 78 transfers, and 3 sub-groups of 81, 84 and 77 MB. */
#define STATE_BYTES (3 * (81272832.0 + 84418560 + 77090816))
#define GRADIENT_BYTES 242745344.0
#define SERIAL_SECONDS (2 * (STATE_BYTES + GRADIENT_BYTES) / 500e6)

TEST(short_samples_predict_the_whole_step) {
    SCOPED(TrainingJob) job = recorded_job("optimizer", 1);
    StepLoad load;
    step_load(&job, 1, AIO_DEFAULTS, &load);
    StepCurves curves = curves_on(&load, 0.03);
    assert_near(forecast_step(&load, &curves).seconds, SERIAL_SECONDS + 78 * 0.03, 1e-9);
}

TEST(only_a_read_of_parameters_is_waited_for_by_itself) {
    StepLoad load = {0};
    FOR_EACH_CONTENT(content)
    FOR_EACH_DIRECTION(d)
        load.classes[content][d][0] = (SizeClass){.transfers = 10, .bytes = 10 * MIB};
    StepCurves curves = {0};
    FOR_EACH_DIRECTION(d)
        curves.alone[d] =
            (SizeCurve){.points = {{.file_bytes = MIB, .seconds = 1, .lone_seconds = 3}}, .n = 1};
    Forecast forecast = forecast_step(&load, &curves);
    assert_near(forecast.parts[CONTENT_PARAMETERS][DIRECTION_READ], 30, 1e-9);
    assert_near(forecast.seconds, 30 + 5 * 10, 1e-9);
}

TEST(pipelining_is_suggested_where_reads_and_writes_overlap) {
    SCOPED(TrainingJob) job = recorded_job("optimizer", 1);
    StepLoad load;
    step_load(&job, 1, AIO_DEFAULTS, &load);
    StepCurves curves = curves_on(&load, 0);
    SCOPED(Step) step = {.seconds = SERIAL_SECONDS,
                         .written_bytes = (uint64_t)(STATE_BYTES + GRADIENT_BYTES),
                         .locked_bytes = training_locked_bytes(&job, 1)};
    step_add_variants(&job, 1, AIO_DEFAULTS, 512, &curves, &step);
    assert_int_equal(step.variants.n, 1);
    const StepVariant *variant = step.variants.items;
    assert_string_equal(variant->options, "pipeline_read and pipeline_write true, buffer_count 12");
    assert_near(variant->seconds, SERIAL_SECONDS - 3 * (81272832.0 + 77090816) / 500e6, 1e-9);
    assert_int_equal(variant->locked_bytes, 3 * step.locked_bytes);

    /* Where the two share one link, each takes twice as long, and nothing is gained. */
    FOR_EACH_DIRECTION(direction)
        curves.paired[direction] =
            (SizeCurve){.points = {{.file_bytes = 1}}, .n = 1, .seconds_per_byte = 2 / 500e6};
    step.variants.n = 0;
    step_add_variants(&job, 1, AIO_DEFAULTS, 512, &curves, &step);
    assert_int_equal(step.variants.n, 0);
}

TEST(a_sustained_rate_slows_the_writes_and_the_gain) {
    StepStream stream = {.written_bytes = 100 * GIB, .read_seconds = 50, .write_seconds = 100};
    Step step = {.written_bytes = 100 * GIB,
                 .seconds = 150,
                 .low = 140,
                 .high = 160,
                 .streams = {.items = &stream, .n = 1},
                 .write_bursts = 2,
                 .defaults = {.written_bytes = 100 * GIB, .seconds = 300, .write_seconds = 200}};
    Ratio gain = {.ratio = 2, .low = 1.9, .high = 2.1};
    Sustained sustained = {
        .direction = DIRECTION_WRITE, .sustained_bytes_per_second = GIB / 4, .cliff_bytes = GIB};
    for (int uses = 0; uses < 2; uses++) {
        step_use_sustained(&step, &gain, &sustained);
        /* The cache takes 1 GiB of each burst, and the other 98 wait for the drive. */
        assert_near(step.seconds, 50 + 98 * 4, 1e-9);
        assert_near(stream.write_seconds, 98 * 4, 1e-9);
        assert_near(gain.ratio, (100.0 + 98 * 4) / (50 + 98 * 4), 1e-9);
        assert_true(step.low < step.seconds && step.seconds < step.high);
    }
}

TEST(a_rate_with_no_cliff_counts_only_if_it_is_far_lower) {
    StepStream stream = {.written_bytes = 100 * GIB, .read_seconds = 50, .write_seconds = 100};
    Step step = {.written_bytes = 100 * GIB, .seconds = 150, .streams = {.items = &stream, .n = 1}};
    Sustained sustained = {.direction = DIRECTION_WRITE, .sustained_bytes_per_second = 3 * GIB / 4};
    step_use_sustained(&step, &(Ratio){0}, &sustained);
    assert_near(step.seconds, 150, 1e-9);

    step.sustained_bytes_per_second = 0;
    sustained.sustained_bytes_per_second = GIB / 4;
    step_use_sustained(&step, &(Ratio){0}, &sustained);
    assert_near(step.seconds, 50 + 400, 1e-9);
}

static Result result_with(Step step) {
    return (Result){.workload.ranks = 1, .details.step = step};
}

TEST(a_step_that_writes_more_than_was_measured_has_no_upper_bound) {
    StepStream stream = {.written_bytes = 100 * GIB, .read_seconds = 50, .write_seconds = 100};
    Result result = result_with((Step){.written_bytes = 100 * GIB,
                                       .seconds = 150,
                                       .low = 125,
                                       .high = 180,
                                       .streams = {.items = &stream, .n = 1}});
    step_complete(&result, &(Sustained){0});
    assert_true(result.details.step.high == 0);
    step_complete(&result, &(Sustained){.direction = DIRECTION_WRITE,
                                        .sustained_bytes_per_second = GIB,
                                        .total_bytes = 101 * GIB});
    assert_near(result.details.step.high, 180, 1e-9);
}

TEST(the_first_step_is_paid_for_by_the_later_ones) {
    Result result = result_with((Step){.seconds = 5,
                                       .low = 5,
                                       .high = 5,
                                       .first_extra_seconds = 78,
                                       .measured_write_bytes = GIB,
                                       .present = {.seconds = 14.5, .first_extra_seconds = 26.5}});
    result.inputs.training.recorded = (RecordedStep){.seconds = 20, .io_seconds = 16};
    step_complete(&result, &(Sustained){0});
    /* 51.5 s more at first, and 9.5 s less in each step. */
    assert_int_equal(result.details.step.payback_steps, 6);
    assert_near(result.details.step.whole_seconds, 20 - 9.5, 1e-9);
}

RUN_TESTS(T(a_step_that_writes_more_than_was_measured_has_no_upper_bound),
          T(the_first_step_is_paid_for_by_the_later_ones),
          T(a_rate_with_no_cliff_counts_only_if_it_is_far_lower),
          T(the_derived_steps_are_the_recorded_ones), T(threads_break_a_job_on_4k_sectors),
          T(memory_is_counted_for_one_rank), T(parameters_are_read_again_when_their_reuse_is_far),
          T(auto_is_resolved_as_hugging_face_does), T(the_digest_follows_the_io_alone),
          T(a_config_gives_the_models_parameters),
          T(an_assumed_shape_has_about_the_parameters_asked_for),
          T(short_samples_predict_the_whole_step),
          T(only_a_read_of_parameters_is_waited_for_by_itself),
          T(pipelining_is_suggested_where_reads_and_writes_overlap),
          T(a_sustained_rate_slows_the_writes_and_the_gain))
