#include "daemon/common/config.h"

#include <ctype.h>
#include <dirent.h>
#include <grp.h>
#include <ini.h>
#include <stdio.h>
#include <strings.h>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

enum { MAX_LINE = 2 * PATH_MAX, MAX_MOUNT_NAME = 40 };

typedef enum KeyKind {
    KEY_COUNT,
    KEY_SIZE,
    KEY_DURATION,
    KEY_CHOICE,
    KEY_ENGINE,
    KEY_MODE,
    KEY_WORD,
    KEY_PATH
} KeyKind;

typedef struct Key {
    const char *section, *name;
    KeyKind kind;
    size_t offset, size;
    uint64_t min, max;
} Key;

#define AT(Type, member) offsetof(Type, member), sizeof(((Type *)0)->member)
#define ANY INT64_MAX

/* clang-format off */
static const Key keys[] = {
    {"daemon", "group", KEY_WORD, AT(Config, group), 0, 0},
    {"daemon", "publish_directory", KEY_PATH, AT(Config, publish_directory), 0, 0},
    {"daemon", "metrics_file", KEY_PATH, AT(Config, metrics_file), 0, 0},
    {"daemon", "max_age", KEY_DURATION, AT(Config, max_age_usec), 0, ANY},
    {"daemon", "keep_trials", KEY_COUNT, AT(Config, keep_trials), 0, ANY},
    {"sweep", "time", KEY_DURATION, AT(Config, budget.time_usec), MIN_TIME_USEC, MAX_TIME_USEC},
    {"sweep", "max_write", KEY_SIZE, AT(Config, budget.max_write_bytes), MIN_WRITE_BYTES, ANY},
    {"unattended", "allow_root_filesystem", KEY_CHOICE, AT(Config, allow_root_filesystem), 0, 0},
    {"unattended", "daily_write", KEY_SIZE, AT(Config, daily_write_bytes), MIN_WRITE_BYTES, ANY},
    {"unattended", "idle_rate", KEY_SIZE, AT(Config, idle_bytes_per_second), 1, 1024 * GIB},
    {"unattended", "idle_wait", KEY_DURATION, AT(Config, idle_wait_usec), SEC, 365 * DAY},
    {"limits", "request_size", KEY_SIZE, AT(Config, limits.request_size), KIB, GIB},
    {"limits", "request_depth", KEY_COUNT, AT(Config, limits.request_depth), 4, 1000},
    {"limits", "unread_replies", KEY_SIZE, AT(Config, limits.unread_replies), KIB, GIB},
    {"limits", "connections", KEY_COUNT, AT(Config, limits.connections), 1, 1000000},
    {"limits", "connections_per_user", KEY_COUNT, AT(Config, limits.connections_per_user), 1, 1000000},
    {"limits", "queued_jobs", KEY_COUNT, AT(Config, limits.queued_jobs), 1, 1000000},
    {"limits", "queued_jobs_per_user", KEY_COUNT, AT(Config, limits.queued_jobs_per_user), 1, 1000000},
    {"limits", "attempts", KEY_COUNT, AT(Config, limits.attempts), 1, 100},
    {"limits", "job_grace", KEY_DURATION, AT(Config, limits.job_grace_usec), SEC, DAY},
    {"limits", "lookups_per_user", KEY_COUNT, AT(Config, limits.lookups_per_user), 1, 4096},
    {"limits", "lookup_timeout", KEY_DURATION, AT(Config, limits.lookup_timeout_usec), 100 * MSEC, HOUR},
    {"limits", "mounts", KEY_COUNT, AT(Config, limits.mounts), 1, 1000000},
    {"limits", "holds", KEY_COUNT, AT(Config, limits.holds), 1, 1000000},
    {"limits", "reserve_percent", KEY_COUNT, AT(Config, limits.reserve_percent), 0, 99},
    {"mount", "path", KEY_PATH, AT(MountConfig, path), 0, 0},
    {"mount", "ranks", KEY_COUNT, AT(MountConfig, workload.ranks), 1, MAX_RANKS},
    {"mount", "io_size", KEY_SIZE, AT(MountConfig, workload.io_size), MIN_IO_SIZE, MAX_IO_SIZE},
    {"mount", "engine", KEY_ENGINE, AT(MountConfig, workload.engine), 0, 0},
    {"mount", "read", KEY_CHOICE, AT(MountConfig, workload.read), 0, 0},
    {"mount", "write", KEY_CHOICE, AT(MountConfig, workload.write), 0, 0},
    {"mount", "mode", KEY_MODE, AT(MountConfig, workload.mode), 0, 0},
    {"mount", "time", KEY_DURATION, AT(MountConfig, budget.time_usec), MIN_TIME_USEC, MAX_TIME_USEC},
    {"mount", "max_write", KEY_SIZE, AT(MountConfig, budget.max_write_bytes), MIN_WRITE_BYTES, ANY},
    {"mount", "allow_root_filesystem", KEY_CHOICE, AT(MountConfig, allow_root_filesystem), 0, 0},
};
/* clang-format on */

