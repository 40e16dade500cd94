#include "render/metrics.h"

typedef struct Metric {
    const char *name, *help;
} Metric;

static const Metric metrics[] = {
    {"mount_info", "A mount and its device."},
    {"mount_state", "1 for the state that the mount is in."},
    {"mount_failing", "1 if its drive gave errors or did not answer, or it is read-only."},
    {"setting", "The recommended value of each knob; for a choice, 1."},
    {"rate_bytes_per_second", "The rate with that setting, and its 95% interval."},
    {"write_rate_after_bytes", "How much had been written when the write rate was measured."},
    {"gain_ratio", "The gain over the defaults, or the user's own setting, with a 95% interval."},
    {"measured_timestamp_seconds", "When the result was measured."},
    {"warning", "1 for each warning of the result."},
    {"check_verdict", "1 for the verdict of the last check."},
    {"check_of_normal_ratio", "The last check's rate, to the drive's normal one."},
    {"check_timestamp_seconds", "When the last check ran."},
};

/* All the samples of a metric must stand together, under one header. So each metric has a pass over
 * the mounts, which prints its samples and drops the others. */
typedef struct Pass {
    FILE *out;
    Metric metric;
    bool begun;
    const char *mount, *profile; /* Labels of the next samples, or NULL. */
} Pass;

/* `separator` is what comes before the label, and is then set for the next. */
static void print_label(FILE *out, char *separator, const char *name, const char *text) {
    if (!text)
        return;
    fprintf(out, "%c%s=\"", *separator, name);
    for (const char *c = PRINTABLE(text); *c; c++)
        fprintf(out, "%s%c", strchr("\"\\", *c) ? "\\" : "", *c);
    fputc('"', out);
    *separator = ',';
}

/* `labels` are names and values in turn, up to a NULL. */
static void print_sample(Pass *pass, const char *name, double value, const char *const *labels) {
    if (!streq(name, pass->metric.name))
        return;
    if (!pass->begun)
        fprintf(pass->out, "# HELP aiotune_%s %s\n# TYPE aiotune_%s gauge\n", name,
                pass->metric.help, name);
    pass->begun = true;
    fprintf(pass->out, "aiotune_%s", name);
    char separator = '{';
    print_label(pass->out, &separator, "mount", pass->mount);
    print_label(pass->out, &separator, "profile", pass->profile);
    for (; *labels; labels += 2)
        print_label(pass->out, &separator, labels[0], labels[1]);
    fprintf(pass->out, "} %.15g\n", value);
}
#define SAMPLE(pass, name, value, ...) \
    print_sample((pass), (name), (double)(value), (const char *[]){__VA_ARGS__, NULL})

static void print_result(Pass *pass, const Result *result) {
    const Setting *setting = &result->setting;
    pass->profile = setting_is_aio(*setting) ? NULL : result->workload.consumer;
    for (size_t k = 0; k < setting->knobs->n; k++) {
        const Knob *knob = &setting->knobs->items[k];
        if (knob->kind == KNOB_CHOICE)
            SAMPLE(pass, "setting", 1, "knob", knob->name, "choice",
                   KNOB_TEXT(knob, setting->values[k]));
        else
            SAMPLE(pass, "setting", setting->values[k], "knob", knob->name);
    }
    FOR_EACH_DIRECTION(d) {
        Rate rate = RATE_OF(result, d);
        if (rate.bytes_per_second == 0)
            continue;
        const char *name = "rate_bytes_per_second", *direction = direction_names[d];
        SAMPLE(pass, name, rate.bytes_per_second, "direction", direction, "figure", "estimate");
        SAMPLE(pass, name, rate.low, "direction", direction, "figure", "low");
        SAMPLE(pass, name, rate.high, "direction", direction, "figure", "high");
    }
    if (result->write.after_bytes)
        SAMPLE(pass, "write_rate_after_bytes", result->write.after_bytes, NULL);
    Ratio gain = result->gain_over_default;
    if (gain.ratio != 0) {
        SAMPLE(pass, "gain_ratio", gain.ratio, "figure", "estimate");
        SAMPLE(pass, "gain_ratio", gain.low, "figure", "low");
        SAMPLE(pass, "gain_ratio", gain.high, "figure", "high");
    }
    SAMPLE(pass, "measured_timestamp_seconds", result->measured_at, "source",
           source_names[result->source]);
    for (size_t i = 0; i < result->warnings.n; i++) {
        WarningList earlier = {.items = result->warnings.items, .n = i};
        if (!warned(&earlier, result->warnings.items[i].code))
            SAMPLE(pass, "warning", 1, "code", result->warnings.items[i].code);
    }
}

static void print_mount(Pass *pass, const Mount *mount) {
    pass->mount = mount->name;
    pass->profile = NULL;
    SAMPLE(pass, "mount_info", 1, "path", mount->path ?: "", "device", mount->device.name, "id",
           mount->device.id, "model", mount->device.model);
    for (MountState state = MOUNT_TUNED; mount_state_names[state]; state++)
        SAMPLE(pass, "mount_state", state == mount->state, "state", mount_state_names[state]);
    SAMPLE(pass, "mount_failing", mount->fault != NULL, NULL);

    CheckVerdict present = mount->fault ? CHECK_FAILED : mount->check.verdict;
    for (CheckVerdict verdict = CHECK_OK; present && check_verdict_names[verdict]; verdict++)
        SAMPLE(pass, "check_verdict", verdict == present, "verdict", check_verdict_names[verdict]);
    if (mount->check.of_normal.ratio > 0)
        SAMPLE(pass, "check_of_normal_ratio", mount->check.of_normal.ratio, NULL);
    if (mount->check.run)
        SAMPLE(pass, "check_timestamp_seconds", mount->check.measured_at, NULL);

    if (mount->result.run)
        print_result(pass, &mount->result);
    FOR_EACH(answer, mount->answers)
        print_result(pass, answer);
}

void metrics_print(FILE *out, const Mount *mounts, size_t n) {
    for (size_t m = 0; m < LENGTH(metrics); m++) {
        Pass pass = {.out = out, .metric = metrics[m]};
        for (size_t i = 0; i < n; i++)
            print_mount(&pass, &mounts[i]);
    }
}

void metrics_print_holds(FILE *out, const HoldList *holds) {
    Metric metric = {"hold_since_timestamp_seconds",
                     "When each hold began. No job runs while there is one."};
    Pass pass = {.out = out, .metric = metric};
    FOR_EACH(hold, *holds)
        SAMPLE(&pass, metric.name, hold->since_at, "hold", hold->name);
}
