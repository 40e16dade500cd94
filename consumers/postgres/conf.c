#include "consumers/postgres/conf.h"

#include <dirent.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"

#define MAX_FILE_BYTES (16 * MIB)
#define BLANKS " \t\r"

/* The depth is the server's own limit. */
enum { MAX_DEPTH = 10, MAX_FILES = 1000 };

typedef struct Reading {
    Conf *conf;
    unsigned depth, files;
    Error *error;
} Reading;

int conf_read_text(const char *path, char **ret, uint64_t *ret_modified_at) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return -ENOENT;
    if (ret_modified_at)
        *ret_modified_at = (uint64_t)status.st_mtime;
    return fd_read(fd, MAX_FILE_BYTES, ret, NULL);
}

/* In place. A quote inside is doubled, or has a backslash before it. */
static char *unquote(char *text) {
    char *to = text;
    for (const char *from = text + 1; *from && (*from != '\'' || from[1] == '\''); from++) {
        if ((*from == '\'' || *from == '\\') && from[1])
            from++;
        *to++ = *from;
    }
    *to = '\0';
    return text;
}

/* A line is NAME, an optional equals sign, and a word or a quoted text. Returns the value. */
static char *split_line(char *line, char **ret_name) {
    char *name = line + strspn(line, BLANKS);
    char *name_end = name + strcspn(name, BLANKS "='#");
    char *value = name_end + strspn(name_end, BLANKS);
    if (*value == '=')
        value += 1 + strspn(value + 1, BLANKS);
    if (name_end == name || *value == '\0' || *value == '#')
        return NULL;

    size_t length = (size_t)(name_end - name);
    if (*value == '\'')
        value = unquote(value);
    else
        value[strcspn(value, BLANKS "#")] = '\0';
    *ret_name = strndup(name, length);
    return *ret_name ? value : NULL;
}

static int read_file(Reading *reading, const char *path);

static int is_included(const struct dirent *entry) {
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && streq(suffix, ".conf");
}

static int compare_entries(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static int read_folder(Reading *reading, const char *path) {
    struct dirent **entries = NULL;
    int n = scandir(path, &entries, is_included, compare_entries);
    if (n < 0 && errno != ENOENT)
        return fail(reading->error, ENOTSUP, "cannot read %s: %s", path, strerror(errno));
    int r = 0;
    for (int i = 0; i < n; i++) {
        if (r == 0)
            r = read_file(reading, PATH("%s/%s", path, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return r;
}

static int take_line(Reading *reading, char *line, const Origin *origin) {
    AUTO_FREE char *name = NULL;
    const char *value = split_line(line, &name);
    if (!value)
        return 0;
    int known = settings_set(&reading->conf->settings, name, value);
    if (known >= 0)
        reading->conf->origins[known] = *origin;

    bool is_folder = strcasecmp(name, "include_dir") == 0;
    if (!is_folder && strcasecmp(name, "include") != 0 &&
        strcasecmp(name, "include_if_exists") != 0)
        return 0;
    int folder_length = value[0] == '/' ? 0 : (int)(path_last_name(origin->file) - origin->file);
    const char *path = PATH("%.*s%s", folder_length, origin->file, value);
    reading->depth++;
    int r = is_folder ? read_folder(reading, path) : read_file(reading, path);
    reading->depth--;
    return r;
}

static int read_file(Reading *reading, const char *path) {
    Origin origin = {0};
    if (reading->depth > MAX_DEPTH || ++reading->files > MAX_FILES ||
        strlen(path) >= sizeof origin.file)
        return fail(reading->error, ENOTSUP,
                    "cannot read %s: the includes are too many, too deep or too long", path);
    TEXT_SET(origin.file, path);
    AUTO_FREE char *text = NULL;
    int r = conf_read_text(path, &text, &origin.modified_at);
    if (r == -ENOENT)
        return 0;
    if (r < 0)
        return fail(reading->error, ENOTSUP, "cannot read %s: %s", path, strerror(-r));
    for (char *rest = text; r == 0 && rest;) {
        origin.line++;
        r = take_line(reading, strsep(&rest, "\n"), &origin);
    }
    return r;
}

int conf_read(Conf *conf, const char *path, Error *error) {
    return read_file(&(Reading){.conf = conf, .error = error}, path);
}