static const Config defaults = {
    .max_age_usec = 180 * DAY,
    .keep_trials = 200,
    .idle_bytes_per_second = MIB,
    .idle_wait_usec = 10 * MINUTE,
    .limits = {.request_size = MIB,
               .request_depth = 32,
               .unread_replies = 4 * MIB,
               .connections = 4096,
               .connections_per_user = 1024,
               .queued_jobs = 1000,
               .queued_jobs_per_user = 100,
               .attempts = 3,
               .job_grace_usec = 30 * SEC,
               .lookups_per_user = 32,
               .lookup_timeout_usec = 10 * SEC,
               .mounts = 1024,
               .holds = 1024,
               .reserve_percent = 5},
};

typedef struct Parser {
    Config *config;
    const char *file, *rest;
    unsigned line;
    const char *section;
    size_t mount; /* The index of the present [mount] section. */
    int result;
    Error *error;
} Parser;

static int parse_choice(const char *text, uint64_t *ret) {
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < LENGTH(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *ret = i % 2 ? TRISTATE_YES : TRISTATE_NO;
            return 0;
        }
    }
    return -EINVAL;
}

static const char *bound_text(const Key *key, uint64_t bound, char *buffer) {
    if (key->kind == KEY_SIZE)
        return format_size((double)bound, "", buffer);
    if (key->kind == KEY_DURATION)
        return format_duration(bound, buffer);
    snprintf(buffer, UNIT_TEXT_SIZE, "%ju", (uintmax_t)bound);
    return buffer;
}

static int parse_number(const Key *key, const char *text, uint64_t *ret, Error *error) {
    static const char *const expected[] = {"a whole number",     "a size such as 4G",
                                           "a time such as 20s", "yes or no",
                                           "libaio or io_uring", "search or sustained"};
    int (*const parsers[])(const char *, uint64_t *) = {parse_count, parse_size, parse_duration,
                                                        parse_choice};
    int r = 0;
    if (key->kind < LENGTH(parsers))
        r = parsers[key->kind](text, ret);
    else if (!(*ret = enum_from_name(key->kind == KEY_ENGINE ? engine_names : mode_names, text)))
        r = -EINVAL;
    if (r == -EINVAL || (key->kind == KEY_MODE && *ret != MODE_SEARCH && *ret != MODE_SUSTAINED))
        return fail(error, EINVAL, "expected %s, not \"%s\"", expected[key->kind], text);

    char bound[UNIT_TEXT_SIZE];
    if (key->max && (r < 0 || *ret > key->max))
        return fail(error, EINVAL, "%s is more than the most, %s", text,
                    bound_text(key, key->max, bound));
    if (*ret < key->min)
        return fail(error, EINVAL, "%s is less than the least, %s", text,
                    bound_text(key, key->min, bound));
    return 0;
}

