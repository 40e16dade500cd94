#include <math.h>

#include "base/files.h"
#include "client/print/study.h"
#include "render/contrast.h"
#include "render/names.h"
#include "render/tables.h"

/* A row whose whole interval lies below this is a loss, whatever the other rows gained. */
#define CLEAR_LOSS 0.9

/* Gives a sweep the shape of a study. */
static int tabulate_sweep(Run *run) {
    const Recommendation *found = &run->recommendation;
    Builder builder = {&run->study, 0};
    build_table(&builder, "The recommended setting", "direction", "");
    FOR_EACH_DIRECTION(d) {
        Rate rate = d == DIRECTION_READ ? found->read : found->write;
        if (rate.bytes_per_second == 0)
            continue;
        build_row(&builder, direction_names[d], "", 0, "");
        build_figure(&builder, "bandwidth", figure_of_rate(rate));
    }
    return builder.result;
}

static int fetch(Command *command, const char *text, RunReply *ret, Error *error) {
    RunParameters parameters = {0};
    if (parse_count(text, &parameters.run) < 0)
        return fail(error, EINVAL, "\"%s\" is not the number of a run", text);
    int r = CALL(&command->link, "GetRun", RunParameters, &parameters, RunReply, ret, error);
    return r < 0 || run_is_study(&ret->run) || tabulate_sweep(&ret->run) == 0 ? r
                                                                              : fail_memory(error);
}

/* A row's first figure is the one that it is about. */
static const Figure *find_match(const ResultTable *sheet, const ResultRow *line, bool by_label) {
    FOR_EACH(other, sheet->rows)
        if (streq(other->series, line->series) && (!by_label || streq(other->label, line->label)) &&
            other->figures.n > 0 && line->figures.n > 0 && other->figures.items[0].low > 0 &&
            line->figures.items[0].low > 0)
            return other->figures.items;
    return NULL;
}

typedef struct Tally {
    double logs, margins, n;
    bool clear_loss;
} Tally;

static void add_row(Builder *builder, const ResultRow *line, const Figure *after, Tally *tally) {
    const Figure *before = line->figures.items;
    double change =
        log(after->value / before->value) * (before->unit == UNIT_MICROSECONDS ? -1 : 1);
    double margin = hypot(log(before->high / before->low), log(after->high / after->low)) / 2;
    Ratio speed = {exp(change), exp(change - margin), exp(change + margin)};
    build_row(builder, line->series, line->label, line->x, contrast_names[contrast_of(speed)]);
    build_figure(builder, "A", *before);
    build_figure(builder, "B", *after);
    build_figure(builder, "speed of B", figure_of_ratio(speed));
    /* The rows of one run met the same noise, so their errors do not average out. */
    *tally = (Tally){tally->logs + change, tally->margins + margin, tally->n + 1,
                     tally->clear_loss || speed.high < CLEAR_LOSS};
}

static int note_difference(StringList *list, const char *what, const char *a, const char *b) {
    return streq(a, b) ? 0 : string_list_add(list, PATH("%s: %s -> %s", what, a, b));
}

static const char *options_text(const Study *study, char buffer[PATH_MAX]) {
    text_copy(buffer, PATH_MAX, engine_names[study->engine]);
    FOR_EACH(option, study->options)
        text_append(buffer, PATH_MAX, " --%s %s", option->name, option->value);
    return buffer;
}

static int list_all_differences(const Run *a, const Run *b, StringList *list) {
    int r = note_difference(list, "options", options_text(&a->study, (char[PATH_MAX]){0}),
                            options_text(&b->study, (char[PATH_MAX]){0}));
    if (r == 0 && !run_is_study(a))
        r = note_difference(list, "workload", WORKLOAD_TEXT(&a->recommendation.workload),
                            WORKLOAD_TEXT(&b->recommendation.workload));
    if (r == 0 && !run_is_study(a))
        r = note_difference(list, "setting", SETTING_TEXT(a->recommendation.setting),
                            SETTING_TEXT(b->recommendation.setting));
    return r < 0 ? r
                 : list_differences(&RUN_FIELD(a, device), &a->host, &RUN_FIELD(b, device),
                                    &b->host, list);
}

