/* A document as part of the report's page. */
#include "client/document/document.h"

const char *html_escape(const char *text, char *buffer) {
    buffer[0] = '\0';
    for (const char *c = PRINTABLE(text); *c && strlen(buffer) + 8 < HTML_TEXT_SIZE; c++)
        text_append(buffer, HTML_TEXT_SIZE, strchr("<>&'\"", *c) ? "&#%d;" : "%c", *c);
    return buffer;
}

static void separate(FILE *out, Block last, Block next) {
    if (last == next)
        return;
    if (last == BLOCK_FACT || last == BLOCK_CODE)
        fputs(last == BLOCK_FACT ? "</table>\n" : "</pre>\n", out);
    if (next == BLOCK_FACT || next == BLOCK_CODE)
        fputs(next == BLOCK_FACT ? "<table class=facts>\n" : "<pre>", out);
}

static void heading(FILE *out, const char *text) {
    fprintf(out, "<h3>%s</h3>\n", HTML(text));
}

static void paragraph(FILE *out, const char *text) {
    fprintf(out, "<p>%s</p>\n", HTML(text));
}

static void fact(FILE *out, const char *label, const char *text) {
    bool warns = streq(label, "Warning") || streq(label, "Stale");
    fprintf(out, "<tr%s><th>%s<td>%s\n", warns ? " class=warning" : "", HTML(label), HTML(text));
}

static void code(FILE *out, const char *line) {
    fprintf(out, "%s\n", HTML(line));
}

static void table(FILE *out, const Table *table) {
    /* A longer cell is a sentence, and may be wrapped. */
    enum { LONGEST_FIGURE = 32 };
    fputs("<div class=scroll><table>", out);
    for (size_t i = 0; i < table->cells.n; i++) {
        const char *cell = table->cells.items[i];
        fprintf(out, "%s<%s%s>%s", i % table->columns ? "" : "\n<tr>",
                i < table->columns ? "th" : "td",
                strlen(cell) > LONGEST_FIGURE ? " class=wrap" : "", HTML(cell));
    }
    fputs("</table></div>\n", out);
}

const Renderer html_renderer = {.separate = separate,
                                .heading = heading,
                                .paragraph = paragraph,
                                .fact = fact,
                                .code = code,
                                .table = table};
