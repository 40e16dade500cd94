/* A recommendation for a person. */
#include "base/files.h"
#include "client/cli/command.h"
#include "client/cli/wrap.h"
#include "client/formats/formats.h"
#include "consumers/deepspeed/client/describe.h"
#include "consumers/postgres/client/describe.h"
#include "model/export.h"
#include "render/names.h"

static void print_rate(FILE *out, const char *label, const Rate *rate, const Rate *together) {
    if (rate->bytes_per_second == 0)
        return;
    char more[256] = "";
    if (rate->after_bytes)
        TEXT_APPEND(more, ", after %s of writes", SIZE_TEXT(rate->after_bytes));
    if (rate->slowest_rank)
        TEXT_APPEND(more, "; slowest rank %s", RATE_TEXT(rate->slowest_rank));
    if (together->bytes_per_second)
        TEXT_APPEND(more, "; all directories %s", RATE_TEXT(together->bytes_per_second));
    print_labelled(out, label, "%s  (95%% interval: %s to %s)%s", RATE_TEXT(rate->bytes_per_second),
                   RATE_TEXT(rate->low), RATE_TEXT(rate->high), more);
}

static void print_gain(FILE *out, const Result *result) {
    Ratio gain = result->gain_over_default;
    const char *consumer = result->setting.knobs->consumer;
    if (setting_is_default(result->setting))
        print_labelled(out, "Gain", "none: this is %s's default setting", consumer);
    else if (gain.ratio > 0 && gain.low < gain.high)
        print_labelled(out, "Gain", "%.2fx %s's defaults  (95%% interval: %.2fx to %.2fx)%s",
                       gain.ratio, consumer, gain.low, gain.high,
                       gain.low <= 1 && gain.high >= 1 ? ", so it may be no faster" : "");
}

static void print_sustained(FILE *out, const Sustained *sustained) {
    const char *direction = direction_names[sustained->direction];
    if (sustained->cliff_bytes)
        print_labelled(out, "Cliff", "%ss fell from %s (burst) to %s (sustained) after %s",
                       direction, RATE_TEXT(sustained->burst_bytes_per_second),
                       RATE_TEXT(sustained->sustained_bytes_per_second),
                       SIZE_TEXT(sustained->cliff_bytes));
    else if (sustained->direction)
        print_labelled(out, "Cliff", "none: %ss held %s for %s", direction,
                       RATE_TEXT(sustained->sustained_bytes_per_second),
                       SIZE_TEXT(sustained->total_bytes));
}

static void print_origin(FILE *out, const Result *result, const Run *run) {
    char more[256] = "";
    if (run && run->job)
        TEXT_APPEND(more, " by job %ju", (uintmax_t)run->job);
    if (run && run->cost.trials)
        TEXT_APPEND(more, ": %u trials in %s, %s written", run->cost.trials,
                    DURATION_TEXT(run->cost.duration_usec), SIZE_TEXT(run->cost.written_bytes));
    print_labelled(out, "Run", "%ju%s, %s %s%s", (uintmax_t)result->run,
                   result->pinned ? " (pinned)" : "", source_names[result->source],
                   TIME_TEXT(result->measured_at), more);
    if (result->label[0])
        print_labelled(out, "Label", "%s", result->label);
}

static void print_lines(FILE *out, const Lines *lines) {
    FOR_EACH(line, *lines)
        print_labelled(out, line->label, "%s", line->text);
}

static void print_consumer_details(FILE *out, const Result *result) {
    Lines lines;
    step_describe(&result->training, &result->step, aio_from_setting(result->setting), &lines);
    print_lines(out, &lines);
    postgres_describe(result, &lines);
    print_lines(out, &lines);
}

void text_print_summary(FILE *out, const Result *result, const Run *run) {
    const Device *device = &result->device;
    print_labelled(out, "Device", "%s (%s, %s)", device->name, KIND_TEXT(device),
                   device->filesystem);
    print_labelled(out, "Workload", "%s", WORKLOAD_TEXT(&result->workload));
    print_labelled(out, "Setting", "%s", SETTING_TEXT(result->setting));
    /* Its scans differ so much that their mean would tell a reader nothing. */
    if (!workload_is_postgres(&result->workload))
        print_rate(out, "Read", &result->read, &result->together.read);
    print_rate(out, "Write", &result->write, &result->together.write);
    print_gain(out, result);
    print_sustained(out, &result->sustained);
    print_consumer_details(out, result);

    print_origin(out, result, run);
    FOR_EACH(reason, result->stale_reasons)
        print_labelled(out, "Stale", "%s", *reason);
    FOR_EACH(warning, result->warnings)
        print_labelled(out, "Warning", "%s: %s", warning->code, warning->message);
}

void text_print_section(FILE *out, const Result *result) {
    if (workload_is_postgres(&result->workload) && !setting_is_default(result->setting)) {
        fputs("\nAdd this to postgresql.conf:\n\n", out);
        postgresql_print_lines(out, result->setting, "  ");
    }
    if (!setting_is_aio(result->setting))
        return;
    if (result->workload.engine != ENGINE_LIBAIO) {
        fputs("\nDeepSpeed uses libaio, so this result is not for its config.\n", out);
        return;
    }
    fputs("\nPaste this at the top level of DeepSpeed's config:\n\n", out);
    deepspeed_print_section(out, aio_from_setting(result->setting), "  ");
}

static int print(FILE *out, const Mount *mount) {
    text_print_summary(out, &mount->result, NULL);
    text_print_section(out, &mount->result);
    return 0;
}

const Format text_format = {
    .name = "text",
    /* It has labelled lines, and then perhaps a sentence and the indented lines to paste. */
    .pattern = "^Device    " ANY_LINE "( " ANY_LINE ")*Workload  " ANY_LINE
               "([A-Z ][a-z ]{8} " ANY_LINE ")+"
               "(\n(Add this|Paste this|DeepSpeed uses) " ANY_LINE "(\n(  " ANY_LINE ")+)?)?$",
    .shows_warnings = true,
    .print = print,
};
