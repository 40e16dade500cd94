/* A document as Markdown. */
#include "client/document/document.h"

static void separate(FILE *out, Block last, Block next) {
    if (last != BLOCK_NONE && !(last == next && (next == BLOCK_FACT || next == BLOCK_CODE)))
        fputc('\n', out);
}

static void print_escaped(FILE *out, const char *before, const char *text, const char *after) {
    fputs(before, out);
    for (const char *c = PRINTABLE(text); *c; c++)
        fprintf(out, "%s%c", strchr("\\|<>[]*`&", *c) ? "\\" : "", *c);
    fputs(after, out);
}

static void paragraph(FILE *out, const char *text) {
    print_escaped(out, "", text, "\n");
}

static void fact(FILE *out, const char *label, const char *text) {
    fprintf(out, label[0] ? "- %s: " : "  - %s", label);
    paragraph(out, text);
}

static void code(FILE *out, const char *line) {
    fprintf(out, "    %s\n", PRINTABLE(line));
}

static void table(FILE *out, const Table *table) {
    for (size_t i = 0; i < table->cells.n; i++) {
        print_escaped(out, "| ", table->cells.items[i], (i + 1) % table->columns ? " " : " |\n");
        for (size_t column = 0; i + 1 == table->columns && column <= i; column++)
            fputs(column < i ? "|---" : "|---|\n", out);
    }
}

const Renderer markdown_renderer = {.separate = separate,
                                    .heading = paragraph,
                                    .paragraph = paragraph,
                                    .fact = fact,
                                    .code = code,
                                    .table = table};
