#include "daemon/common/config.h"

#include <ctype.h>
#include <dirent.h>
#include <grp.h>
#include <ini.h>

#include "base/files.h"
#include "base/text_file.h"

#define DEFAULT_GROUP "aiotune"
#define MAX_FILE_BYTES (16 * MIB)

enum {
    MAX_LINE = 2 * PATH_MAX, /* Room for the longest path, its key and a comment. */
    MAX_MOUNT_NAME = 40,
};

/* inih tells comments, keys and syntax errors apart. As upstream builds it, it cuts lines at 200
 * bytes, cuts section names, and reports no section that has no key. So we hand it the lines one at
 * a time, and take headers and values from our own copy of each. */
typedef struct Parser {
    Config *config;
    const char *file;
    const char *rest; /* The text after the present line. */
    char line[MAX_LINE];
    unsigned line_number;
    const char *section; /* NULL before the first header. */
    MountConfig *mount;  /* Of the latest [mount] section. */
    int result;
    Error *error;
} Parser;

static bool is_mount_name(const char *name) {
    char plain[NAME_SIZE];
    TEXT_SET(plain, name);
    text_make_name(plain);
    return isalnum((unsigned char)name[0]) && strlen(name) <= MAX_MOUNT_NAME && streq(plain, name);
}

static int enter_mount(Parser *parser, const char *name) {
    if (!is_mount_name(name))
        return fail(parser->error, EINVAL,
                    "a mount needs a name of up to %d letters, digits, '.', '-' and '_', as in "
                    "[mount scratch]",
                    MAX_MOUNT_NAME);

    /* A later section of the same name adds to the earlier one. */
    parser->mount = (MountConfig *)config_find_mount(parser->config, name);
    if (parser->mount)
        return 0;
    MountConfig *mount = LIST_APPEND(parser->config->mounts);
    if (!mount ||
        text_replace(&mount->origin, PATH("%s:%u", parser->file, parser->line_number)) < 0)
        return fail_memory(parser->error);
    TEXT_SET(mount->name, name);
    parser->mount = mount;
    return 0;
}

/* `header` is what stands between the brackets. */
static int enter_section(Parser *parser, char *header) {
    text_trim(header);
    size_t length = strcspn(header, " \t");
    const char *section = config_find_section(PATH("%.*s", (int)length, header));
    bool is_mount = section && streq(section, "mount");
    if (!section || (header[length] && !is_mount))
        return fail(parser->error, EINVAL, "no such section as [%s]", header);
    parser->section = section;
    return is_mount ? enter_mount(parser, text_trim(header + length)) : 0;
}

/* Moves on to the next line. A section's header is dealt with here, and leaves the line empty. */
static int read_line(Parser *parser) {
    size_t length = strcspn(parser->rest, "\r\n");
    parser->line_number++;
    if (length >= MAX_LINE)
        return fail(parser->error, EINVAL, "the line is longer than %d bytes", MAX_LINE - 1);
    memcpy(parser->line, parser->rest, length);
    parser->line[length] = '\0';
    text_trim(parser->line);

    parser->rest += length;
    if (*parser->rest == '\r')
        parser->rest++;
    if (*parser->rest == '\n')
        parser->rest++;

    char *end = strchr(parser->line, ']');
    if (parser->line[0] != '[' || !end)
        return 0;
    const char *rest = text_trim(end + 1);
    if (rest[0] && !strchr("#;", rest[0]))
        return fail(parser->error, EINVAL,
                    "\"%s\" follows the section's header; put it on a line of its own", rest);
    *end = '\0';
    int r = enter_section(parser, parser->line + 1);
    parser->line[0] = '\0';
    return r;
}

static char *on_line_wanted(char *buffer, int size, void *userdata) {
    Parser *parser = userdata;
    if (parser->result < 0 || !*parser->rest)
        return NULL;
    parser->result = read_line(parser);
    if (parser->result < 0)
        return NULL;
    /* A full buffer would make inih look for the rest of the line. */
    text_copy(buffer, (size_t)size - 1, parser->line);
    return buffer;
}

static int set_key(Parser *parser, const char *name) {
    Error *error = parser->error;
    if (!parser->section)
        return fail(error, EINVAL, "comes before any [section]");
    const char *separator = strpbrk(parser->line, "=:");
    int r = config_set_key(parser->config, parser->mount, parser->section, name,
                           separator ? separator + 1 : "", error);
    if (r <= 0)
        return r;
    error_format(error, "%s:%u: %s: %s", parser->file, parser->line_number, name, error->message);
    return string_list_add(&parser->config->warnings, error->message) < 0 ? fail_memory(error) : 0;
}

/* Always tells inih that all is well, so that what it returns is about syntax alone. */
static int on_key(void *userdata, const char *section, const char *name, const char *value) {
    (void)section, (void)value;
    Parser *parser = userdata;
    parser->result = set_key(parser, name);
    if (parser->result < 0)
        error_format(parser->error, "%s: %s", name, parser->error->message);
    return true;
}

