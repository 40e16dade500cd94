/* Answers from a file, where no daemon runs: one that the service published, or an export. */
#include <sys/stat.h>

#include "client/cli/user_file.h"
#include "consumers/deepspeed/client/verb/verb.h"
#include "model/choice.h"
#include "model/stale.h"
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

static int parse(const char *text, Export *export, Error *error) {
    AUTO_JSON json_object *object = NULL;
    int r = json_parse(text, strlen(text), JSON_DEFAULT_DEPTH, &object, error);
    if (r < 0)
        return r;
    if (json_object_object_get(object, "format"))
        return export_parse(text, export, error);

    /* The daemon keeps a published answer's status up to date, by a max_age that the file lacks. */
    *export = (Export){.format = EXPORT_FORMAT, .version = EXPORT_VERSION, .ageless = true};
    Exported *only = LIST_ADD(export->results);
    r = schema_decode(&Result_schema, object, IGNORE_UNKNOWN, &only->result, error);
    if (r == -EINVAL)
        return fail(error, r,
                    "it is neither a published answer nor an export: %s is missing, mistyped or "
                    "out of range",
                    error->message);
    return r < 0 ? r : export_check(export, error);
}

static bool has_section(const Export *export, const char *mount) {
    FOR_EACH(listed, export->sections)
        if (streq(listed->mount, mount))
            return true;
    return false;
}

static int read_export(const char *path, Export *export, Error *error) {
    CLEANUP(text_file_done) TextFile file = {0};
    if (user_text_read(path, "the answer", MAX_EXPORT_BYTES, &file, error) < 0)
        return -EIO;
    if (parse(file.text, export, error) < 0)
        return fail(error, EIO, "cannot use %s: %s", path, error->message);
    /* A mount with no section gets an empty one, so that the sections list every mount. */
    FOR_EACH(result, export->results)
        if (!has_section(export, result->mount))
            text_copy(LIST_ADD(export->sections)->mount, NAME_SIZE, result->mount);
    return 0;
}

int answer_file_choose(const char *path, const Query *query, const char *mount, Export *export,
                       Result *ret, Error *error) {
    int r = read_export(path, export, error);
    if (r < 0)
        return r;
    Choice first = {0};
    const char *first_name = NULL;
    FOR_EACH(listed, export->sections) {
        const char *name = listed->section.name[0] ? listed->section.name : listed->mount;
        if (mount && !streq(name, mount))
            continue;
        Choice choice = {.query = *query, .section = listed->section};
        FOR_EACH(result, export->results)
            if (streq(result->mount, listed->mount))
                choice_offer(&choice, &result->result);
        if (!first.best) {
            first = choice;
            first_name = name;
        } else if (choice.best && !setting_equal(choice.best->setting, first.best->setting)) {
            return fail(error, ENOTSUP,
                        "%s: its mounts %s and %s have different recommendations; choose one with "
                        "--mount",
                        path, first_name, name);
        }
    }
    if (!first.best)
        return -ENODATA;
    uint64_t max_age_usec = export->ageless ? 0 : export->max_age_usec ?: DEFAULT_MAX_AGE_USEC;
    must_succeed(schema_copy(&Result_schema, first.best, ret));
    must_succeed(choice_add_warning(&first, ret));
    must_succeed(stale_check_age(ret, unix_time(), max_age_usec));
    return 0;
}
