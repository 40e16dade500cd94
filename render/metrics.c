#include "render/metrics.h"

#include "base/text.h"

/* All the samples of a metric must stand together, under one header. */
typedef struct Family {
    FILE *out;
    const char *name, *help;
    bool begun;

    /* What the next samples are about. */
    const Mount *mount;
    const Result *result;
} Family;

static void print_label(FILE *out, char before, const char *name, const char *text) {
    fprintf(out, "%c%s=\"", before, name);
    for (const char *c = PRINTABLE(text); *c; c++)
        fprintf(out, "%s%c", strchr("\"\\", *c) ? "\\" : "", *c);
    fputc('"', out);
}

static void begin_sample(Family *family) {
    if (!family->begun)
        fprintf(family->out, "# HELP aiotune_%s %s\n# TYPE aiotune_%s gauge\n", family->name,
                family->help, family->name);
    family->begun = true;
    fprintf(family->out, "aiotune_%s", family->name);
}

/* `labels` are names and values in turn, up to a NULL. */
static void print_sample(Family *family, double value, const char *const *labels) {
    begin_sample(family);
    print_label(family->out, '{', "mount", family->mount->name);
    if (family->result && !setting_is_aio(family->result->setting))
        print_label(family->out, ',', "profile", family->result->workload.consumer);
    for (; *labels; labels += 2)
        print_label(family->out, ',', labels[0], labels[1]);
    fprintf(family->out, "} %.15g\n", value);
}
#define SAMPLE(value, ...) \
    print_sample(family, (double)(value), (const char *[]){__VA_ARGS__, NULL})

static void print_info(Family *family) {
    const Mount *mount = family->mount;
    SAMPLE(1, "path", mount->path ? mount->path : "", "device", mount->device.name, "id",
           mount->device.id, "model", mount->device.model);
}

static void print_state(Family *family) {
    for (MountState state = MOUNT_TUNED; mount_state_names[state]; state++)
        SAMPLE(state == family->mount->state, "state", mount_state_names[state]);
}

static void print_failing(Family *family) {
    SAMPLE(family->mount->fault != NULL, NULL);
}

static void print_verdict(Family *family) {
    const Mount *mount = family->mount;
    CheckVerdict present = mount->fault ? CHECK_FAILED : mount->check.verdict;
    for (CheckVerdict verdict = CHECK_OK; present && check_verdict_names[verdict]; verdict++)
        SAMPLE(verdict == present, "verdict", check_verdict_names[verdict]);
}

static void print_setting(Family *family) {
    const Setting *setting = &family->result->setting;
    for (size_t k = 0; k < setting->knobs->n; k++) {
        const Knob *knob = &setting->knobs->items[k];
        if (knob->kind == KNOB_CHOICE)
            SAMPLE(1, "knob", knob->name, "choice", KNOB_TEXT(knob, setting->values[k]));
        else
            SAMPLE(setting->values[k], "knob", knob->name);
    }
}

static void print_rates(Family *family) {
    FOR_EACH_DIRECTION(d) {
        Rate rate = d == DIRECTION_READ ? family->result->read : family->result->write;
        if (rate.bytes_per_second == 0)
            continue;
        SAMPLE(rate.bytes_per_second, "direction", direction_names[d], "figure", "estimate");
        SAMPLE(rate.low, "direction", direction_names[d], "figure", "low");
        SAMPLE(rate.high, "direction", direction_names[d], "figure", "high");
    }
}

static void print_writes_after(Family *family) {
    if (family->result->write.after_bytes)
        SAMPLE(family->result->write.after_bytes, NULL);
}

static void print_gain(Family *family) {
    Ratio gain = family->result->gain_over_default;
    if (gain.ratio == 0)
        return;
    SAMPLE(gain.ratio, "figure", "estimate");
    SAMPLE(gain.low, "figure", "low");
    SAMPLE(gain.high, "figure", "high");
}

static void print_time(Family *family) {
    SAMPLE(family->result->measured_at, "source", source_names[family->result->source]);
}

static void print_warnings(Family *family) {
    const WarningList *warnings = &family->result->warnings;
    for (size_t i = 0; i < warnings->n; i++) {
        WarningList earlier = {.items = warnings->items, .n = i};
        if (!warned(&earlier, warnings->items[i].code))
            SAMPLE(1, "code", warnings->items[i].code);
    }
}

static void print_check_ratio(Family *family) {
    if (family->mount->check.of_normal.ratio > 0)
        SAMPLE(family->mount->check.of_normal.ratio, NULL);
}

static void print_check_time(Family *family) {
    if (family->mount->check.run)
        SAMPLE(family->mount->check.measured_at, NULL);
}

typedef struct Metric {
    const char *name, *help;
    /* One of these is set. The second is called for each of a mount's results. */
    void (*of_mount)(Family *family);
    void (*of_result)(Family *family);
} Metric;

static const Metric metrics[] = {
    {.name = "mount_info", .help = "A mount and its device.", .of_mount = print_info},
    {.name = "mount_state",
     .help = "1 for the state that the mount is in.",
     .of_mount = print_state},
    {.name = "mount_failing",
     .help = "1 if its drive gave errors or did not answer, or it is read-only.",
     .of_mount = print_failing},
    {.name = "setting",
     .help = "The recommended value of each knob; for a choice, 1.",
     .of_result = print_setting},
    {.name = "rate_bytes_per_second",
     .help = "The rate with that setting, and its 95% interval.",
     .of_result = print_rates},
    {.name = "write_rate_after_bytes",
     .help = "How much had been written when the write rate was measured.",
     .of_result = print_writes_after},
    {.name = "gain_ratio",
     .help = "The gain over the consumer's defaults, and its 95% interval.",
     .of_result = print_gain},
    {.name = "measured_timestamp_seconds",
     .help = "When the result was measured.",
     .of_result = print_time},
    {.name = "warning", .help = "1 for each warning of the result.", .of_result = print_warnings},
    {.name = "check_verdict",
     .help = "1 for the verdict of the last check.",
     .of_mount = print_verdict},
    {.name = "check_of_normal_ratio",
     .help = "The last check's rate, to the drive's normal one.",
     .of_mount = print_check_ratio},
    {.name = "check_timestamp_seconds",
     .help = "When the last check ran.",
     .of_mount = print_check_time},
};

static void print_mount(Family *family, const Metric *metric, const Mount *mount) {
    family->mount = mount;
    if (metric->of_mount) {
        metric->of_mount(family);
        return;
    }
    family->result = &mount->result;
    if (mount->result.run)
        metric->of_result(family);
    FOR_EACH(answer, mount->answers) {
        family->result = answer;
        metric->of_result(family);
    }
}

void metrics_print(FILE *out, const Mount *mounts, size_t n) {
    for (const Metric *metric = metrics; metric < metrics + LENGTH(metrics); metric++) {
        Family family = {.out = out, .name = metric->name, .help = metric->help};
        for (size_t i = 0; i < n; i++)
            print_mount(&family, metric, &mounts[i]);
    }
}

void metrics_print_holds(FILE *out, const HoldList *holds) {
    Family family = {.out = out,
                     .name = "hold_since_timestamp_seconds",
                     .help = "When each hold began. No job runs while there is one."};
    FOR_EACH(hold, *holds) {
        begin_sample(&family);
        print_label(out, '{', "hold", hold->name);
        fprintf(out, "} %ju\n", (uintmax_t)hold->since_at);
    }
}
