/* The keys of the configuration, and the forms that their values take. */
#include <ctype.h>
#include <strings.h>

#include "base/files.h"
#include "base/units.h"
#include "daemon/common/config.h"
#include "model/export.h"

typedef enum KeyKind {
    KEY_COUNT,
    KEY_SIZE,
    KEY_DURATION,
    KEY_FLAG,
    KEY_ENGINE,
    KEY_MODE,
    KEY_WORD,
    KEY_PATH
} KeyKind;

typedef struct Key {
    const char *section, *name;
    KeyKind kind;
    size_t offset, size; /* Of its member in Config, or in MountConfig for a [mount] key. */
    uint64_t fallback;   /* The default of a uint64_t in Config. */
    uint64_t min, max;   /* For a count, a size or a duration. */
} Key;

#define AT(Type, member) .offset = offsetof(Type, member), .size = sizeof(((Type *)0)->member)
#define ANY INT64_MAX

/* clang-format off */
static const Key keys[] = {
    {"daemon", "group", KEY_WORD, AT(Config, group)},
    {"daemon", "publish_directory", KEY_PATH, AT(Config, publish_directory)},
    {"daemon", "metrics_file", KEY_PATH, AT(Config, metrics_file)},
    {"daemon", "max_age", KEY_DURATION, AT(Config, max_age_usec), .fallback = DEFAULT_MAX_AGE_USEC, .max = ANY},
    {"daemon", "keep_trials", KEY_COUNT, AT(Config, keep_trials), .fallback = 200, .max = ANY},
    {"sweep", "time", KEY_DURATION, AT(Config, budget.time_usec), .min = MIN_TIME_USEC, .max = MAX_TIME_USEC},
    {"sweep", "max_write", KEY_SIZE, AT(Config, budget.max_write_bytes), .min = MIN_WRITE_BYTES, .max = ANY},
    {"unattended", "allow_root_filesystem", KEY_FLAG, AT(Config, allow_root_filesystem)},
    {"unattended", "daily_write", KEY_SIZE, AT(Config, daily_write_bytes), .min = MIN_WRITE_BYTES, .max = ANY},
    {"unattended", "idle_rate", KEY_SIZE, AT(Config, idle_bytes_per_second), .fallback = MIB, .min = 1, .max = 1024 * GIB},
    {"unattended", "idle_wait", KEY_DURATION, AT(Config, idle_wait_usec), .fallback = 10 * MINUTE, .min = SEC, .max = 365 * DAY},
    {"limits", "request_size", KEY_SIZE, AT(Config, limits.request_size), .fallback = MIB, .min = KIB, .max = GIB},
    {"limits", "request_depth", KEY_COUNT, AT(Config, limits.request_depth), .fallback = 32, .min = 4, .max = 1000},
    {"limits", "unread_replies", KEY_SIZE, AT(Config, limits.unread_replies), .fallback = 4 * MIB, .min = KIB, .max = GIB},
    {"limits", "client_memory", KEY_SIZE, AT(Config, limits.client_memory), .fallback = 32 * MIB, .min = 64 * KIB, .max = ANY},
    {"limits", "connections", KEY_COUNT, AT(Config, limits.connections), .fallback = 4096, .min = 1, .max = 1000000},
    {"limits", "connections_per_user", KEY_COUNT, AT(Config, limits.connections_per_user), .fallback = 1024, .min = 1, .max = 1000000},
    {"limits", "queued_jobs", KEY_COUNT, AT(Config, limits.queued_jobs), .fallback = 1000, .min = 1, .max = 1000000},
    {"limits", "queued_jobs_per_user", KEY_COUNT, AT(Config, limits.queued_jobs_per_user), .fallback = 100, .min = 1, .max = 1000000},
    {"limits", "attempts", KEY_COUNT, AT(Config, limits.attempts), .fallback = 3, .min = 1, .max = 100},
    {"limits", "job_grace", KEY_DURATION, AT(Config, limits.job_grace_usec), .fallback = 30 * SEC, .min = SEC, .max = DAY},
    {"limits", "lookups_per_user", KEY_COUNT, AT(Config, limits.lookups_per_user), .fallback = 32, .min = 1, .max = 4096},
    {"limits", "lookup_timeout", KEY_DURATION, AT(Config, limits.lookup_timeout_usec), .fallback = 10 * SEC, .min = 100 * MSEC, .max = HOUR},
    {"limits", "store_timeout", KEY_DURATION, AT(Config, limits.store_timeout_usec), .fallback = 8 * SEC, .min = 100 * MSEC, .max = HOUR},
    {"limits", "mounts", KEY_COUNT, AT(Config, limits.mounts), .fallback = 1024, .min = 1, .max = 1000000},
    {"limits", "holds", KEY_COUNT, AT(Config, limits.holds), .fallback = 1024, .min = 1, .max = 1000000},
    {"limits", "reserve_percent", KEY_COUNT, AT(Config, limits.reserve_percent), .fallback = 5, .max = 99},
    {"mount", "path", KEY_PATH, AT(MountConfig, path)},
    {"mount", "ranks", KEY_COUNT, AT(MountConfig, workload.ranks), .min = 1, .max = MAX_RANKS},
    {"mount", "clients", KEY_COUNT, AT(MountConfig, workload.ranks), .min = 1, .max = MAX_RANKS},
    {"mount", "io_size", KEY_SIZE, AT(MountConfig, workload.io_size), .min = MIN_IO_SIZE, .max = MAX_IO_SIZE},
    {"mount", "engine", KEY_ENGINE, AT(MountConfig, workload.engine)},
    {"mount", "read", KEY_FLAG, AT(MountConfig, workload.read)},
    {"mount", "write", KEY_FLAG, AT(MountConfig, workload.write)},
    {"mount", "mode", KEY_MODE, AT(MountConfig, workload.mode)},
    {"mount", "time", KEY_DURATION, AT(MountConfig, budget.time_usec), .min = MIN_TIME_USEC, .max = MAX_TIME_USEC},
    {"mount", "max_write", KEY_SIZE, AT(MountConfig, budget.max_write_bytes), .min = MIN_WRITE_BYTES, .max = ANY},
    {"mount", "allow_root_filesystem", KEY_FLAG, AT(MountConfig, allow_root_filesystem)},
    {"mount", "for", KEY_WORD, AT(MountConfig, consumer)},
    {"mount", "seed", KEY_PATH, AT(MountConfig, seed)},
};
/* clang-format on */

