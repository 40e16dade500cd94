#include "consumers/deepspeed/client/format.h"

#include "base/files.h"
#include "consumers/deepspeed/client/config/config.h"

static const char *section_text(Setting setting, const char *indent, char buffer[PATH_MAX]) {
    path_format(buffer, "%s\"aio\": {\n", indent);
    for (AioKey key = 0; key < AIO_USE_GDS; key++)
        text_append(buffer, PATH_MAX, "%s  \"%s\": %s%s\n", indent, aio_key_names[key],
                    AIO_VALUE_TEXT(aio_from_setting(setting), key),
                    key + 1 < AIO_USE_GDS ? "," : "");
    text_append(buffer, PATH_MAX, "%s}\n", indent);
    return buffer;
}

void deepspeed_advise(Document *doc, const Result *result) {
    if (result->workload.engine != ENGINE_LIBAIO) {
        doc_paragraph(doc, "DeepSpeed uses libaio, so this result is not for its config.");
        return;
    }
    doc_paragraph(doc, "Paste this at the top level of DeepSpeed's config:");
    doc_code(doc, section_text(result->setting, "", (char[PATH_MAX]){0}));
}

static void print(FILE *out, const Mount *mount) {
    fprintf(out, "{\n%s}\n", section_text(mount->result.setting, "  ", (char[PATH_MAX]){0}));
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