static int load_file(const char *path, Config *config, Error *error) {
    CLEANUP(text_file_done) TextFile file = {0};
    int r = text_file_read(path, path, MAX_FILE_BYTES, &file, error);
    if (r < 0)
        return r;

    Parser parser = {.config = config, .file = path, .rest = file.text, .error = error};
    int bad_line = ini_parse_stream(on_line_wanted, &parser, on_key, &parser);
    if (bad_line < 0)
        return fail_memory(error);
    if (bad_line > 0)
        return fail(error, EINVAL, "%s:%d: expected \"key = value\" or a [section]", path,
                    bad_line);
    if (parser.result < 0)
        return fail(error, parser.result, "%s:%u: %s", path, parser.line_number, error->message);
    return 0;
}

static int is_drop_in(const struct dirent *entry) {
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && streq(suffix, ".conf");
}

static int load_drop_ins(const char *path, Config *config, Error *error) {
    AUTO_FREE struct dirent **names = NULL;
    int n = scandir(PATH("%s.d", path), &names, is_drop_in, alphasort);
    if (n < 0 && errno != ENOENT)
        return fail(error, errno, "cannot read %s.d: %s", path, strerror(errno));
    int r = 0;
    for (int i = 0; i < n; i++) {
        if (r == 0)
            r = load_file(PATH("%s.d/%s", path, names[i]->d_name), config, error);
        free(names[i]);
    }
    return r;
}

/* A consumer's messages name its options, and a section has those as keys, with underscores. */
static void spell_as_keys(char *message) {
    for (char *name = strstr(message, "--"); name; name = strstr(name + 1, "--")) {
        size_t length = strspn(name + strlen("--"), "abcdefghijklmnopqrstuvwxyz-");
        if (!consumer_find_option(name + strlen("--"), length))
            continue;
        text_copy(name, strlen(name), name + strlen("--"));
        for (size_t i = 0; i < length; i++)
            if (name[i] == '-')
                name[i] = '_';
    }
}

static int read_consumer_options(MountConfig *mount, Error *error) {
    const Option *tables[MAX_OPTION_TABLES] = {0};
    consumer_add_option_tables(tables);
    CLEANUP(arguments_done) Arguments arguments = {0};
    uint32_t ranks = mount->workload.ranks;
    TEXT_SET(mount->workload.consumer, mount->consumer ?: "");
    int r = arguments_add_words(&arguments, &mount->job_options, tables, error);
    if (r == 0)
        r = consumer_read_options(&arguments, &mount->workload, &mount->inputs, error);
    if (r < 0)
        return r;

    Workload workload = workload_from_options(&mount->workload);
    const Consumer *consumer = consumer_of(&workload);
    /* The ranks go along with the options, since a job's files may depend on that number. */
    if (mount->job_options.n > 0 && (ranks || consumer->reads_files) &&
        string_list_add(&mount->job_options, PATH("--ranks=%u", MAX(ranks, 1U))) < 0)
        return fail_memory(error);
    /* A job that is made from files is checked once tunectl has described it. */
    return consumer->reads_files && mount->job_options.n > 0
               ? 0
               : workload_check(&workload, &mount->inputs, error);
}

static int take_consumer(MountConfig *mount, Error *error) {
    int r = consumer_check(mount->consumer ?: "", error);
    if (r < 0)
        return fail(error, r, "%s: for: %s", mount->origin, error->message);
    r = read_consumer_options(mount, error);
    if (r == 0)
        return 0;
    spell_as_keys(error->message);
    return fail(error, r, "%s: [mount %s]: %s", mount->origin, mount->name, error->message);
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
        int r = take_consumer(mount, error);
        if (r < 0)
            return r;
    }
    return 0;
}

/* Done once, here, since a name service may be slow. */
static int look_up_group(Config *config, Error *error) {
    bool configured = config->group;
    if (!configured && text_replace(&config->group, DEFAULT_GROUP) < 0)
        return fail_memory(error);

    const struct group *group = getgrnam(config->group);
    config->group_id = group ? group->gr_gid : (gid_t)-1;
    /* A private daemon has no use for the default group, which only the package makes. */
    if (group || !configured)
        return 0;
    error_format(error,
                 "group: there is no group \"%s\", so only root and the daemon's own user may "
                 "make changes; create it, and reload the service",
                 config->group);
    return string_list_add(&config->warnings, error->message) < 0 ? fail_memory(error) : 0;
}

int config_load(const char *path, bool must_exist, Config *ret, Error *error) {
    CLEANUP(config_clear) Config config = {0};
    config_set_defaults(&config);
    int r = load_file(path, &config, error);
    if (r == 0 || (r == -ENOENT && !must_exist))
        r = load_drop_ins(path, &config, error);
    if (r == 0)
        r = check_mounts(&config, error);
    if (r == 0)
        r = look_up_group(&config, error);
    if (r < 0)
        return r;
    *ret = TAKE_STRUCT(config);
    return 0;
}

void config_clear(Config *config) {
    FOR_EACH(mount, config->mounts) {
        free(mount->path);
        free(mount->origin);
        free(mount->consumer);
        Inputs_clear(&mount->inputs);
        free(mount->seed);
        string_list_clear(&mount->job_options);
    }
    free(config->mounts.items);
    free(config->group);
    free(config->metrics_file);
    free(config->publish_directory);
    string_list_clear(&config->warnings);
    *config = (Config){0};
}

const MountConfig *config_find_mount(const Config *config, const char *name) {
    FOR_EACH(mount, config->mounts)
        if (streq(mount->name, name))
            return mount;
    return NULL;
}
