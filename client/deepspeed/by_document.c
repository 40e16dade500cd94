#include "client/deepspeed/check.h"
#include "client/deepspeed/merge.h"

Aio config_check(const Hjson *document, const char *fix, Findings *findings) {
    CLEANUP(ds_config_done) DsConfig config = {0};
    Error error;
    if (ds_config_parse(document->text, &config, &error) == 0)
        return ds_config_check(&config, fix, findings);
    findings_add(findings, SEVERITY_PROBLEM, "unreadable", NULL, "%s", error.message);
    return (Aio){0};
}

int config_nvme_paths(const Hjson *document, StringList *ret) {
    CLEANUP(ds_config_done) DsConfig config = {0};
    if (ds_config_parse(document->text, &config, &(Error){0}) < 0)
        return 0;
    return ds_config_nvme_paths(&config, ret);
}

int config_merge(const char *text, Aio setting, char **ret, Error *error) {
    return ds_config_merge(text, setting, ret, error);
}

const Member *config_next_misplaced(const Hjson *document, const Member *after) {
    const Member *zero = hjson_find(document, hjson_root(document), "zero_optimization");
    return ds_config_next_misplaced(&(DsConfig){.document = *document, .zero = zero}, after);
}
