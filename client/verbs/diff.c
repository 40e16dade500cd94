#include <ctype.h>

#include "client/calls/follow.h"
#include "render/contrast.h"
#include "stats/estimate.h"

/* A row whose whole interval lies below this is a loss, whatever the other rows gained. */
#define CLEAR_LOSS 0.9

/* The run that an operand names. A sweep gets the shape of a study. */
static int fetch(Command *command, size_t operand, Run *ret, Error *error) {
    uint64_t id = 0;
    int r = command_operand_id(command, operand, "run", &id, error);
    if (r == 0)
        r = fetch_run(command, id, ret, error);
    if (r < 0 || run_is_study(ret))
        return r;
    Builder builder = {.study = &ret->study};
    build_table(&builder, "The recommended setting", "direction", "");
    build_rates(&builder, ret, "", 0);
    return 0;
}

/* A row's first figure is the one that it is about. */
static const Figure *find_match(const ResultTable *table, const ResultRow *row, bool by_label) {
    FOR_EACH(other, table->rows)
        if (streq(other->series, row->series) && (!by_label || streq(other->label, row->label)) &&
            other->figures.n > 0 && row->figures.n > 0 && other->figures.items[0].low > 0 &&
            row->figures.items[0].low > 0)
            return other->figures.items;
    return NULL;
}

typedef struct Tally {
    double logs, margins, n;
    bool clear_loss;
} Tally;

static void add_row(Builder *builder, const ResultRow *row, const Figure *after, Tally *tally) {
    const Figure *before = row->figures.items;
    double change =
        log(after->value / before->value) * (before->unit == UNIT_MICROSECONDS ? -1 : 1);
    double margin = hypot(log(before->high / before->low), log(after->high / after->low)) / 2;
    Ratio speed = estimate_ratio((Estimate){.mean = change, .sd = margin}, 1);
    build_row(builder, row->series, row->label, row->x, contrast_names[contrast_of(speed)]);
    build_figure(builder, "A", *before);
    build_figure(builder, "B", *after);
    build_figure(builder, "speed of B", figure_of_ratio(speed));
    /* The rows of one run met the same noise, so their errors do not average out. */
    tally->logs += change;
    tally->margins += margin;
    tally->n++;
    tally->clear_loss |= speed.high < CLEAR_LOSS;
}

static void note_difference(StringList *list, const char *what, const char *a, const char *b) {
    if (!streq(a, b))
        strings_add(list, PATH("%s: %s -> %s", what, a, b));
}

static const char *options_text(const Study *study, char buffer[PATH_MAX]) {
    text_copy(buffer, PATH_MAX, engine_names[study->engine]);
    FOR_EACH(option, study->options)
        text_append(buffer, PATH_MAX, " --%s %s", option->name, option->value);
    return buffer;
}

static void list_all_differences(const Run *a, const Run *b, StringList *list) {
    note_difference(list, "options", options_text(&a->study, (char[PATH_MAX]){0}),
                    options_text(&b->study, (char[PATH_MAX]){0}));
    if (!run_is_study(a)) {
        note_difference(list, "workload", WORKLOAD_TEXT(&a->result.workload),
                        WORKLOAD_TEXT(&b->result.workload));
        note_difference(list, "setting", SETTING_TEXT(a->result.setting),
                        SETTING_TEXT(b->result.setting));
    }
    must_succeed(
        list_differences(&RUN_FIELD(a, device), &a->host, &RUN_FIELD(b, device), &b->host, list));
}