/* A path may hold anything, so only other values can be followed by a comment. */
static void tidy_value(const Key *key, char *text) {
    if (key->kind != KEY_PATH)
        text[strcspn(text, "#;")] = '\0';
    size_t length = strlen(text_trim(text));
    if (length >= 2 && strchr("\"'", text[0]) && text[length - 1] == text[0]) {
        memmove(text, text + 1, length -= 2);
        text[length] = '\0';
    }
    while (key->kind == KEY_PATH && length > 1 && text[length - 1] == '/')
        text[--length] = '\0';
}

static int set_value(const Key *key, const char *value, void *parent, Error *error) {
    void *target = (char *)parent + key->offset;
    AUTO_FREE char *text = strdup(value);
    if (!text)
        return fail_memory(error);
    tidy_value(key, text);

    if (key->kind == KEY_PATH && (text[0] != '/' || strlen(text) >= PATH_MAX))
        return fail(error, EINVAL, "expected an absolute path of under %d bytes, not \"%s\"",
                    PATH_MAX, text);
    if (key->kind == KEY_PATH || key->kind == KEY_WORD) {
        free(*(char **)target);
        *(char **)target = TAKE(text);
        return 0;
    }
    uint64_t number = 0;
    int r = parse_number(key, text, &number, error);
    if (r == 0 && key->size == sizeof(uint32_t))
        *(uint32_t *)target = (uint32_t)number;
    else if (r == 0)
        *(uint64_t *)target = number;
    return r;
}

static int on_key(void *userdata, const char *section, const char *name, const char *value) {
    (void)section;
    Parser *p = userdata;
    const Key *key = keys;
    while (p->section && key < keys + LENGTH(keys) &&
           !(streq(key->section, p->section) && strcasecmp(key->name, name) == 0))
        key++;
    int r;
    if (!p->section)
        r = fail(p->error, EINVAL, "comes before any [section]");
    else if (key == keys + LENGTH(keys))
        r = fail(p->error, EINVAL, "no such key in [%s]", p->section);
    else
        r = set_value(key, value,
                      streq(p->section, "mount") ? (void *)&p->config->mounts.items[p->mount]
                                                 : p->config,
                      p->error);
    if (r < 0)
        p->result = fail(p->error, r, "%s:%u: %s: %s", p->file, p->line, name, p->error->message);
    return r == 0;
}

static int enter_mount(Parser *p, const char *name) {
    char plain[NAME_SIZE];
    TEXT_SET(plain, name);
    text_make_name(plain);
    if (!isalnum((unsigned char)name[0]) || strlen(name) > MAX_MOUNT_NAME || !streq(plain, name))
        return fail(p->error, EINVAL,
                    "a mount needs a name of up to %d letters, digits, '.', '-' and '_', as in "
                    "[mount scratch]",
                    MAX_MOUNT_NAME);

    const MountConfig *known = config_find_mount(p->config, name);
    p->mount = known ? (size_t)(known - p->config->mounts.items) : p->config->mounts.n;
    if (known)
        return 0;
    MountConfig *mount = LIST_APPEND(p->config->mounts);
    if (!mount || !(mount->origin = strdup(PATH("%s:%u", p->file, p->line))))
        return fail_memory(p->error);
    TEXT_SET(mount->name, name);
    return 0;
}

/* inih tells nothing of a section without keys, and cuts long names, so headers are read here. */
static int enter_section(Parser *p, char *header) {
    char *name = text_trim(header);
    size_t length = strcspn(name, " \t");
    for (const Key *key = keys; key < keys + LENGTH(keys); key++) {
        if (strlen(key->section) != length || strncasecmp(key->section, name, length) != 0)
            continue;
        p->section = key->section;
        if (streq(key->section, "mount"))
            return enter_mount(p, text_trim(name + length));
        if (!name[length])
            return 0;
    }
    return fail(p->error, EINVAL, "no such section as [%s]", name);
}

