/* The list of formats, and those that take only a few lines. */
#include "client/formats/formats.h"

#include "client/cli/consumers.h"
#include "client/print/print.h"
#include "render/metrics.h"

static void print_text(FILE *out, const Mount *mount) {
    Document doc = text_document(out);
    result_describe(&doc, &mount->result, NULL);
    result_advise(&doc, &mount->result);
}

static const Format text_format = {
    .name = "text",
    /* It has labelled lines, and then perhaps a sentence and the indented lines to paste. */
    .pattern = "^Device    " ANY_LINE "( " ANY_LINE ")*Workload  " ANY_LINE
               "([A-Z ][a-z ]{8} " ANY_LINE ")+"
               "(\n[A-Z]([^\n]*[^:.\n]\n)*[^\n]*[:.]\n(\n(  " ANY_LINE ")+)?)?$",
    .shows_warnings = true,
    .print = print_text,
};

static void print_result(FILE *out, const Mount *mount) {
    AUTO_JSON json_object *object = must(schema_encode(&Result_schema, &mount->result));
    fprintf(out, "%s\n", must(json_pretty(object)));
}

static const Format json_format = {
    .name = "json",
    .pattern = "^[{]\n  \"status\": \"(fresh|stale)\",\n  \"stale_reasons\": .*\n[}]\n$",
    .is_json = true,
    .shows_warnings = true,
    .print = print_result,
};

static void print_metrics(FILE *out, const Mount *mount) {
    metrics_print(out, mount, 1);
}

static const Format prometheus_format = {
    .name = "prometheus",
    .pattern = "^((# HELP |# TYPE )?aiotune_" ANY_LINE ")+$",
    .needs_mount = true,
    .shows_warnings = true,
    .print = print_metrics,
};

/* NULL past the last. The consumers' own come after the usual ones. */
static const Format *format_at(size_t index) {
    static const Format *const usual[] = {&text_format,  &json_format,       &env_format,
                                          &fio_format,   &prometheus_format, &seastar_format,
                                          &iocost_format};
    if (index < LENGTH(usual))
        return usual[index];
    size_t at = LENGTH(usual);
    FOR_EACH_CONSUMER(consumer) {
        const ClientOps *client = client_of(consumer);
        for (size_t i = 0; i < LENGTH(client->formats); i++)
            if (client->formats[i] && at++ == index)
                return client->formats[i];
    }
    return NULL;
}

const Format *format_find(const char *name) {
    size_t i = 0;
    while (format_at(i) && !streq(format_at(i)->name, name))
        i++;
    return format_at(i);
}

const char *format_list_names(char buffer[PATH_MAX]) {
    for (size_t i = 0; format_at(i); i++)
        text_append(buffer, PATH_MAX, "%s%s", i > 0 ? ", " : "", format_at(i)->name);
    return buffer;
}