/* Returns EXIT_PROBLEM if the second is slower. */
static int set_side_by_side(const Run *a, const Run *b, Study *study, Error *error) {
    Builder builder = {study, 0};
    Tally tally = {0};
    for (size_t i = 0; i < MIN(a->study.tables.n, b->study.tables.n); i++) {
        const ResultTable *table = &a->study.tables.items[i];
        const ResultRow *fullest = fullest_row(table);
        build_table(&builder,
                    PATH("%s: %s", table->title,
                         fullest && fullest->figures.n ? fullest->figures.items[0].name : ""),
                    table->series_name, table->label_name);
        FOR_EACH(row, table->rows) {
            const Figure *match =
                find_match(&b->study.tables.items[i], row, !a->study.check.verdict);
            if (match)
                add_row(&builder, row, match, &tally);
        }
    }
    must_succeed(builder.result);
    list_all_differences(a, b, &study->differences);
    if (tally.n == 0)
        return fail(error, ENOTSUP, "the two runs measured nothing in common");

    Ratio ratio =
        estimate_ratio((Estimate){.mean = tally.logs / tally.n, .sd = tally.margins / tally.n}, 1);
    study->comparison = (Comparison){contrast_of(ratio), ratio};
    contrast_describe(study->comparison, PATH("run %ju", (uintmax_t)RUN_FIELD(a, run)),
                      PATH("run %ju", (uintmax_t)RUN_FIELD(b, run)), study->advice,
                      sizeof study->advice);
    study->advice[0] = (char)toupper((unsigned char)study->advice[0]);
    if (study->comparison.verdict == CONTRAST_SLOWER)
        return EXIT_PROBLEM;
    if (tally.clear_loss)
        TEXT_APPEND(study->advice, " Some rows are clearly slower, though.");
    return tally.clear_loss ? EXIT_PROBLEM : EXIT_DONE;
}

static void warn_if_busy(const Run *run, Study *study) {
    if (!was_busy(&RUN_FIELD(run, warnings)))
        return;
    Warning *warning = LIST_ADD(study->warnings);
    TEXT_SET(warning->code, "busy");
    TEXT_APPEND(warning->message,
                "other programs were using the drive during run %ju, so its rates may be low",
                (uintmax_t)RUN_FIELD(run, run));
}

/* Programs read "too_noisy", and people "too noisy". */
static void spell_out_verdicts(Study *study) {
    FOR_EACH(table, study->tables)
        FOR_EACH(row, table->rows)
            for (char *at = strchr(row->note, '_'); at; at = strchr(at, '_'))
                *at = ' ';
}

static void describe_side(Document *doc, const char *label, const Run *run) {
    doc_fact(doc, label, "run %ju, %s on %s, %s", (uintmax_t)RUN_FIELD(run, run),
             RUN_KIND_TEXT(run), RUN_FIELD(run, device).name,
             TIME_TEXT(RUN_FIELD(run, measured_at)));
}

static int run(Command *command, Error *error) {
    SCOPED(Run) a = {0};
    SCOPED(Run) b = {0};
    int r = fetch(command, 0, &a, error);
    if (r == 0)
        r = fetch(command, 1, &b, error);
    if (r < 0)
        return r;
    if (!streq(run_kind(&a), run_kind(&b)))
        return fail(error, EINVAL, "the runs are of different kinds, %s and %s", run_kind(&a),
                    run_kind(&b));

    SCOPED(Study) study = {
        .kind = "diff", .measured_at = RUN_FIELD(&b, measured_at), .device = RUN_FIELD(&b, device)};
    int status = set_side_by_side(&a, &b, &study, error);
    if (status < 0)
        return status;
    warn_if_busy(&a, &study);
    warn_if_busy(&b, &study);

    print_json(command, &Study_schema, &study);
    if (command->doc.renderer != &csv_renderer)
        spell_out_verdicts(&study);
    describe_side(&command->doc, "A", &a);
    describe_side(&command->doc, "B", &b);
    study_describe(&command->doc, &study);
    return status;
}

const Verb diff_verb = {
    .name = "diff",
    .operands = "RUN RUN",
    .summary = "Compare two stored runs of one kind",
    .details =
        "It lists the facts of the hosts that differ, and exits 5 if the second run is slower.",
    .example = "tunectl diff 12 31",
    .least_operands = 2,
    .most_operands = 2,
    .options = {style_options},
    .run = run,
};
