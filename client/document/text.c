/* A document for the terminal, fitted to its width. Lines break at spaces, so a path or a number is
 * never cut. */
#include <ctype.h>
#include <sys/ioctl.h>
#include <utf8proc.h>

#include "client/document/document.h"

enum {
    USUAL_WIDTH = 80,
    LEAST_WIDTH = 40, /* Below this, labels and indents would leave no room for text. */
    LABEL_WIDTH = 10,
    COLUMN_GAP = 2,
    BELOW_INDENT = 4,
    /* Wrapped any narrower, sentences and short cells are hard to read. */
    LEAST_SENTENCE_WIDTH = 30,
    LEAST_CELL_WIDTH = 12,
};

static size_t line_width(FILE *out) {
    const char *variable = getenv("COLUMNS");
    uint64_t columns = 0;
    if (variable && parse_count(variable, &columns) == 0 && columns > 0)
        return MAX(columns, (uint64_t)LEAST_WIDTH);

    /* A stream in memory holds text that is bound for stdout. */
    int fd = fileno(out) >= 0 ? fileno(out) : STDOUT_FILENO;
    struct winsize window;
    if (ioctl(fd, TIOCGWINSZ, &window) == 0 && window.ws_col > 0)
        return MAX((size_t)window.ws_col, (size_t)LEAST_WIDTH);
    return USUAL_WIDTH;
}

static size_t span_width(const char *text, size_t length) {
    size_t width = 0;
    for (size_t at = 0; at < length;) {
        utf8proc_int32_t character = 0;
        utf8proc_ssize_t bytes = utf8proc_iterate((const utf8proc_uint8_t *)text + at,
                                                  (utf8proc_ssize_t)(length - at), &character);
        width += bytes > 0 ? (size_t)utf8proc_charwidth(character) : 1;
        at += bytes > 0 ? (size_t)bytes : 1;
    }
    return width;
}

static size_t text_width(const char *text) {
    return span_width(text, strlen(text));
}

static bool is_unit(const char *word) {
    static const char *const units[] = {"B",  "KiB", "MiB", "GiB",    "TiB",     "TB",   "us",
                                        "ms", "s",   "min", "thread", "threads", "rank", "ranks"};
    size_t length = strcspn(word, " /,;:.)");
    for (size_t i = 0; i < LENGTH(units); i++)
        if (strlen(units[i]) == length && starts_with(word, units[i]))
            return true;
    return false;
}

/* Where the next word ends. A number and its unit count as one. */
static size_t word_end(const char *text, size_t at) {
    size_t start = at + strspn(text + at, " ");
    size_t end = start + strcspn(text + start, " ");
    if (end > start && isdigit((unsigned char)text[end - 1]) && text[end] == ' ' &&
        is_unit(text + end + 1))
        return end + 1 + strcspn(text + end + 1, " ");
    return end;
}

/* The bytes of the words that fit in `room` columns; at least those of one word. */
static size_t line_length(const char *text, size_t room) {
    size_t length = word_end(text, 0);
    size_t width = span_width(text, length);
    while (text[length]) {
        size_t end = word_end(text, length);
        width += span_width(text + length, end - length);
        if (width > room)
            break;
        length = end;
    }
    return length;
}

static size_t widest_word(const char *text) {
    size_t widest = 0;
    while (*text) {
        size_t length = word_end(text, 0);
        widest = MAX(widest, span_width(text, length));
        text += length + strspn(text + length, " ");
    }
    return widest;
}

void print_wrapped(FILE *out, const char *text, size_t column, size_t indent) {
    size_t width = line_width(out);
    for (;;) {
        size_t length = line_length(text, less_by(width, column));
        fprintf(out, "%.*s\n", (int)length, text);
        text += length + strspn(text + length, " ");
        if (!*text)
            return;
        fprintf(out, "%*s", (int)indent, "");
        column = indent;
    }
}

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
    size_t total = layout->indent + COLUMN_GAP * (layout->beside - 1);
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
        padding += layout->widths[column] + COLUMN_GAP - text_width(part);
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
        start = MAX(start, layout->indent + text_width(cell_at(layout, 0, column)) + COLUMN_GAP);
    for (size_t column = 0; column < layout->columns; column++) {
        const char *heading = cell_at(layout, 0, column);
        if (!cell_at(layout, row, column)[0])
            continue;
        size_t padding = start - layout->indent - text_width(heading);
        fprintf(layout->out, "%*s%s%*s", (int)layout->indent, "", heading, (int)padding, "");
        print_wrapped(layout->out, cell_at(layout, row, column), start, start);
    }
}

/* Where the columns do not fit, the first of these that helps is done:
 *   - long text in the last column is wrapped, or goes below its row
 *   - the widest columns are wrapped
 *   - each row becomes a block, with a line for each cell */
static void table(FILE *out, const Table *table) {
    Layout layout = {.out = out,
                     .cells = table->cells.items,
                     .rows = table->cells.n / table->columns,
                     .columns = table->columns,
                     .indent = table->follows_heading ? 2 : 0,
                     .beside = table->columns};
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

static void separate(FILE *out, Block last, Block next) {
    bool continues = last == next && (next == BLOCK_FACT || next == BLOCK_CODE);
    if (last != BLOCK_NONE && last != BLOCK_HEADING && !continues)
        fputc('\n', out);
}

static void paragraph(FILE *out, const char *text) {
    print_wrapped(out, PRINTABLE(text), 0, 0);
}

static void fact(FILE *out, const char *label, const char *text) {
    int taken = fprintf(out, "%-*s ", LABEL_WIDTH - 1, label);
    print_wrapped(out, PRINTABLE(text), (size_t)taken, LABEL_WIDTH);
}

static void code(FILE *out, const char *line) {
    fprintf(out, "  %s\n", PRINTABLE(line));
}

const Renderer text_renderer = {.separate = separate,
                                .heading = paragraph,
                                .paragraph = paragraph,
                                .fact = fact,
                                .code = code,
                                .table = table};
