#include "consumers/command/client/output.h"

#include <ctype.h>

#include "base/units.h"

static bool is_thousands(const char *text) {
    return text[0] == ',' && strspn(text + 1, "0123456789") == 3;
}

/* Programs such as fio change the unit as a rate grows, so to ignore it would reverse the order. */
static double scale_of(const char *suffix) {
    static const char prefixes[] = "KMGT";
    suffix += suffix[0] == ' ';
    const char *prefix = suffix[0] ? strchr(prefixes, suffix[0] == 'k' ? 'K' : suffix[0]) : NULL;
    if (!prefix || (isalpha((unsigned char)suffix[1]) && !strchr("iBb", suffix[1])))
        return 1;
    double scale = 1;
    for (const char *step = prefixes; step <= prefix; step++)
        scale *= suffix[1] == 'i' ? 1024 : 1000;
    return scale;
}

bool score_parse(const char *text, double *ret) {
    const char *start = text + strcspn(text, "0123456789");
    /* The scanner wants a digit before the point, and no separators. */
    char plain[64] = "0";
    size_t length = 0;
    if (start > text && start[-1] == '.') {
        start--;
        length++;
    }
    for (const char *c = start; *c && length + 1 < sizeof plain; c++)
        if (!is_thousands(c))
            plain[length++] = *c;
    const char *cursor = plain;
    while (cursor[0] == '0' && isdigit((unsigned char)cursor[1]))
        cursor++;
    double number = 0;
    if (!start[0] || scan_real(&cursor, &number) < 0)
        return false;
    bool is_negative = start > text && start[-1] == '-';
    *ret = (is_negative ? -number : number) * scale_of(cursor);
    return true;
}

void output_end_line(Output *output) {
    regmatch_t matches[2];
    output->line[output->line_length] = '\0';
    output->line_length = 0;
    if (!output->pattern ||
        regexec(output->pattern, output->line, LENGTH(matches), matches, 0) != 0)
        return;
    regmatch_t match = matches[matches[1].rm_so >= 0];
    output->line[match.rm_eo] = '\0';
    output->has_score |= score_parse(output->line + match.rm_so, &output->score);
}

static void add_to_tail(Output *output, const char *bytes, size_t size) {
    size_t room = sizeof output->tail - 1;
    size_t added = MIN(size, room);
    size_t length = strlen(output->tail);
    size_t kept = MIN(length, room - added);
    memmove(output->tail, output->tail + length - kept, kept);
    for (size_t i = 0; i < added; i++)
        output->tail[kept + i] = (char)(bytes[size - added + i] ?: ' ');
    output->tail[kept + added] = '\0';
}

void output_add(Output *output, const char *bytes, size_t size) {
    add_to_tail(output, bytes, size);
    for (size_t i = 0; output->pattern && i < size; i++) {
        if (bytes[i] == '\n' || bytes[i] == '\r')
            output_end_line(output);
        else if (output->line_length + 1 < sizeof output->line)
            output->line[output->line_length++] = (char)(bytes[i] ?: ' ');
    }
}
