#include "client/report/html.h"

#include "base/text.h"

const char *html_escape(const char *text, char *buffer) {
    buffer[0] = '\0';
    for (const char *c = PRINTABLE(text); *c && strlen(buffer) + 8 < HTML_TEXT_SIZE; c++)
        text_append(buffer, HTML_TEXT_SIZE, strchr("<>&'\"", *c) ? "&#%d;" : "%c", *c);
    return buffer;
}
