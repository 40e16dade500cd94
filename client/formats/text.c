/* A recommendation for a person. */
#include "base/files.h"
#include "client/cli/command.h"
#include "client/formats/formats.h"
#include "proto/export.h"
#include "render/names.h"
#include "render/postgres.h"
#include "render/step.h"

static void print_rate(FILE *out, const char *label, const Rate *rate, const Rate *together) {
    if (rate->bytes_per_second == 0)
        return;
    fprintf(out, "%-10s%s  (95%% interval: %s to %s)", label, RATE_TEXT(rate->bytes_per_second),
            RATE_TEXT(rate->low), RATE_TEXT(rate->high));
    if (rate->after_bytes)
        fprintf(out, ", after %s of writes", SIZE_TEXT(rate->after_bytes));
    if (rate->slowest_rank)
        fprintf(out, "; slowest rank %s", RATE_TEXT(rate->slowest_rank));
    if (together->bytes_per_second)
        fprintf(out, "; all directories %s", RATE_TEXT(together->bytes_per_second));
    fputc('\n', out);
}

static void print_gain(FILE *out, const Recommendation *recommendation) {
    Ratio gain = recommendation->gain_over_default;
    const char *consumer = recommendation->setting.knobs->consumer;
    if (setting_is_default(recommendation->setting))
        fprintf(out, "Gain      none: this is %s's default setting\n", consumer);
    else if (gain.ratio > 0)
        fprintf(out, "Gain      %.2fx %s's defaults  (95%% interval: %.2fx to %.2fx)%s\n",
                gain.ratio, consumer, gain.low, gain.high,
                gain.low <= 1 && gain.high >= 1 ? ", so it may be no faster" : "");
}

static void print_sustained(FILE *out, const Sustained *sustained) {
    if (sustained->cliff_bytes)
        fprintf(out, "Cliff     %ss fell from %s (burst) to %s (sustained) after %s\n",
                direction_names[sustained->direction], RATE_TEXT(sustained->burst_bytes_per_second),
                RATE_TEXT(sustained->sustained_bytes_per_second),
                SIZE_TEXT(sustained->cliff_bytes));
    else if (sustained->direction)
        fprintf(out, "Cliff     none: %ss held %s for %s\n", direction_names[sustained->direction],
                RATE_TEXT(sustained->sustained_bytes_per_second),
                SIZE_TEXT(sustained->total_bytes));
}

static void print_lines(FILE *out, const Lines *lines) {
    FOR_EACH(line, *lines)
        fprintf(out, "%-10s%s\n", line->label, PRINTABLE(line->text));
}

static void print_consumer_details(FILE *out, const Recommendation *recommendation) {
    Lines lines;
    step_describe(&recommendation->training, &recommendation->step,
                  aio_from_setting(recommendation->setting), &lines);
    print_lines(out, &lines);
    postgres_describe(recommendation, &lines);
    print_lines(out, &lines);
}

void text_print_summary(FILE *out, const Recommendation *recommendation, const Cost *cost) {
    const Device *device = &recommendation->device;
    fprintf(out, "Device    %s\n",
            PRINTABLE(PATH("%s (%s, %s)", device->name, KIND_TEXT(device), device->filesystem)));
    fprintf(out, "Workload  %s\n", WORKLOAD_TEXT(&recommendation->workload));
    fprintf(out, "Setting   %s\n", SETTING_TEXT(recommendation->setting));
    /* Its scans differ so much that their mean would tell a reader nothing. */
    if (!workload_is_postgres(&recommendation->workload))
        print_rate(out, "Read", &recommendation->read, &recommendation->together.read);
    print_rate(out, "Write", &recommendation->write, &recommendation->together.write);
    print_gain(out, recommendation);
    print_sustained(out, &recommendation->sustained);
    print_consumer_details(out, recommendation);

    fprintf(out, "Run       %ju, %s %s", (uintmax_t)recommendation->run,
            source_names[recommendation->source], TIME_TEXT(recommendation->measured_at));
    if (cost && cost->trials)
        fprintf(out, ": %u trials in %s, %s written", cost->trials,
                DURATION_TEXT(cost->duration_usec), SIZE_TEXT(cost->written_bytes));
    fputc('\n', out);
    FOR_EACH(reason, recommendation->stale_reasons)
        fprintf(out, "Stale     %s\n", PRINTABLE(*reason));
    FOR_EACH(warning, recommendation->warnings)
        fprintf(out, "Warning   %s: %s\n", PRINTABLE(warning->code), PRINTABLE(warning->message));
}

void text_print_section(FILE *out, const Recommendation *recommendation) {
    if (workload_is_postgres(&recommendation->workload) &&
        !setting_is_default(recommendation->setting)) {
        fputs("\nAdd this to postgresql.conf:\n\n", out);
        postgresql_print_lines(out, recommendation->setting, "  ");
    }
    if (!setting_is_aio(recommendation->setting))
        return;
    if (recommendation->workload.engine != ENGINE_LIBAIO) {
        fputs("\nDeepSpeed uses libaio, so this result is not for its config.\n", out);
        return;
    }
    fputs("\nPaste this at the top level of DeepSpeed's config:\n\n", out);
    deepspeed_print_section(out, aio_from_setting(recommendation->setting), "  ");
}

static int print(FILE *out, const Mount *mount) {
    text_print_summary(out, &mount->recommendation, NULL);
    text_print_section(out, &mount->recommendation);
    return 0;
}

const Format text_format = {.name = "text", .shows_warnings = true, .print = print};
