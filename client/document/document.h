/* What tunectl shows a person is a document: a sequence of blocks, which a renderer turns into
 * text, Markdown, CSV or HTML as they come. Any block may hold a user's bytes, and the renderer
 * keeps them text. */
#pragma once

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "proto/wire.h"

enum { MAX_COLUMNS = 72 };

typedef struct Table {
    size_t columns;
    StringList cells; /* The headings, and then each row. All are safe for the terminal. */
    bool follows_heading;
} Table;

/* `headings` are separated by tabs. */
Table table_start(const char *headings);

/* Adds a cell for each text. */
void table_add_texts(Table *table, const char *const *texts);
#define TABLE_ADD(table, ...) table_add_texts((table), (const char *const[]){__VA_ARGS__, NULL})

#define NUMBER_TEXT(number) PATH("%ju", (uintmax_t)(number))
/* With a precision of 0, a zero prints as nothing. */
#define NONZERO_TEXT(number) PATH("%.0ju", (uintmax_t)(number))

/* A setting as columns of plain values, one for each of these knobs. They stay empty for a setting
 * of other knobs. */
const char *knob_headings(const KnobSet *knobs, char buffer[PATH_MAX]);
#define KNOB_HEADINGS(knobs) knob_headings((knobs), (char[PATH_MAX]){0})
void table_add_setting(Table *table, const KnobSet *knobs, Setting setting);

typedef enum Block {
    BLOCK_NONE,
    BLOCK_HEADING,
    BLOCK_PARAGRAPH,
    BLOCK_FACT,
    BLOCK_CODE,
    BLOCK_TABLE
} Block;

typedef struct Document {
    FILE *out;
    const struct Renderer *renderer;
    Block last;
    bool compact; /* Its blocks make one message, so no blank line separates them. */
} Document;

/* Each function is optional, and a renderer without it leaves such blocks out. */
typedef struct Renderer {
    /* Comes between two blocks, and at both ends. */
    void (*separate)(FILE *out, Block last, Block next);
    void (*heading)(FILE *out, const char *text);
    void (*paragraph)(FILE *out, const char *text);
    void (*fact)(FILE *out, const char *label, const char *text);
    void (*code)(FILE *out, const char *line);
    void (*table)(FILE *out, const Table *table);
} Renderer;

extern const Renderer text_renderer, markdown_renderer, csv_renderer, html_renderer;

static inline Document text_document(FILE *out) {
    return (Document){.out = out, .renderer = &text_renderer};
}

void doc_heading(Document *doc, const char *format, ...) PRINTF(2, 3);
void doc_paragraph(Document *doc, const char *format, ...) PRINTF(2, 3);
/* Labels of up to 9 characters line up. An empty one continues the fact before. */
void doc_fact(Document *doc, const char *label, const char *format, ...) PRINTF(3, 4);
/* Lines to paste somewhere. */
void doc_code(Document *doc, const char *lines);
/* Frees the table. */
void doc_table(Document *doc, Table *table);

/* Ends the last block, and returns the stream for something that only one renderer can draw. */
FILE *doc_draw(Document *doc);

/* For the terminal: prints the text and a newline, and breaks lines at spaces. `column` columns of
 * the first line are taken already, and the later lines begin with `indent` spaces. The text must
 * be safe for the terminal. */
void print_wrapped(FILE *out, const char *text, size_t column, size_t indent);

/* Safe between tags and in a quoted attribute. It lives to the end of the enclosing block. */
enum { HTML_TEXT_SIZE = 4096 };
const char *html_escape(const char *text, char *buffer);
#define HTML(text) html_escape((text), (char[HTML_TEXT_SIZE]){0})
