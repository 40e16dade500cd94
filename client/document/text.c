/* A document for the terminal, fitted to its width. */
#include "base/text.h"
#include "client/document/columns.h"
#include "client/document/wrap.h"

static void separate(FILE *out, Block last, Block next) {
    bool continues = last == next && (next == BLOCK_FACT || next == BLOCK_CODE);
    if (last != BLOCK_NONE && last != BLOCK_HEADING && !continues)
        fputc('\n', out);
}

static void paragraph(FILE *out, const char *text) {
    print_paragraph(out, "%s", text);
}

static void fact(FILE *out, const char *label, const char *text) {
    print_labelled(out, label, "%s", text);
}

static void code(FILE *out, const char *line) {
    fprintf(out, "  %s\n", PRINTABLE(line));
}

static void table(FILE *out, const Table *table, bool has_heading) {
    columns_print(out, &table->cells, table->columns, has_heading ? 2 : 0);
}

const Renderer text_renderer = {.separate = separate,
                                .heading = paragraph,
                                .paragraph = paragraph,
                                .fact = fact,
                                .code = code,
                                .table = table};
