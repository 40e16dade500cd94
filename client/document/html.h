/* Text inside HTML. */
#pragma once

/* Safe between tags and in a quoted attribute. It lives to the end of the enclosing block. */
enum { HTML_TEXT_SIZE = 4096 };
const char *html_escape(const char *text, char *buffer);
#define HTML(text) html_escape((text), (char[HTML_TEXT_SIZE]){0})
