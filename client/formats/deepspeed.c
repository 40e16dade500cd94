/* The `aio` section of DeepSpeed's configuration. */
#include "client/formats/formats.h"

/* The thread count is thread_count up to DeepSpeed 0.16.3 and intra_op_parallelism after it. Each
 * release ignores the other key. */
void deepspeed_print_section(FILE *out, Setting aio, const char *indent) {
    fprintf(out, "%s\"aio\": {\n", indent);
    fprintf(out, "%s  \"block_size\": %u,\n", indent, aio.block_size);
    fprintf(out, "%s  \"queue_depth\": %u,\n", indent, aio.queue_depth);
    fprintf(out, "%s  \"thread_count\": %u,\n", indent, aio.threads);
    fprintf(out, "%s  \"intra_op_parallelism\": %u,\n", indent, aio.threads);
    fprintf(out, "%s  \"single_submit\": %s,\n", indent, aio.single_submit ? "true" : "false");
    fprintf(out, "%s  \"overlap_events\": %s\n", indent, aio.overlap_events ? "true" : "false");
    fprintf(out, "%s}\n", indent);
}

static int print(FILE *out, const Recommendation *recommendation) {
    fputs("{\n", out);
    deepspeed_print_section(out, recommendation->aio, "  ");
    fputs("}\n", out);
    return 0;
}

const Format deepspeed_format = {
    .name = "deepspeed", .engine = ENGINE_LIBAIO, .is_json = true, .print = print};
