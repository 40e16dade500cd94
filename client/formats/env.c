/* Variables for a shell, or for a unit's EnvironmentFile=. */
#include <ctype.h>

#include "client/cli/consumers.h"
#include "client/formats/formats.h"

/* Double quotes are the one form that both read alike. */
void env_print_variable(FILE *out, const char *name, const char *text) {
    fprintf(out, "%s=\"", name);
    for (const char *c = PRINTABLE(text); *c; c++)
        fprintf(out, "%s%c", strchr("\"\\$`", *c) ? "\\" : "", *c);
    fputs("\"\n", out);
}

static void print_text(FILE *out, const char *name, const char *text) {
    env_print_variable(out, PATH("AIOTUNE_%s", name), text);
}

static void print_number(FILE *out, const char *name, uint64_t number) {
    fprintf(out, "AIOTUNE_%s=%ju\n", name, (uintmax_t)number);
}

static void print_knob(FILE *out, const Knob *knob, uint32_t value) {
    char name[KNOB_TEXT_SIZE];
    TEXT_SET(name, knob->name);
    for (char *c = name; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    if (knob->kind == KNOB_FLAG || knob->kind == KNOB_CHOICE)
        print_text(out, name, KNOB_PLAIN_TEXT(knob, value));
    else
        print_number(out, name, value);
}

static void print(FILE *out, const Mount *mount) {
    const Result *found = &mount->result;
    print_text(out, "STATUS", freshness_names[found->status]);
    const ClientOps *client = client_of(consumer_of(&found->workload));
    if (client->print_variables) {
        client->print_variables(out, found);
        print_text(out, "DEVICE_ID", found->device.id);
        return;
    }
    print_text(out, "SOURCE", source_names[found->source]);
    print_text(out, "DEVICE_ID", found->device.id);
    print_text(out, "DEVICE_MODEL", found->device.model);
    if (workload_has_aio(&found->workload)) {
        print_text(out, "ENGINE", engine_names[found->workload.engine]);
        print_number(out, "IO_SIZE", found->workload.io_size);
    }
    print_number(out, "RANKS", found->workload.ranks);
    for (size_t k = 0; k < found->setting.knobs->n; k++)
        print_knob(out, &found->setting.knobs->items[k], found->setting.values[k]);
    if (found->read.bytes_per_second)
        print_number(out, "READ_BYTES_PER_SECOND", found->read.bytes_per_second);
    if (found->write.bytes_per_second)
        print_number(out, "WRITE_BYTES_PER_SECOND", found->write.bytes_per_second);
}

const Format env_format = {
    .name = "env",
    .pattern = "^AIOTUNE_STATUS=" ANY_LINE "((AIOTUNE_[A-Z0-9_]+=" ANY_LINE ")+"
               "AIOTUNE_(READ|WRITE)_BYTES_PER_SECOND=|"
               "([A-Za-z0-9_]+=" ANY_LINE ")*AIOTUNE_DEVICE_ID=)" ANY_LINE "$",
    .print = print,
};
