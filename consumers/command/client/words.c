#include "consumers/command/client/words.h"

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

char *words_fill_in(const char *text, Setting setting, Filling filling) {
    char *filled = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&filled, &size));
    for (const char *c = text; *c; c++) {
        /* "${NAME}" is a shell's own, and the environment gives it the same value. */
        bool opens = *c == '{' && (c == text || c[-1] != '$');
        const char *end = opens ? strchr(c, '}') : NULL;
        int k = end ? knobs_find(setting.knobs, PATH("%.*s", (int)(end - c - 1), c + 1)) : -ENOENT;
        if (k < 0) {
            fputc(*c, out);
            continue;
        }
        const char *value = KNOB_PLAIN_TEXT(&setting.knobs->items[k], setting.values[k]);
        fputs(filling == FILL_FOR_SHELL ? QUOTED(value) : value, out);
        c = end;
    }
    must_succeed(fclose(out));
    return filled;
}

void words_set_environment(Setting setting) {
    for (size_t k = 0; k < setting.knobs->n; k++) {
        const Knob *knob = &setting.knobs->items[k];
        must_succeed(setenv(knob->name, KNOB_PLAIN_TEXT(knob, setting.values[k]), true));
    }
}
