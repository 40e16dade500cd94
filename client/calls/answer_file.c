#include "client/calls/answer_file.h"

#include <sys/stat.h>

#include "client/cli/user_file.h"
#include "model/stale.h"
#include "proto/json.h"

const Option answer_file_options[] = {
    {"from", "FILE", "with no daemon, use this export or published answer; may be repeated"},
    {"mount", "NAME", "the mount to use, in an export that has several"},
    {0},
};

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

static const char *name_of(const ExportedSection *listed) {
    return listed->section.name[0] ? listed->section.name : listed->mount;
}

static bool has_mount(const Export *export, const char *name) {
    FOR_EACH(listed, export->sections)
        if (name && streq(name_of(listed), name))
            return true;
    return false;
}

/* Two hosts' mounts often have one name, so those of a later file get its number too. */
static void take_mount(Export *from, const ExportedSection *listed, size_t file, Export *to) {
    ExportedSection *section = LIST_ADD(to->sections);
    must_succeed(schema_copy(&ExportedSection_schema, listed, section));
    if (file > 1)
        TEXT_SET(section->mount, PATH("%.100s of file %zu", listed->mount, file));
    uint64_t max_age_usec = from->ageless ? 0 : from->max_age_usec ?: DEFAULT_MAX_AGE_USEC;
    FOR_EACH(exported, from->results) {
        if (!exported->result.status || !streq(exported->mount, listed->mount))
            continue;
        Exported *taken = LIST_ADD(to->results);
        taken->result = TAKE_STRUCT(exported->result);
        TEXT_SET(taken->mount, section->mount);
        must_succeed(stale_check_age(&taken->result, unix_time(), max_age_usec));
    }
}

int answer_files_read(const Arguments *arguments, const char *hint, Export *export, Error *error) {
    size_t files = 0;
    FOR_EACH(given, arguments->given) {
        if (!streq(given->option->name, "from"))
            continue;
        SCOPED(Export) one = {0};
        int r = read_export(given->value, &one, error);
        if (r < 0)
            return r;
        files++;
        TEXT_SET(export->host, one.host);
        const char *mount = option_text(arguments, "mount") ?: has_mount(&one, hint) ? hint : NULL;
        FOR_EACH(listed, one.sections)
            if (!mount || streq(name_of(listed), mount))
                take_mount(&one, listed, files, export);
    }
    return 0;
}

int answer_files_choose(const Export *export, const char *name, const Subject *subject, Result *ret,
                        Error *error) {
    Query query = {
        .workload = subject->workload, .job_scope = subject->job_scope, .inputs = subject->inputs};
    Choice first = {0};
    const char *first_name = NULL;
    FOR_EACH(listed, export->sections) {
        Choice choice = {.query = query, .section = listed->section, .asker_uid = geteuid()};
        FOR_EACH(result, export->results)
            if (streq(result->mount, listed->mount))
                choice_offer(&choice, &result->result);
        if (!first.best) {
            first = choice;
            first_name = name_of(listed);
        } else if (choice.best && !setting_equal(choice.best->setting, first.best->setting)) {
            return fail(error, ENOTSUP,
                        "%s: its mounts %s and %s have different recommendations; choose one with "
                        "--mount",
                        name, first_name, name_of(listed));
        }
    }
    if (!first.best)
        return fail(error, ENODATA, "%s has no result for these options", name);
    must_succeed(schema_copy(&Result_schema, first.best, ret));
    must_succeed(choice_add_warning(&first, ret));
    return 0;
}