static int set_side_by_side(const Run *a, const Run *b, Study *study, bool *ret_loss,
                            Error *error) {
    Builder builder = {study, 0};
    Tally tally = {0};
    for (size_t i = 0; i < MIN(a->study.tables.n, b->study.tables.n); i++) {
        const ResultTable *sheet = &a->study.tables.items[i];
        const ResultRow *fullest = sheet_fullest_row(sheet);
        build_table(&builder,
                    PATH("%s: %s", sheet->title,
                         fullest && fullest->figures.n ? fullest->figures.items[0].name : ""),
                    sheet->series_name, sheet->label_name);
        FOR_EACH(line, sheet->rows) {
            const Figure *match =
                find_match(&b->study.tables.items[i], line, !a->study.check.verdict);
            if (match)
                add_row(&builder, line, match, &tally);
        }
    }
    if (builder.result < 0 || list_all_differences(a, b, &study->differences) < 0)
        return fail_memory(error);
    if (tally.n == 0)
        return fail(error, ENOTSUP, "the two runs measured nothing in common");

    Ratio ratio = {exp(tally.logs / tally.n), exp((tally.logs - tally.margins) / tally.n),
                   exp((tally.logs + tally.margins) / tally.n)};
    study->comparison = (Comparison){contrast_of(ratio), ratio};
    contrast_describe(study->comparison, PATH("run %ju", (uintmax_t)RUN_FIELD(a, run)),
                      PATH("run %ju", (uintmax_t)RUN_FIELD(b, run)), study->advice,
                      sizeof study->advice);
    if (study->advice[0] == 'r')
        study->advice[0] = 'R';
    if (tally.clear_loss && study->comparison.verdict != CONTRAST_SLOWER)
        TEXT_APPEND(study->advice, " Some rows are clearly slower, though.");
    *ret_loss = tally.clear_loss || study->comparison.verdict == CONTRAST_SLOWER;
    return 0;
}

static int run(Command *command, Error *error) {
    SCOPED(RunReply) a = {0};
    SCOPED(RunReply) b = {0};
    SCOPED(Study) study = {.kind = "diff"};
    TableStyle style = STYLE_TEXT;
    bool loss = false;
    int r = style_options_read(command, &style, error);
    if (r == 0)
        r = fetch(command, command->arguments.operands.items[0], &a, error);
    if (r == 0)
        r = fetch(command, command->arguments.operands.items[1], &b, error);
    if (r == 0 && !streq(run_kind(&a.run), run_kind(&b.run)))
        r = fail(error, EINVAL, "the runs are of different kinds, %s and %s", run_kind(&a.run),
                 run_kind(&b.run));
    if (r < 0 || (r = set_side_by_side(&a.run, &b.run, &study, &loss, error)) < 0)
        return r;

    study.device = RUN_FIELD(&b.run, device);
    study.measured_at = RUN_FIELD(&b.run, measured_at);
    if (command->json) {
        r = print_json(command, &Study_schema, &study, error);
    } else {
        for (const Run *run = &a.run; run && style != STYLE_CSV;
             run = run == &a.run ? &b.run : NULL)
            print_remark(style, run == &a.run ? "A" : "B",
                         PATH("run %ju, %s on %s, %s", (uintmax_t)RUN_FIELD(run, run),
                              run_kind(run), RUN_FIELD(run, device).name,
                              TIME_TEXT(RUN_FIELD(run, measured_at))));
        study_print(&study, style);
    }
    return r < 0 ? r : loss ? EXIT_PROBLEM : EXIT_DONE;
}

const Verb diff_verb = {
    .name = "diff",
    .operands = "RUN RUN",
    .summary = "Set two stored runs of one kind side by side",
    .details =
        "It lists the facts of the hosts that differ, and exits 5 if the second run is slower.",
    .example = "tunectl diff 12 31",
    .least_operands = 2,
    .most_operands = 2,
    .options = {style_options},
    .run = run,
};
