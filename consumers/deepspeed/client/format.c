/* The `aio` section of DeepSpeed's configuration. */
#include "client/formats/formats.h"
#include "consumers/deepspeed/client/config/config.h"

void deepspeed_print_section(FILE *out, Aio aio, const char *indent) {
    fprintf(out, "%s\"aio\": {\n", indent);
    for (AioKey key = 0; key < AIO_USE_GDS; key++)
        fprintf(out, "%s  \"%s\": %s%s\n", indent, aio_key_names[key], AIO_VALUE_TEXT(aio, key),
                key + 1 < AIO_USE_GDS ? "," : "");
    fprintf(out, "%s}\n", indent);
}

static int print(FILE *out, const Mount *mount) {
    fputs("{\n", out);
    deepspeed_print_section(out, aio_from_setting(mount->result.setting), "  ");
    fputs("}\n", out);
    return 0;
}

const Format deepspeed_format = {.name = "deepspeed",
                                 .engine = ENGINE_LIBAIO,
                                 .needs_aio = true,
                                 .pattern =
                                     "^[{]\n  \"aio\": [{]\n"
                                     "(    "
                                     "\"(block_size|queue_depth|thread_count|intra_op_parallelism|"
                                     "single_submit|overlap_events)\": [a-z0-9]+,?\n){6}"
                                     "  [}]\n[}]\n$",
                                 .is_json = true,
                                 .print = print};
