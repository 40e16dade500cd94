#include "client/document/document.h"

/* Returns whether the renderer shows such a block. */
static bool begin(Document *doc, Block block, bool is_shown) {
    if (!is_shown)
        return false;
    if (doc->renderer->separate && !doc->compact)
        doc->renderer->separate(doc->out, doc->last, block);
    doc->last = block;
    return true;
}

void doc_heading(Document *doc, const char *format, ...) {
    char text[PATH_MAX];
    if (begin(doc, BLOCK_HEADING, doc->renderer->heading))
        doc->renderer->heading(doc->out, FORMAT_ARGUMENTS(text, sizeof text, format));
}

void doc_paragraph(Document *doc, const char *format, ...) {
    char text[PATH_MAX];
    if (begin(doc, BLOCK_PARAGRAPH, doc->renderer->paragraph))
        doc->renderer->paragraph(doc->out, FORMAT_ARGUMENTS(text, sizeof text, format));
}

void doc_fact(Document *doc, const char *label, const char *format, ...) {
    char text[PATH_MAX];
    if (begin(doc, BLOCK_FACT, doc->renderer->fact))
        doc->renderer->fact(doc->out, label, FORMAT_ARGUMENTS(text, sizeof text, format));
}

void doc_code(Document *doc, const char *lines) {
    while (*lines && begin(doc, BLOCK_CODE, doc->renderer->code)) {
        size_t length = strcspn(lines, "\n");
        doc->renderer->code(doc->out, PATH("%.*s", (int)length, lines));
        lines += length + (lines[length] == '\n');
    }
}

void doc_table(Document *doc, Table *table) {
    table->follows_heading = doc->last == BLOCK_HEADING;
    if (begin(doc, BLOCK_TABLE, doc->renderer->table))
        doc->renderer->table(doc->out, table);
    string_list_clear(&table->cells);
}

FILE *doc_draw(Document *doc) {
    begin(doc, BLOCK_NONE, true);
    return doc->out;
}

Table table_start(const char *headings) {
    Table table = {0};
    AUTO_FREE char *copy = must(strdup(headings));
    for (char *rest = copy; rest && table.columns < MAX_COLUMNS; table.columns++)
        TABLE_ADD(&table, strsep(&rest, "\t"));
    return table;
}

void table_add_texts(Table *table, const char *const *texts) {
    for (; *texts; texts++)
        strings_add(&table->cells, PRINTABLE(*texts));
}

const char *knob_headings(const KnobSet *knobs, char buffer[PATH_MAX]) {
    buffer[0] = '\0';
    for (size_t k = 0; k < knobs->n; k++)
        text_append(buffer, PATH_MAX, "%s%s", k > 0 ? "\t" : "", knobs->items[k].name);
    return buffer;
}

void table_add_setting(Table *table, const KnobSet *knobs, Setting setting) {
    for (size_t k = 0; k < knobs->n; k++)
        TABLE_ADD(table, setting.knobs == knobs
                             ? KNOB_PLAIN_TEXT(&knobs->items[k], setting.values[k])
                             : "");
}
