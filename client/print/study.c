/* What a benchmark, a comparison or a check found. */
#include <math.h>

#include "client/print/print.h"

/* A wider interval is too lopsided for one percentage, so both its ends are given. */
#define WIDEST_PERCENTAGE 0.5

const char *figure_with_margin(const Figure *figure, char *buffer) {
    double margin =
        fmax(figure->high - figure->value, figure->value - figure->low) / fabs(figure->value);
    text_copy(buffer, MARGIN_TEXT_SIZE, FIGURE_TEXT(figure->unit, figure->value));
    if (margin > WIDEST_PERCENTAGE)
        text_append(buffer, MARGIN_TEXT_SIZE, " (%s to %s)", FIGURE_TEXT(figure->unit, figure->low),
                    FIGURE_TEXT(figure->unit, figure->high));
    else if (margin > 0)
        text_append(buffer, MARGIN_TEXT_SIZE, " ±%.0f%%", fmax(100 * margin, 1));
    return buffer;
}

const ResultRow *fullest_row(const ResultTable *result) {
    const ResultRow *fullest = result->rows.items;
    FOR_EACH(row, result->rows)
        if (row->figures.n > fullest->figures.n)
            fullest = row;
    return fullest;
}

const char *column_title(const char *name) {
    static const struct {
        const char *name, *title;
    } titles[] = {
        {"definition", "measured as"},
        {"deviation", "standard deviation"},
        {"iops", "IOPS"},
        {"iteration", "time per write"},
        {"later passes", "late vs early passes"},
        {"median", "median latency"},
        {"of A", "speed vs A"},
        {"of normal", "speed vs normal"},
        {"of the first", "speed vs top row"},
        {"over none", "added by flushing"},
        {"p99", "p99 latency"},
        {"speed of B", "speed of B vs A"},
        {"way", "method"},
    };
    for (size_t i = 0; i < LENGTH(titles); i++)
        if (streq(titles[i].name, name))
            return titles[i].title;
    return name;
}

static void describe_table(Document *doc, const ResultTable *result) {
    const ResultRow *fullest = fullest_row(result);
    char headings[512] = "";
    bool notes = false;
    if (!fullest)
        return;
    FOR_EACH(row, result->rows)
        notes |= row->note[0];
    TEXT_APPEND(headings, "%s\t%s", column_title(result->series_name),
                column_title(result->label_name));
    FOR_EACH(figure, fullest->figures)
        TEXT_APPEND(headings, "\t%s", column_title(figure->name));
    TEXT_APPEND(headings, "%s", notes ? "\tnote" : "");

    Table table = table_start(headings);
    FOR_EACH(row, result->rows) {
        TABLE_ADD(&table, row->series, row->label);
        FOR_EACH(column, fullest->figures) {
            const Figure *figure = row_figure(row, column->name);
            TABLE_ADD(&table, figure ? MARGIN_TEXT(figure) : "");
        }
        if (notes)
            TABLE_ADD(&table, row->note);
    }
    doc_heading(doc, "%s (with 95%% intervals)", result->title);
    doc_table(doc, &table);
}

#define PLAIN_TEXT(value) PATH("%.*f", fabs(value) < 1000 ? 3 : 0, (value))

/* `figure` is NULL for a row that has none. */
static void add_csv_row(Table *table, const ResultTable *result, const ResultRow *row,
                        const Figure *figure) {
    TABLE_ADD(table, result->title, row->series, row->label, NONZERO_TEXT(row->x));
    if (figure)
        TABLE_ADD(table, figure->name, unit_names[figure->unit], PLAIN_TEXT(figure->value),
                  PLAIN_TEXT(figure->low), PLAIN_TEXT(figure->high));
    else
        TABLE_ADD(table, "", "", "", "", "");
    TABLE_ADD(table, row->note);
}

static void list_figures(Document *doc, const Study *study) {
    Table table = table_start("table\tseries\tlabel\tx\tfigure\tunit\tvalue\tlow\thigh\tnote");
    FOR_EACH(result, study->tables) {
        FOR_EACH(row, result->rows) {
            if (row->figures.n == 0)
                add_csv_row(&table, result, row, NULL);
            FOR_EACH(figure, row->figures)
                add_csv_row(&table, result, row, figure);
        }
    }
    doc_table(doc, &table);
}

/* Says what the write rates stand for, so that nobody takes a burst for a rate that lasts. */
static void describe_writes(Document *doc, const Study *study) {
    const Sustained *sustained = &study->sustained;
    if (!study->writes_after_bytes)
        return;
    const char *cliff = sustained->cliff_bytes
                            ? PATH("past a cliff at %s", SIZE_TEXT(sustained->cliff_bytes))
                            : "with no cliff on the way";
    doc_fact(doc, "Writes", "measured after %s had been written, %s",
             SIZE_TEXT(study->writes_after_bytes),
             sustained->direction == DIRECTION_WRITE
                 ? cliff
                 : "so the rates may be those of the drive's cache");
}

void warnings_describe(Document *doc, const WarningList *warnings) {
    FOR_EACH(warning, *warnings)
        doc_fact(doc, "Warning", "%s: %s", warning->code, warning->message);
}

void study_describe_figures(Document *doc, const Study *study) {
    FOR_EACH(result, study->tables)
        describe_table(doc, result);
    describe_writes(doc, study);
    FOR_EACH(difference, study->differences)
        doc_fact(doc, "Differs", "%s", *difference);
}

void study_describe(Document *doc, const Study *study) {
    if (doc->renderer == &csv_renderer) {
        list_figures(doc, study);
        FOR_EACH(warning, study->warnings)
            notice("warning: %s", warning->message);
        notice("%s", study->advice);
        return;
    }
    if (study->run)
        doc_fact(doc, "Run", "%ju, %s on %s (%s), %s", (uintmax_t)study->run, study->kind,
                 study->device.name, KIND_TEXT(&study->device), TIME_TEXT(study->measured_at));
    if (study->label[0])
        doc_fact(doc, "Label", "%s", study->label);
    study_describe_figures(doc, study);
    warnings_describe(doc, &study->warnings);
    doc_paragraph(doc, "%s", study->advice);
}

void build_rates(Builder *builder, const Run *run, const char *label, uint64_t x) {
    FOR_EACH_DIRECTION(d) {
        if (run_rate(run, d).bytes_per_second == 0)
            continue;
        build_row(builder, direction_names[d], label, x, "");
        build_figure(builder, "bandwidth", figure_of_rate(run_rate(run, d)));
    }
    must_succeed(builder->result);
}
