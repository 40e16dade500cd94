#include "client/print/study.h"

#include <math.h>

#include "base/files.h"
#include "proto/export.h"
#include "render/names.h"
#include "render/tables.h"

const char *figure_with_margin(const Figure *figure, char *buffer) {
    double margin =
        fmax(figure->high - figure->value, figure->value - figure->low) / fabs(figure->value);
    text_copy(buffer, MARGIN_TEXT_SIZE, FIGURE_TEXT(figure->unit, figure->value));
    if (margin > 0.5)
        text_append(buffer, MARGIN_TEXT_SIZE, " (%s to %s)", FIGURE_TEXT(figure->unit, figure->low),
                    FIGURE_TEXT(figure->unit, figure->high));
    else if (margin > 0)
        text_append(buffer, MARGIN_TEXT_SIZE, " ±%.0f%%", fmax(100 * margin, 1));
    return buffer;
}

const ResultRow *sheet_fullest_row(const ResultTable *sheet) {
    const ResultRow *fullest = sheet->rows.items;
    FOR_EACH(line, sheet->rows)
        if (line->figures.n > fullest->figures.n)
            fullest = line;
    return fullest;
}

static void print_sheet(const ResultTable *sheet, TableStyle style) {
    const ResultRow *fullest = sheet_fullest_row(sheet);
    char headings[512] = "";
    bool notes = false;
    if (!fullest)
        return;
    FOR_EACH(line, sheet->rows)
        notes |= line->note[0];
    TEXT_APPEND(headings, "%s\t%s", sheet->series_name, sheet->label_name);
    FOR_EACH(figure, fullest->figures)
        TEXT_APPEND(headings, "\t%s", figure->name);
    TEXT_APPEND(headings, "%s", notes ? "\tnote" : "");

    Table table = table_start(headings);
    FOR_EACH(line, sheet->rows) {
        table_add(&table, "%s", line->series);
        table_add(&table, "%s", line->label);
        FOR_EACH(column, fullest->figures) {
            const Figure *figure = row_figure(line, column->name);
            table_add(&table, "%s", figure ? MARGIN_TEXT(figure) : "");
        }
        if (notes)
            table_add(&table, "%s", line->note);
    }
    printf("\n%s (with 95%% intervals)\n%s", PRINTABLE(sheet->title),
           style == STYLE_MARKDOWN ? "\n" : "");
    if (style == STYLE_TEXT)
        table_finish(&table, "  ");
    else
        table_finish_as(&table, style);
}

static void print_csv(const Study *study) {
    Table table = table_start("table\tseries\tlabel\tx\tfigure\tunit\tvalue\tlow\thigh\tnote");
    FOR_EACH(sheet, study->tables) {
        FOR_EACH(line, sheet->rows) {
            for (size_t i = 0; i < MAX(line->figures.n, 1); i++) {
                Figure figure = line->figures.n ? line->figures.items[i] : (Figure){""};
                const char *texts[] = {sheet->title, line->series,
                                       line->label,  PATH("%.0ju", (uintmax_t)line->x),
                                       figure.name,  unit_names[figure.unit]};
                double numbers[] = {figure.value, figure.low, figure.high};
                for (size_t j = 0; j < LENGTH(texts); j++)
                    table_add(&table, "%s", texts[j]);
                for (size_t j = 0; j < LENGTH(numbers); j++)
                    table_add(&table, "%s",
                              figure.unit
                                  ? PATH("%.*f", fabs(numbers[j]) < 1000 ? 3 : 0, numbers[j])
                                  : "");
                table_add(&table, "%s", line->note);
            }
        }
    }
    table_finish_as(&table, STYLE_CSV);
}

void study_print(const Study *study, TableStyle style) {
    if (style == STYLE_CSV) {
        print_csv(study);
        FOR_EACH(warning, study->warnings)
            notice("warning: %s", warning->message);
        notice("%s", study->advice);
        return;
    }
    if (study->run)
        print_remark(style, "Run",
                     PATH("%ju, %s on %s (%s), %s", (uintmax_t)study->run, study->kind,
                          study->device.name, KIND_TEXT(&study->device),
                          TIME_TEXT(study->measured_at)));
    FOR_EACH(sheet, study->tables)
        print_sheet(sheet, style);
    putchar('\n');
    FOR_EACH(difference, study->differences)
        print_remark(style, "Differs", *difference);
    FOR_EACH(warning, study->warnings)
        print_remark(style, "Warning", PATH("%s: %s", warning->code, warning->message));
    printf("%s%s\n", study->differences.n + study->warnings.n ? "\n" : "",
           PRINTABLE(study->advice));
}
