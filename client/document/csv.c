/* A document's tables alone, for a spreadsheet. */
#include "client/document/document.h"

static bool is_negative_number(const char *text) {
    return text[0] == '-' && text[1] && strspn(text + 1, "0123456789.") == strlen(text + 1);
}

/* A spreadsheet runs a cell that begins as a formula does, so text gets an apostrophe. */
static void print_cell(FILE *out, const char *cell) {
    const char *start = cell + strspn(cell, " ");
    bool formula = *start && strchr("=+-@", *start) && !is_negative_number(start);
    if (!formula && !strpbrk(cell, "\",;")) {
        fputs(cell, out);
        return;
    }
    fputs(formula ? "\"'" : "\"", out);
    for (const char *c = cell; *c; c++)
        fprintf(out, "%s%c", *c == '"' ? "\"" : "", *c);
    fputc('"', out);
}

static void table(FILE *out, const Table *table) {
    for (size_t i = 0; i < table->cells.n; i++) {
        print_cell(out, table->cells.items[i]);
        fputc((i + 1) % table->columns ? ',' : '\n', out);
    }
}

const Renderer csv_renderer = {.table = table};
