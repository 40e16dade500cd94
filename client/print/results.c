/* A result, the runs of a job, and a plan. */
#include "client/cli/consumers.h"
#include "client/print/print.h"

static void describe_rate(Document *doc, const char *label, const Rate *rate,
                          const Rate *together) {
    if (rate->bytes_per_second == 0)
        return;
    char more[256] = "";
    if (rate->after_bytes)
        TEXT_APPEND(more, ", after %s of writes", SIZE_TEXT(rate->after_bytes));
    if (rate->slowest_rank)
        TEXT_APPEND(more, "; slowest rank %s", RATE_TEXT(rate->slowest_rank));
    if (together->bytes_per_second)
        TEXT_APPEND(more, "; all directories %s", RATE_TEXT(together->bytes_per_second));
    doc_fact(doc, label, "%s  (95%% interval: %s to %s)%s", RATE_TEXT(rate->bytes_per_second),
             RATE_TEXT(rate->low), RATE_TEXT(rate->high), more);
}

static void describe_gain(Document *doc, const Result *result) {
    Ratio gain = result->gain_over_default;
    const char *consumer = knobs_program(result->setting.knobs);
    if (setting_is_default(result->setting))
        doc_fact(doc, "Gain", "none: this is %s's default setting", consumer);
    else if (gain.ratio > 0 && gain.low < gain.high)
        doc_fact(doc, "Gain", "%.2fx %s's defaults  (95%% interval: %.2fx to %.2fx)%s", gain.ratio,
                 consumer, gain.low, gain.high,
                 gain.low <= 1 && gain.high >= 1 ? ", so it may be no faster" : "");
}

static void describe_sustained(Document *doc, const Sustained *sustained) {
    const char *direction = direction_names[sustained->direction];
    if (sustained->cliff_bytes)
        doc_fact(doc, "Cliff", "%ss fell from %s (burst) to %s (sustained) after %s", direction,
                 RATE_TEXT(sustained->burst_bytes_per_second),
                 RATE_TEXT(sustained->sustained_bytes_per_second),
                 SIZE_TEXT(sustained->cliff_bytes));
    else if (sustained->direction)
        doc_fact(doc, "Cliff", "none: %ss held %s for %s", direction,
                 RATE_TEXT(sustained->sustained_bytes_per_second),
                 SIZE_TEXT(sustained->total_bytes));
}

static void describe_origin(Document *doc, const Result *result, const Run *run) {
    char more[256] = "";
    if (run && run->job)
        TEXT_APPEND(more, " by job %ju", (uintmax_t)run->job);
    if (run && run->cost.trials)
        TEXT_APPEND(more, ": %u trials in %s, %s written", run->cost.trials,
                    DURATION_TEXT(run->cost.duration_usec), SIZE_TEXT(run->cost.written_bytes));
    doc_fact(doc, "Run", "%ju%s, %s %s%s", (uintmax_t)result->run,
             result->pinned ? " (pinned)" : "", source_names[result->source],
             TIME_TEXT(result->measured_at), more);
    if (result->label[0])
        doc_fact(doc, "Label", "%s", result->label);
}

void result_describe(Document *doc, const Result *result, const Run *run) {
    const Device *device = &result->device;
    const ClientOps *client = client_of(consumer_of(&result->workload));
    doc_fact(doc, "Device", "%s (%s, %s)", device->name, KIND_TEXT(device), device->filesystem);
    doc_fact(doc, "Workload", "%s", WORKLOAD_TEXT(&result->workload));
    doc_fact(doc, "Setting", "%s", SETTING_TEXT(result->setting));
    if (!client->describes_reads)
        describe_rate(doc, "Read", &result->read, &result->together.read);
    describe_rate(doc, "Write", &result->write, &result->together.write);
    if (!client->describes_gain)
        describe_gain(doc, result);
    describe_sustained(doc, &result->sustained);
    if (client->describe)
        client->describe(doc, result);
    FOR_EACH(note, result->details.notes)
        doc_fact(doc, PRINTABLE(note->name), "%s", note->value);
    describe_origin(doc, result, run);
    FOR_EACH(reason, result->stale_reasons)
        doc_fact(doc, "Stale", "%s", *reason);
    warnings_describe(doc, &result->warnings);
}

void result_advise(Document *doc, const Result *result) {
    const ClientOps *client = client_of(consumer_of(&result->workload));
    if (client->advise)
        client->advise(doc, result);
}

static void describe_runs(Document *doc, const RunList *runs) {
    FOR_EACH(run, *runs) {
        doc_draw(doc);
        if (run_is_study(run)) {
            study_describe(doc, &run->study);
            continue;
        }
        result_describe(doc, &run->result, run);
        if (was_busy(&run->result.warnings))
            doc_paragraph(doc,
                          "The drive was busy, so an earlier result from an idle drive, if there "
                          "is one, remains the answer. Measure again once the drive is idle.");
        /* Directories that were swept together share one setting. */
        if (run + 1 == runs->items + runs->n || run[1].job != run->job)
            result_advise(doc, &run->result);
    }
}

void print_runs(Command *command, const RunList *runs, bool as_list) {
    describe_runs(&command->doc, runs);
    AUTO_JSON json_object *array = json_object_new_array();
    bool studies = runs->n == 0 || run_is_study(runs->items);
    FOR_EACH(run, *runs) {
        if (studies)
            json_append(array, &Study_schema, &run->study);
        else
            json_append(array, &Result_schema, &run->result);
    }
    print_json_list(command, array, studies ? "studies" : "recommendations", as_list);
}

void plan_describe(Document *doc, const StringList *paths, const Plan *plan) {
    FOR_EACH(path, *paths)
        doc_fact(doc, "Directory", "%s", *path);
    if (plan->candidates) {
        doc_fact(doc, "Workload", "%s", WORKLOAD_TEXT(&plan->workload));
        doc_fact(doc, "Settings", "%u to choose from", plan->candidates);
    }
    doc_fact(doc, "Time", "at most %s", DURATION_TEXT(plan->time_usec));
    doc_fact(doc, "Space", "%s of scratch files%s", SIZE_TEXT(plan->space_bytes),
             paths->n > 1 ? " in each directory" : "");
    doc_fact(doc, "Memory", "at most %s", SIZE_TEXT(plan->memory_bytes));
    const char *more =
        PATH(", or what the device writes in %s if that is more", DURATION_TEXT(plan->write_usec));
    doc_fact(doc, "Writes", "at most %s%s", SIZE_TEXT(plan->max_write_bytes),
             plan->write_usec ? more : "");
    warnings_describe(doc, &plan->warnings);
}
