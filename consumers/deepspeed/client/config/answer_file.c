#include "consumers/deepspeed/client/config/answer_file.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "client/cli/user_file.h"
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

static int wrap_answer(json_object *object, Export *ret, Error *error) {
    /* The daemon keeps a published answer's status up to date, by a max_age that the file lacks. */
    SCOPED(Export) export = {.format = EXPORT_FORMAT, .version = EXPORT_VERSION, .ageless = true};
    Exported *result = LIST_ADD(export.results);
    int r = schema_decode(&Result_schema, object, IGNORE_UNKNOWN, &result->result, error);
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
    if (user_text_read(path, "the answer", MAX_EXPORT_BYTES, &file, error) < 0)
        return -EIO;
    if (parse(file.text, ret, error) < 0)
        return fail(error, EIO, "cannot use %s: %s", path, error->message);
    return 0;
}

/* The choices of the mounts that may be meant. */
typedef struct Poll {
    const Export *export;
    const Query *query;
    const char *mount; /* NULL for any. */
    Choice first;
    const char *first_name;
} Poll;

/* `listed` is the name that the mount's results are listed under. */
static int poll_mount(Poll *poll, const char *listed, const Section *section, Error *error) {
    const char *name = section->name[0] ? section->name : listed;
    if (poll->mount && !streq(name, poll->mount))
        return 0;
    Choice choice = {.query = *poll->query, .section = *section};
    FOR_EACH(result, poll->export->results)
        if (streq(result->mount, listed))
            choice_offer(&choice, &result->result);
    if (!choice.best)
        return 0;
    if (!poll->first.best) {
        poll->first = choice;
        poll->first_name = name;
    }
    if (setting_equal(choice.best->setting, poll->first.best->setting))
        return 0;
    return fail(error, ENOTSUP,
                "its mounts %s and %s have different recommendations; choose one with --mount",
                poll->first_name, name);
}

static int poll_mounts(Poll *poll, Error *error) {
    CLEANUP(string_list_clear) StringList polled = {0};
    FOR_EACH(exported, poll->export->sections) {
        strings_add(&polled, exported->mount);
        int r = poll_mount(poll, exported->mount, &exported->section, error);
        if (r < 0)
            return r;
    }
    FOR_EACH(result, poll->export->results) {
        if (string_list_has(&polled, result->mount))
            continue;
        strings_add(&polled, result->mount);
        int r = poll_mount(poll, result->mount, &(Section){0}, error);
        if (r < 0)
            return r;
    }
    return 0;
}

int answer_file_choose(const Export *export, const Query *query, const char *mount, Result *ret,
                       Error *error) {
    Poll poll = {.export = export, .query = query, .mount = mount};
    int r = poll_mounts(&poll, error);
    if (r < 0)
        return r;
    if (!poll.first.best)
        return fail(error, ENODATA, "it has no such result");
    uint64_t max_age_usec = export->ageless ? 0 : export->max_age_usec ?: DEFAULT_MAX_AGE_USEC;
    SCOPED(Result) answer = {0};
    if (schema_copy(&Result_schema, poll.first.best, &answer) < 0 ||
        choice_add_warning(&poll.first, &answer) < 0 ||
        stale_check_age(&answer, unix_time(), max_age_usec) < 0)
        return fail_memory(error);
    *ret = answer;
    answer = (Result){0};
    return 0;
}
