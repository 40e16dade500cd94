#include "client/deepspeed/answer_file.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "client/cli/user_file.h"
#include "proto/json.h"

bool answer_file_is(const char *path) {
    const char *suffix = strrchr(path, '.');
    bool named_json = suffix && streq(suffix, ".json");
    struct stat status;
    if (stat(path, &status) < 0)
        return named_json || streq(path, "-");
    if (!S_ISREG(status.st_mode))
        return S_ISFIFO(status.st_mode);
    /* Any other file stands for the mount that it is on. */
    char start[16];
    file_read_text(path, start, sizeof start);
    return named_json || start[0] == '{' || starts_with(start, UTF8_MARK "{");
}

static int wrap_answer(json_object *object, Export *ret, Error *error) {
    SCOPED(Export) export = {.format = EXPORT_FORMAT, .version = EXPORT_VERSION};
    Exported *result = LIST_APPEND(export.results);
    if (!result)
        return fail_memory(error);
    int r = schema_decode(&Recommendation_schema, object, IGNORE_UNKNOWN, &result->recommendation,
                          error);
    if (r == -EINVAL)
        return fail(error, r,
                    "it is neither a published answer nor an export: %s is missing, mistyped or "
                    "out of range",
                    error->message);
    if (r == 0)
        r = export_check(&export, error);
    if (r < 0)
        return r;
    *ret = export;
    export = (Export){0};
    return 0;
}

static int parse(const char *text, Export *ret, Error *error) {
    AUTO_JSON json_object *object = NULL;
    int r = json_parse(text, strlen(text), JSON_DEFAULT_DEPTH, &object, error);
    if (r < 0)
        return r;
    if (json_object_object_get(object, "format"))
        return export_parse(text, ret, error);
    return wrap_answer(object, ret, error);
}

int answer_file_read(const char *path, Export *ret, Error *error) {
    CLEANUP(text_file_done) TextFile file = {0};
    if (user_text_read(path, "the answer", &file, error) < 0)
        return -EIO;
    if (parse(file.text, ret, error) < 0)
        return fail(error, EIO, "cannot use %s: %s", path, error->message);
    return 0;
}

static bool is_candidate(const Exported *result, const WorkloadOptions *wanted, const char *mount) {
    if (mount && !streq(result->mount, mount))
        return false;
    return workload_matches(&result->recommendation.workload, wanted);
}

static const Recommendation *choose_for_mount(const Export *export, const WorkloadOptions *wanted,
                                              const char *mount) {
    const Workload preferred = workload_from_options(wanted);
    const Recommendation *newest = NULL;
    FOR_EACH(result, export->results) {
        const Recommendation *found = &result->recommendation;
        if (!is_candidate(result, wanted, mount))
            continue;
        if (workload_equal(&found->workload, &preferred))
            return found;
        if (!newest || found->measured_at >= newest->measured_at)
            newest = found;
    }
    return newest;
}

int answer_file_choose(const Export *export, const WorkloadOptions *wanted, const char *mount,
                       const Recommendation **ret, Error *error) {
    const Recommendation *chosen = NULL;
    const char *chosen_mount = NULL;
    FOR_EACH(result, export->results) {
        if (!is_candidate(result, wanted, mount))
            continue;
        const Recommendation *found = choose_for_mount(export, wanted, result->mount);
        if (!chosen) {
            chosen = found;
            chosen_mount = result->mount;
        } else if (!setting_equal(found->setting, chosen->setting)) {
            return fail(error, ENOTSUP,
                        "its mounts %s and %s have different recommendations; choose one with "
                        "--mount",
                        chosen_mount, result->mount);
        }
    }
    if (!chosen)
        return fail(error, ENODATA, "it has no such result");
    *ret = chosen;
    return 0;
}
