#include "client/calls/label.h"

#include "base/text.h"

const Option label_options[] = {
    {"label", "TEXT", "store this note with the run, for history and the report"},
    {0},
};

int label_read(const Arguments *arguments, char ret[LABEL_SIZE], Error *error) {
    const char *label = option_text(arguments, "label") ?: "";
    if (strlen(label) >= LABEL_SIZE)
        return fail(error, EINVAL, "--label: it has %zu bytes, and the limit is %d", strlen(label),
                    LABEL_SIZE - 1);
    text_copy(ret, LABEL_SIZE, label);
    return 0;
}
