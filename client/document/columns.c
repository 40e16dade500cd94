#include "client/document/columns.h"

#include "base/files.h"
#include "client/document/wrap.h"

enum {
    GAP = 2,
    BELOW_INDENT = 4,
    /* Wrapped any narrower, sentences and short cells are hard to read. */
    LEAST_SENTENCE_WIDTH = 30,
    LEAST_CELL_WIDTH = 12,
};

typedef struct Layout {
    FILE *out;
    char *const *cells;
    size_t rows, columns, indent;
    size_t beside; /* How many columns stand side by side. One that is left goes below its row. */
    size_t widths[MAX_COLUMNS], least_widths[MAX_COLUMNS];
} Layout;

static const char *cell_at(const Layout *layout, size_t row, size_t column) {
    return layout->cells[row * layout->columns + column];
}

static void measure(Layout *layout) {
    for (size_t i = 0; i < layout->rows * layout->columns; i++) {
        size_t column = i % layout->columns;
        size_t width = text_width(layout->cells[i]);
        size_t least = MAX(widest_word(layout->cells[i]), MIN(width, (size_t)LEAST_CELL_WIDTH));
        layout->widths[column] = MAX(layout->widths[column], width);
        layout->least_widths[column] = MAX(layout->least_widths[column], least);
    }
}

static size_t total_width(const Layout *layout) {
    size_t total = layout->indent + GAP * (layout->beside - 1);
    for (size_t column = 0; column < layout->beside; column++)
        total += layout->widths[column];
    return total;
}

static void place_sentences(Layout *layout, size_t width) {
    size_t last = layout->columns - 1;
    if (last == 0 || total_width(layout) <= width || layout->widths[last] <= LEAST_SENTENCE_WIDTH)
        return;
    size_t start = total_width(layout) - layout->widths[last];
    if (start + MAX(layout->least_widths[last], (size_t)LEAST_SENTENCE_WIDTH) <= width)
        layout->widths[last] = width - start;
    else
        layout->beside = last;
}

/* Returns false if the columns cannot be made to fit. */
static bool narrow(Layout *layout, size_t width) {
    while (total_width(layout) > width) {
        size_t *widest = NULL;
        for (size_t column = 0; column < layout->beside; column++) {
            size_t *candidate = &layout->widths[column];
            if (*candidate > layout->least_widths[column] && (!widest || *candidate > *widest))
                widest = candidate;
        }
        if (!widest)
            return false;
        (*widest)--;
    }
    return true;
}

/* Prints what fits of each cell, and moves on in them. Returns whether any text is left. */
static bool print_line(const Layout *layout, const char *rest[]) {
    bool more = false;
    size_t padding = layout->indent;
    for (size_t column = 0; column < layout->beside; column++) {
        size_t length = line_length(rest[column], layout->widths[column]);
        const char *part = PATH("%.*s", (int)length, rest[column]);
        /* Padding waits for text, so that no line ends in spaces. */
        if (length > 0) {
            fprintf(layout->out, "%*s%s", (int)padding, "", part);
            padding = 0;
        }
        padding += layout->widths[column] + GAP - text_width(part);
        rest[column] += length + strspn(rest[column] + length, " ");
        more |= rest[column][0] != '\0';
    }
    fputc('\n', layout->out);
    return more;
}

static void print_row(const Layout *layout, size_t row) {
    const char *rest[MAX_COLUMNS];
    for (size_t column = 0; column < layout->beside; column++)
        rest[column] = cell_at(layout, row, column);
    while (print_line(layout, rest))
        continue;

    const char *last = cell_at(layout, row, layout->columns - 1);
    if (layout->beside == layout->columns || !last[0])
        return;
    size_t start = layout->indent + BELOW_INDENT;
    fprintf(layout->out, "%*s", (int)start, "");
    print_wrapped(layout->out, last, start, start);
}

static void print_block(const Layout *layout, size_t row) {
    size_t start = 0;
    for (size_t column = 0; column < layout->columns; column++)
        start = MAX(start, layout->indent + text_width(cell_at(layout, 0, column)) + GAP);
    for (size_t column = 0; column < layout->columns; column++) {
        const char *heading = cell_at(layout, 0, column);
        if (!cell_at(layout, row, column)[0])
            continue;
        size_t padding = start - layout->indent - text_width(heading);
        fprintf(layout->out, "%*s%s%*s", (int)layout->indent, "", heading, (int)padding, "");
        print_wrapped(layout->out, cell_at(layout, row, column), start, start);
    }
}

void columns_print(FILE *out, const StringList *cells, size_t columns, size_t indent) {
    Layout layout = {.out = out,
                     .cells = cells->items,
                     .rows = cells->n / columns,
                     .columns = columns,
                     .indent = indent,
                     .beside = columns};
    size_t width = line_width(out);
    measure(&layout);
    place_sentences(&layout, width);
    if (narrow(&layout, width)) {
        for (size_t row = 0; row < layout.rows; row++)
            print_row(&layout, row);
        return;
    }
    for (size_t row = 1; row < layout.rows; row++) {
        if (row > 1)
            fputc('\n', out);
        print_block(&layout, row);
    }
}
