/* What a tuned command's job and result must look like, and when a result holds. */
#include "consumers/command/consumer.h"

#include "base/files.h"
#include "model/drive_knobs.h"
#include "model/stale.h"

#define CHECK_WRITE_BYTES (16 * GIB)

static const KnobSet no_knobs = {.name = COMMAND_CONSUMER};

static const KnobSet *knobs_of(const Inputs *inputs) {
    return inputs->command.present.knobs;
}

/* Fewer changes come before lower values, so that a knob that does nothing stays as it is. */
static int compare(Setting a, Setting b) {
    int order = COMPARE(setting_count_changes(a), setting_count_changes(b));
    for (size_t k = 0; order == 0 && k < a.knobs->n; k++)
        order = COMPARE(a.values[k], b.values[k]);
    return order;
}

static bool identify(const Inputs *inputs, WorkloadJob *ret) {
    if (!knobs_of(inputs))
        return false;
    *ret = command_name_job(inputs->command.name);
    return true;
}

static int check_inputs(const Workload *workload, const Inputs *inputs, Error *error) {
    const KnobSet *knobs = knobs_of(inputs);
    if (!streq(workload->consumer, COMMAND_CONSUMER)) {
        if (knobs || job_find_owner(&workload->job, &(uint32_t){0}))
            return fail(error, EINVAL, "only the profile command takes a command's job");
        return 0;
    }
    if (!knobs)
        return fail(error, EINVAL, "a command is measured by tunectl tune, which runs it");
    if (!knobs->is_declared || !setting_is_default(inputs->command.present))
        return fail(error, EINVAL,
                    "a command's knobs must be declared, with the present value first");
    return command_check_name(inputs->command.name, error);
}

static const char *find_fault(const Result *result) {
    const CommandResult *found = &result->details.command_result;
    if (!streq(result->workload.consumer, COMMAND_CONSUMER))
        return found->score != 0 ? "command_result" : NULL;
    if (result->setting.knobs != knobs_of(&result->inputs))
        return "setting";
    if (!job_find_owner(&result->workload.job, &(uint32_t){0}))
        return "workload.job";
    if (!gain_is_sane(result->gain_over_default))
        return "gain_over_default";
    bool is_sane = found->score > 0 && found->low <= found->score && found->score <= found->high;
    return is_sane ? NULL : "command_result";
}

/* To apply the advice must not make it stale, so this leaves out the settings that were tuned. */
static const char *untuned_queue(const char *queue, Setting setting, char buffer[PATH_MAX]) {
    bool tunes_scheduler = drive_knob_value(setting, DRIVE_SCHEDULER);
    bool tunes_requests = tunes_scheduler || drive_knob_value(setting, DRIVE_NR_REQUESTS);
    char words[sizeof((Device *)0)->queue];
    char *rest = NULL;
    TEXT_SET(words, queue);
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        bool is_tuned = (tunes_scheduler && starts_with(word, "scheduler=")) ||
                        (tunes_requests && starts_with(word, "nr_requests="));
        if (!is_tuned)
            text_append(buffer, PATH_MAX, "%s%s", buffer[0] ? " " : "", word);
    }
    return buffer;
}

static int note_changes(Result *result, const Present *present) {
    Setting setting = result->setting;
    int r = stale_note_change(&result->stale_reasons, "the queue settings",
                              untuned_queue(result->device.queue, setting, (char[PATH_MAX]){0}),
                              untuned_queue(present->device->queue, setting, (char[PATH_MAX]){0}));
    if (r < 0 || drive_knob_value(setting, DRIVE_READ_AHEAD))
        return r;
    char now[QUEUE_VALUE_SIZE];
    drive_knob_read(present->device, DRIVE_READ_AHEAD, now);
    return stale_note_change(&result->stale_reasons, "read_ahead_kb",
                             result->details.command_result.read_ahead_kb, now);
}

const Consumer command_consumer = {
    .name = COMMAND_CONSUMER,
    .program = "the command",
    .knobs = &no_knobs,
    .knobs_of = knobs_of,
    .runs_in_client = true,
    .compare = compare,
    .job_noun = "tuned command",
    .job_options = "--name, and its --user if it is another's",
    .options = command_options,
    .read_options = command_read_options,
    .identify = identify,
    .check_inputs = check_inputs,
    /* A check ends far sooner, once its first run has shown how long one takes. */
    .check_usec = HOUR,
    .check_write_bytes = CHECK_WRITE_BYTES,
    .find_fault = find_fault,
    .note_changes = note_changes,
    .judges_queue = true,
};