static int parse_flag(const char *text, uint64_t *ret) {
    static const struct {
        const char *yes, *no;
    } spellings[] = {{"yes", "no"}, {"true", "false"}, {"on", "off"}, {"1", "0"}};
    for (size_t i = 0; i < LENGTH(spellings); i++) {
        bool yes = strcasecmp(text, spellings[i].yes) == 0;
        if (yes || strcasecmp(text, spellings[i].no) == 0) {
            *ret = yes ? TRISTATE_YES : TRISTATE_NO;
            return 0;
        }
    }
    return -EINVAL;
}

static int parse_engine(const char *text, uint64_t *ret) {
    *ret = enum_from_name(engine_names, text);
    return *ret ? 0 : -EINVAL;
}

static int parse_mode(const char *text, uint64_t *ret) {
    *ret = enum_from_name(mode_names, text);
    return *ret == MODE_SEARCH || *ret == MODE_SUSTAINED ? 0 : -EINVAL;
}

/* The kinds of value that are stored as a number. */
static const struct {
    int (*parse)(const char *text, uint64_t *ret);
    const char *expected;
} number_kinds[] = {
    [KEY_COUNT] = {parse_count, "a whole number"},
    [KEY_SIZE] = {parse_size, "a size such as 4G"},
    [KEY_DURATION] = {parse_duration, "a time such as 20s"},
    [KEY_FLAG] = {parse_flag, "yes or no"},
    [KEY_ENGINE] = {parse_engine, "libaio or io_uring"},
    [KEY_MODE] = {parse_mode, "search or sustained"},
};

static const char *format_bound(const Key *key, uint64_t bound, char buffer[UNIT_TEXT_SIZE]) {
    if (key->kind == KEY_SIZE)
        return format_size((double)bound, "", buffer);
    if (key->kind == KEY_DURATION)
        return format_duration(bound, buffer);
    snprintf(buffer, UNIT_TEXT_SIZE, "%ju", (uintmax_t)bound);
    return buffer;
}

static int set_number(const Key *key, const char *text, void *member, Error *error) {
    uint64_t number = 0;
    int r = number_kinds[key->kind].parse(text, &number);
    if (r == -EINVAL)
        return fail(error, EINVAL, "expected %s, not \"%s\"", number_kinds[key->kind].expected,
                    text);

    char bound[UNIT_TEXT_SIZE];
    if (r == -ERANGE || (key->max && number > key->max))
        return fail(error, EINVAL, "%s is above the maximum, %s", text,
                    format_bound(key, key->max, bound));
    if (number < key->min)
        return fail(error, EINVAL, "%s is below the minimum, %s", text,
                    format_bound(key, key->min, bound));

    if (key->size == sizeof(uint32_t))
        *(uint32_t *)member = (uint32_t)number;
    else
        *(uint64_t *)member = number;
    return 0;
}

static bool starts_comment(char c) {
    return c == '#' || c == ';';
}

/* If the value is in quotes, and at most a comment follows, leaves only what is inside them. */
static bool unquote(char *text) {
    if (text[0] != '"' && text[0] != '\'')
        return false;
    for (char *end = strchr(text + 1, text[0]); end; end = strchr(end + 1, text[0])) {
        char next = end[1 + strspn(end + 1, " \t")];
        if (next == '\0' || starts_comment(next)) {
            *end = '\0';
            memmove(text, text + 1, (size_t)(end - text));
            return true;
        }
    }
    return false;
}

