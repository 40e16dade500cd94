#include "client/cli/table.h"

#include <stdarg.h>

#include "client/cli/columns.h"
#include "client/cli/wrap.h"

Table table_start(const char *headings) {
    Table table = {0};
    for (const char *at = headings; table.columns < MAX_COLUMNS; at += strcspn(at, "\t") + 1) {
        table_add(&table, "%.*s", (int)strcspn(at, "\t"), at);
        table.columns++;
        if (!strchr(at, '\t'))
            break;
    }
    return table;
}

void table_add(Table *table, const char *format, ...) {
    char text[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    table->failed |= string_list_add(&table->cells, PRINTABLE(text)) < 0;
}

void table_add_number(Table *table, uint64_t number) {
    /* With a precision of 0, a zero prints as nothing. */
    table_add(table, "%.0ju", (uintmax_t)number);
}

void table_add_rate(Table *table, Rate rate) {
    table_add(table, "%s", rate.bytes_per_second ? RATE_TEXT(rate.bytes_per_second) : "-");
}

void table_finish(Table *table, const char *indent) {
    if (table->failed)
        notice("out of memory");
    else
        columns_print(&table->cells, table->columns, strlen(indent));
    string_list_clear(&table->cells);
}

static bool is_negative_number(const char *text) {
    return text[0] == '-' && text[1] && strspn(text + 1, "0123456789.") == strlen(text + 1);
}

/* A spreadsheet runs a cell that begins as a formula does, so text gets an apostrophe. */
static void print_csv_cell(const char *cell) {
    const char *start = cell + strspn(cell, " ");
    bool formula = *start && strchr("=+-@", *start) && !is_negative_number(start);
    if (!formula && !strpbrk(cell, "\",;")) {
        fputs(cell, stdout);
        return;
    }
    fputs(formula ? "\"'" : "\"", stdout);
    for (const char *c = cell; *c; c++)
        printf("%s%c", *c == '"' ? "\"" : "", *c);
    putchar('"');
}

static void print_markdown(const char *text) {
    for (const char *c = text; *c; c++)
        printf("%s%c", strchr("\\|<>[]*`&", *c) ? "\\" : "", *c);
}

static void print_markdown_row(char *const *cells, size_t n) {
    for (size_t i = 0; i < n; i++) {
        fputs("| ", stdout);
        print_markdown(cells[i]);
        putchar(' ');
    }
    puts("|");
}

static void print_markdown_rule(size_t columns) {
    for (size_t i = 0; i < columns; i++)
        fputs("|---", stdout);
    puts("|");
}

static void print_csv_row(char *const *cells, size_t n) {
    for (size_t i = 0; i < n; i++) {
        print_csv_cell(cells[i]);
        putchar(i + 1 < n ? ',' : '\n');
    }
}

void print_remark(TableStyle style, const char *label, const char *text) {
    if (style != STYLE_MARKDOWN) {
        print_labelled(stdout, label, "%s", text);
        return;
    }
    printf("- %s: ", label);
    print_markdown(PRINTABLE(text));
    putchar('\n');
}

void table_finish_as(Table *table, TableStyle style) {
    if (style == STYLE_TEXT || table->failed) {
        table_finish(table, "");
        return;
    }
    for (size_t i = 0; i + table->columns <= table->cells.n; i += table->columns) {
        if (style == STYLE_CSV)
            print_csv_row(&table->cells.items[i], table->columns);
        else
            print_markdown_row(&table->cells.items[i], table->columns);
        if (style == STYLE_MARKDOWN && i == 0)
            print_markdown_rule(table->columns);
    }
    string_list_clear(&table->cells);
}

const Option style_options[] = {
    {"format", "NAME", "text, csv or markdown (text)"},
    {0},
};

int style_options_read(const Command *command, TableStyle *ret, Error *error) {
    static const char *const names[] = {"", "text", "csv", "markdown", NULL};
    if (command->json && option_text(&command->arguments, "format"))
        return fail(error, EINVAL, "--json does not go with --format");
    *ret = STYLE_TEXT;
    return option_choice(&command->arguments, "format", names, ret, error);
}

const char *knob_headings(const KnobSet *knobs, char buffer[PATH_MAX]) {
    buffer[0] = '\0';
    for (size_t k = 0; k < knobs->n; k++)
        text_append(buffer, PATH_MAX, "%s%s", k > 0 ? "\t" : "", knobs->items[k].name);
    return buffer;
}

void table_add_setting(Table *table, const KnobSet *knobs, Setting setting) {
    for (size_t k = 0; k < knobs->n; k++)
        table_add(table, "%s",
                  setting.knobs == knobs ? KNOB_PLAIN_TEXT(&knobs->items[k], setting.values[k])
                                         : "");
}