static char *next_line(char *line, int size, void *userdata) {
    Parser *p = userdata;
    size_t length = strcspn(p->rest, "\r\n");
    if (!*p->rest)
        return NULL;
    p->line++;
    if (length >= (size_t)size) {
        p->result = fail(p->error, EINVAL, "%s:%u: the line is longer than %d bytes", p->file,
                         p->line, size - 1);
        return NULL;
    }
    text_copy(line, length + 1, p->rest);
    p->rest += length;
    p->rest += starts_with(p->rest, "\r\n") ? 2 : *p->rest != '\0';

    char *end = strchr(text_trim(line), ']');
    if (line[0] == '[' && end) {
        *end = '\0';
        int r = enter_section(p, line + 1);
        if (r < 0) {
            p->result = fail(p->error, r, "%s:%u: %s", p->file, p->line, p->error->message);
            return NULL;
        }
        line[0] = '\0';
    }
    return line;
}

static int load_file(const char *path, Config *config, Error *error) {
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    int r = file_read(path, 16 * MIB, &text, &size);
    if (r < 0)
        return fail(error, r, "cannot read %s: %s", path, strerror(-r));
    if (strlen(text) != size)
        return fail(error, EINVAL, "%s: holds NUL bytes, as UTF-16 does; save it as UTF-8", path);

    ini_max_line = MAX_LINE;
    ini_allow_multiline = ini_allow_inline_comments = false;
    ini_stop_on_first_error = true;
    Parser parser = {.config = config,
                     .file = path,
                     .rest = text + (starts_with(text, "\xEF\xBB\xBF") ? 3 : 0),
                     .error = error};
    r = ini_parse_stream(next_line, &parser, on_key, &parser);
    if (r != 0 && parser.result == 0)
        return fail(error, EINVAL, "%s:%u: expected \"key = value\" or a [section]", path,
                    parser.line);
    return parser.result;
}

static int is_drop_in(const struct dirent *entry) {
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && streq(suffix, ".conf");
}

static int load_drop_ins(const char *path, Config *config, Error *error) {
    AUTO_FREE struct dirent **names = NULL;
    int n = scandir(PATH("%s.d", path), &names, is_drop_in, alphasort), r = 0;
    if (n < 0 && errno != ENOENT)
        return fail(error, errno, "cannot read %s.d: %s", path, strerror(errno));
    for (int i = 0; i < n; i++) {
        if (r == 0)
            r = load_file(PATH("%s.d/%s", path, names[i]->d_name), config, error);
        free(names[i]);
    }
    return r;
}

static int check_mounts(const Config *config, Error *error) {
    FOR_EACH(mount, config->mounts) {
        if (!mount->path)
            return fail(error, EINVAL, "%s: path: missing from [mount %s]", mount->origin,
                        mount->name);
        if (mount->workload.read == TRISTATE_NO && mount->workload.write == TRISTATE_NO)
            return fail(error, EINVAL, "%s: write: [mount %s] has both read and write off",
                        mount->origin, mount->name);
        for (const MountConfig *other = config->mounts.items; other < mount; other++)
            if (streq(other->path, mount->path))
                return fail(error, EINVAL, "%s: path: [mount %s] has the same one", mount->origin,
                            other->name);
    }
    return 0;
}

int config_load(const char *path, bool must_exist, Config *ret, Error *error) {
    CLEANUP(config_clear) Config config = defaults;
    int r = load_file(path, &config, error);
    if (r == 0 || (r == -ENOENT && !must_exist))
        r = load_drop_ins(path, &config, error);
    if (r == 0)
        r = check_mounts(&config, error);
    if (r < 0)
        return r;

    /* Looked up here, since a name service may be slow. */
    const struct group *group = getgrnam(config.group ? config.group : "aiotune");
    config.group_id = group ? group->gr_gid : (gid_t)-1;
    *ret = config;
    config = (Config){0};
    return 0;
}

void config_clear(Config *config) {
    FOR_EACH(mount, config->mounts) {
        free(mount->path);
        free(mount->origin);
    }
    free(config->mounts.items);
    free(config->group);
    free(config->metrics_file);
    free(config->publish_directory);
    *config = (Config){0};
}

const MountConfig *config_find_mount(const Config *config, const char *name) {
    FOR_EACH(mount, config->mounts)
        if (streq(mount->name, name))
            return mount;
    return NULL;
}
