#include "client/table.h"

#include <stdarg.h>

#include "client/tunectl.h"

enum { MAX_COLUMNS = 72 };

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

static size_t count_characters(const char *text) {
    size_t n = 0;
    for (; *text; text++)
        n += ((unsigned char)*text & 0xC0) != 0x80;
    return n;
}

void table_finish(Table *table, const char *indent) {
    size_t widths[MAX_COLUMNS] = {0}, padding = 0;
    for (size_t i = 0; i < table->cells.n; i++)
        widths[i % table->columns] =
            MAX(widths[i % table->columns], count_characters(table->cells.items[i]));
    for (size_t i = 0; i < table->cells.n && !table->failed; i++) {
        const char *cell = table->cells.items[i];
        size_t column = i % table->columns;
        if (column == 0) {
            fputs(indent, stdout);
            padding = 0;
        }
        /* Padding waits for text, so that no line ends in spaces. */
        if (cell[0]) {
            printf("%*s%s", (int)padding, "", cell);
            padding = 0;
        }
        padding += widths[column] - count_characters(cell) + 2;
        if (column + 1 == table->columns)
            putchar('\n');
    }
    if (table->failed)
        notice("out of memory");
    string_list_clear(&table->cells);
}
