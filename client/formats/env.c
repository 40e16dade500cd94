/* Variables for a shell, or for a unit's EnvironmentFile=. */
#include "base/text.h"
#include "client/formats/formats.h"

/* Double quotes are the one form that both read alike. */
static void print_text(FILE *out, const char *name, const char *text) {
    fprintf(out, "AIOTUNE_%s=\"", name);
    for (const char *c = PRINTABLE(text); *c; c++)
        fprintf(out, "%s%c", strchr("\"\\$`", *c) ? "\\" : "", *c);
    fputs("\"\n", out);
}

static void print_number(FILE *out, const char *name, uint64_t number) {
    fprintf(out, "AIOTUNE_%s=%ju\n", name, (uintmax_t)number);
}

static int print(FILE *out, const Mount *mount) {
    const Recommendation *found = &mount->recommendation;
    print_text(out, "STATUS", status_names[found->status]);
    print_text(out, "SOURCE", source_names[found->source]);
    print_text(out, "DEVICE_ID", found->device.id);
    print_text(out, "DEVICE_MODEL", found->device.model);
    print_text(out, "ENGINE", engine_names[found->workload.engine]);
    print_number(out, "IO_SIZE", found->workload.io_size);
    print_number(out, "RANKS", found->workload.ranks);
    print_number(out, "BLOCK_SIZE", found->aio.block_size);
    print_number(out, "QUEUE_DEPTH", found->aio.queue_depth);
    print_number(out, "THREADS", found->aio.threads);
    print_text(out, "SINGLE_SUBMIT", bool_text(found->aio.single_submit));
    print_text(out, "OVERLAP_EVENTS", bool_text(found->aio.overlap_events));
    if (found->workload.read)
        print_number(out, "READ_BYTES_PER_SECOND", found->read.bytes_per_second);
    if (found->workload.write)
        print_number(out, "WRITE_BYTES_PER_SECOND", found->write.bytes_per_second);
    return 0;
}

const Format env_format = {.name = "env", .print = print};