/* A "#" or ";" after a blank, with all that follows it; or NULL. */
static const char *find_comment(const char *text) {
    for (const char *blank = strpbrk(text, " \t"); blank; blank = strpbrk(blank + 1, " \t"))
        if (starts_comment(blank[1]))
            return blank + 1;
    return NULL;
}

/* A path may hold any character, so one without quotes runs to the end of its line. */
static int set_path(char *text, char **member, Error *error) {
    bool quoted = unquote(text);
    path_trim_slashes(text);
    if (text[0] != '/' || strlen(text) >= PATH_MAX)
        return fail(error, EINVAL, "expected an absolute path of under %d bytes, not \"%s\"",
                    PATH_MAX, text);

    if (text_replace(member, text) < 0)
        return fail_memory(error);
    const char *comment = find_comment(text);
    if (quoted || !comment)
        return 0;
    error_format(error,
                 "\"%.80s\" is taken as part of the path; put the path in quotes, or move the "
                 "comment to a line of its own",
                 comment);
    return 1;
}

static int set_value(const Key *key, const char *value, void *member, Error *error) {
    AUTO_FREE char *text = strdup(value);
    if (!text)
        return fail_memory(error);
    text_trim(text);
    if (key->kind == KEY_PATH)
        return set_path(text, member, error);

    if (!unquote(text)) {
        text[strcspn(text, "#;")] = '\0';
        text_trim(text);
    }
    if (key->kind == KEY_WORD)
        return text_replace(member, text) < 0 ? fail_memory(error) : 0;
    return set_number(key, text, member, error);
}

static int set_flag_option(const Option *option, const char *value, StringList *options,
                           Error *error) {
    Tristate flag = TRISTATE_UNSET;
    int r = set_value(&(Key){.kind = KEY_FLAG, .size = sizeof flag}, value, &flag, error);
    if (r < 0)
        return r;
    const char *word = PATH("--%s", option->name);
    size_t kept = 0;
    FOR_EACH(earlier, *options) {
        if (streq(*earlier, word))
            free(*earlier);
        else
            options->items[kept++] = *earlier;
    }
    options->n = kept;
    return flag == TRISTATE_YES && string_list_add(options, word) < 0 ? fail_memory(error) : 0;
}

/* A consumer's key is kept as the option that it stands for, until the section is complete. */
static int set_option(const Option *option, const char *value, StringList *options, Error *error) {
    /* One place is left for the ranks. */
    if (options->n + 1 >= MAX_OPTIONS)
        return fail(error, EINVAL, "the section has more than %d such keys", MAX_OPTIONS - 1);
    if (!option->value)
        return set_flag_option(option, value, options, error);
    AUTO_FREE char *text = NULL;
    int r = set_value(&(Key){.kind = option->is_path ? KEY_PATH : KEY_WORD}, value, &text, error);
    if (r < 0)
        return r;
    if (!text || !text[0])
        return fail(error, EINVAL, "the value is missing");
    const char *word = PATH("--%s=%s", option->name, text);
    if (!word[0])
        return fail(error, EINVAL, "the value is too long");
    FOR_EACH(earlier, *options)
        if (!option->repeats && starts_with(*earlier, PATH("--%s=", option->name)))
            return text_replace(earlier, word) < 0 ? fail_memory(error) : r;
    return string_list_add(options, word) < 0 ? fail_memory(error) : r;
}

void config_set_defaults(Config *config) {
    for (const Key *key = keys; key < keys + LENGTH(keys); key++)
        if (key->fallback)
            memcpy((char *)config + key->offset, &key->fallback, sizeof key->fallback);
}

const char *config_find_section(const char *name) {
    for (const Key *key = keys; key < keys + LENGTH(keys); key++)
        if (strcasecmp(key->section, name) == 0)
            return key->section;
    return NULL;
}

int config_set_key(Config *config, MountConfig *mount, const char *section, const char *name,
                   const char *value, Error *error) {
    char *parent = streq(section, "mount") ? (char *)mount : (char *)config;
    for (const Key *key = keys; key < keys + LENGTH(keys); key++) {
        if (streq(key->section, section) && strcasecmp(key->name, name) == 0)
            return set_value(key, value, parent + key->offset, error);
    }
    char lower[NAME_SIZE] = "";
    for (size_t i = 0; name[i] && i + 1 < sizeof lower; i++)
        lower[i] = (char)tolower((unsigned char)name[i]);
    const Option *option = consumer_find_option(lower, strlen(lower));
    if (option && streq(section, "mount"))
        return set_option(option, value, &mount->job_options, error);
    return fail(error, EINVAL, "no such key in [%s]", section);
}
