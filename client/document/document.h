/* What tunectl shows a person is a document: a sequence of blocks, which a renderer turns into
 * text, Markdown, CSV or HTML as they come. Any block may hold a user's bytes, and the renderer
 * keeps them text. */
#pragma once

#include "client/document/table.h"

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
} Document;

/* Each function is optional, and a renderer without it leaves such blocks out. */
typedef struct Renderer {
    /* Comes between two blocks, and at both ends. */
    void (*separate)(FILE *out, Block last, Block next);
    void (*heading)(FILE *out, const char *text);
    void (*paragraph)(FILE *out, const char *text);
    void (*fact)(FILE *out, const char *label, const char *text);
    void (*code)(FILE *out, const char *line);
    void (*table)(FILE *out, const Table *table, bool has_heading);
} Renderer;

extern const Renderer text_renderer, markdown_renderer, csv_renderer, html_renderer;

static inline Document text_document(FILE *out) {
    return (Document){.out = out, .renderer = &text_renderer};
}

void doc_heading(Document *doc, const char *format, ...) PRINTF(2, 3);
void doc_paragraph(Document *doc, const char *format, ...) PRINTF(2, 3);
/* A label has up to 9 characters. An empty one continues the fact before. */
void doc_fact(Document *doc, const char *label, const char *format, ...) PRINTF(3, 4);
/* Lines to paste somewhere. */
void doc_code(Document *doc, const char *lines);
/* Frees the table. */
void doc_table(Document *doc, Table *table);

/* Ends the last block, and returns the stream for something that only one renderer can draw. */
FILE *doc_draw(Document *doc);

/* Prints a table by itself, for the terminal. */
static inline void table_print(Table *table) {
    Document doc = text_document(stdout);
    doc_table(&doc, table);
}
