#include "render/metrics.h"

#include "base/text.h"

/* All the samples of a metric must stand together, under one header. */
typedef struct Family {
    FILE *out;
    const char *name, *help;
    bool begun;
} Family;

static void print_label(FILE *out, char before, const char *name, const char *text) {
    fprintf(out, "%c%s=\"", before, name);
    for (const char *c = PRINTABLE(text); *c; c++)
        fprintf(out, "%s%c", strchr("\"\\", *c) ? "\\" : "", *c);
    fputc('"', out);
}

/* `labels` are names and values in turn, up to a NULL. */
static void print_sample(Family *family, const Mount *mount, double value,
                         const char *const *labels) {
    if (!family->begun)
        fprintf(family->out, "# HELP aiotune_%s %s\n# TYPE aiotune_%s gauge\n", family->name,
                family->help, family->name);
    family->begun = true;
    fprintf(family->out, "aiotune_%s", family->name);
    print_label(family->out, '{', "mount", mount->name);
    for (; *labels; labels += 2)
        print_label(family->out, ',', labels[0], labels[1]);
    fprintf(family->out, "} %.15g\n", value);
}
#define SAMPLE(value, ...) \
    print_sample(family, mount, (double)(value), (const char *[]){__VA_ARGS__, NULL})

static void print_info(Family *family, const Mount *mount) {
    SAMPLE(1, "path", mount->path ? mount->path : "", "device", mount->device.name, "id",
           mount->device.id, "model", mount->device.model);
}

static void print_state(Family *family, const Mount *mount) {
    for (MountState state = MOUNT_TUNED; mount_state_names[state]; state++)
        SAMPLE(state == mount->state, "state", mount_state_names[state]);
}

static void print_setting(Family *family, const Mount *mount) {
    Aio aio = mount->recommendation.aio;
    SAMPLE(aio.block_size, "knob", "block_size");
    SAMPLE(aio.queue_depth, "knob", "queue_depth");
    SAMPLE(aio.threads, "knob", "threads");
    SAMPLE(aio.single_submit, "knob", "single_submit");
    SAMPLE(aio.overlap_events, "knob", "overlap_events");
}

static void print_rates(Family *family, const Mount *mount) {
    FOR_EACH_DIRECTION(d) {
        Rate rate = d == DIRECTION_READ ? mount->recommendation.read : mount->recommendation.write;
        if (rate.bytes_per_second == 0)
            continue;
        SAMPLE(rate.bytes_per_second, "direction", direction_names[d], "figure", "estimate");
        SAMPLE(rate.low, "direction", direction_names[d], "figure", "low");
        SAMPLE(rate.high, "direction", direction_names[d], "figure", "high");
    }
}

static void print_gain(Family *family, const Mount *mount) {
    Ratio gain = mount->recommendation.gain_over_default;
    if (gain.ratio == 0)
        return;
    SAMPLE(gain.ratio, "figure", "estimate");
    SAMPLE(gain.low, "figure", "low");
    SAMPLE(gain.high, "figure", "high");
}

static void print_time(Family *family, const Mount *mount) {
    SAMPLE(mount->recommendation.measured_at, "source", source_names[mount->recommendation.source]);
}

static void print_warnings(Family *family, const Mount *mount) {
    const WarningList *warnings = &mount->recommendation.warnings;
    for (size_t i = 0; i < warnings->n; i++)
        if (!warned(&(WarningList){warnings->items, i}, warnings->items[i].code))
            SAMPLE(1, "code", warnings->items[i].code);
}

static void print_verdict(Family *family, const Mount *mount) {
    for (CheckVerdict verdict = CHECK_OK; mount->check.run && check_verdict_names[verdict];
         verdict++)
        SAMPLE(verdict == mount->check.verdict, "verdict", check_verdict_names[verdict]);
}

static void print_check_ratio(Family *family, const Mount *mount) {
    if (mount->check.of_normal.ratio > 0)
        SAMPLE(mount->check.of_normal.ratio, NULL);
}

static void print_check_time(Family *family, const Mount *mount) {
    if (mount->check.run)
        SAMPLE(mount->check.measured_at, NULL);
}

void metrics_print(FILE *out, const Mount *mounts, size_t n) {
    static const struct {
        const char *name, *help;
        void (*print)(Family *family, const Mount *mount);
        bool needs_result;
    } table[] = {
        {"mount_info", "A mount and its device.", print_info},
        {"mount_state", "1 for the state that the mount is in.", print_state},
        {"setting", "The recommended value of each aio setting.", print_setting, true},
        {"rate_bytes_per_second", "The rate with that setting, and its 95% interval.", print_rates,
         true},
        {"gain_ratio", "The gain over DeepSpeed's defaults, and its 95% interval.", print_gain,
         true},
        {"measured_timestamp_seconds", "When the result was measured.", print_time, true},
        {"warning", "1 for each warning of the result.", print_warnings, true},
        {"check_verdict", "1 for the verdict of the last check.", print_verdict},
        {"check_of_normal_ratio", "The last check's rate, to the drive's normal one.",
         print_check_ratio},
        {"check_timestamp_seconds", "When the last check ran.", print_check_time},
    };
    for (size_t i = 0; i < LENGTH(table); i++) {
        Family family = {out, table[i].name, table[i].help};
        for (const Mount *mount = mounts; mount < mounts + n; mount++)
            if (!table[i].needs_result || mount->recommendation.run)
                table[i].print(&family, mount);
    }
}
