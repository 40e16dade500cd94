#include "client/document/table.h"

#include <stdarg.h>

#include "base/text.h"
#include "base/units.h"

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
    strings_add(&table->cells, PRINTABLE(text));
}

void table_add_number(Table *table, uint64_t number) {
    /* With a precision of 0, a zero prints as nothing. */
    table_add(table, "%.0ju", (uintmax_t)number);
}

void table_add_rate(Table *table, Rate rate) {
    table_add(table, "%s", rate.bytes_per_second ? RATE_TEXT(rate.bytes_per_second) : "-");
}

void table_add_texts(Table *table, const char *const *texts) {
    for (; *texts; texts++)
        table_add(table, "%s", *texts);
}

const char *knob_headings(const KnobSet *knobs, char buffer[PATH_MAX]) {
    buffer[0] = '\0';
    for (size_t k = 0; k < knobs->n; k++)
        text_append(buffer, PATH_MAX, "%s%s", k > 0 ? "\t" : "", knobs->items[k].name);
    return buffer;
}

void table_add_setting(Table *table, const KnobSet *knobs, Setting setting) {
    for (size_t k = 0; k < knobs->n; k++)
        table_add(table, "%s",
                  setting.knobs == knobs ? KNOB_PLAIN_TEXT(&knobs->items[k], setting.values[k])
                                         : "");
}
