#include "daemon/registry/published_files.h"

#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"

/* The names of the answers that the daemon has written in a directory, one to a line. It lies
 * beside them, so that both go at a reboot, and so that publishing needs no database. */
#define INDEX_NAME ".aiotune-published"

/* Far more than the metrics of as many mounts as may be registered by default. */
#define MAX_FILE_BYTES (64 * MIB)

static void note_failure(StringList *failures, const char *path, int code) {
    const char *cause = strerror(-code);
    if (code == -EEXIST)
        cause = "a file that aiotuned did not write is there, and was left as it is; move it away";
    string_list_add(failures, PATH("cannot publish %s: %s", path, cause));
}

/* -EEXIST for what the daemon cannot have written, such as a link, a device or a huge file. */
static int read_existing(const char *path, char **ret) {
    struct stat status;
    if (lstat(path, &status) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode) || (uint64_t)status.st_size > MAX_FILE_BYTES)
        return -EEXIST;
    return file_read(path, MAX_FILE_BYTES, ret, NULL);
}

static const char *answer_path(const char *directory, const char *name, char buffer[PATH_MAX]) {
    return path_format(buffer, "%s/%s.json", directory, name);
}

/* -ENOENT if there is no file, and -EEXIST if it holds something else than an answer. */
static int read_answer(const char *path, Result *ret) {
    AUTO_FREE char *text = NULL;
    int r = read_existing(path, &text);
    if (r < 0)
        return r;
    Error error;
    r = schema_from_text(&Result_schema, text, IGNORE_UNKNOWN, ret, &error);
    return r < 0 && r != -ENOMEM ? -EEXIST : r;
}

static int read_index(const char *path, StringList *names) {
    AUTO_FREE char *text = NULL;
    int r = read_existing(path, &text);
    if (r < 0)
        return r == -ENOENT ? 0 : r;
    for (char *rest = text; rest && r == 0;) {
        const char *name = strsep(&rest, "\n");
        if (name[0] && !strchr(name, '/'))
            r = string_list_add(names, name);
    }
    return r;
}

static int write_index(const char *path, const StringList *names) {
    if (names->n == 0)
        return unlink(path) < 0 && errno != ENOENT ? -errno : 0;
    size_t size = 1;
    FOR_EACH(name, *names)
        size += strlen(*name) + 1;
    AUTO_FREE char *text = calloc(1, size);
    if (!text)
        return -ENOMEM;
    FOR_EACH(name, *names)
        text_append(text, size, "%s\n", *name);
    return file_replace(path, text, 0644);
}

/* Whether the file may be written: there is none, or it is an answer that the index lists. */
static int check_writable(const char *path, bool listed) {
    SCOPED(Result) old = {0};
    int r = read_answer(path, &old);
    if (r < 0)
        return r == -ENOENT ? 0 : r;
    return listed ? 0 : -EEXIST;
}

/* For a file that the index lists. If someone has since put another in its place, that stays. */
static int remove_answer(const char *path) {
    SCOPED(Result) old = {0};
    int r = read_answer(path, &old);
    if (r == -ENOENT || r == -EEXIST)
        return 0;
    if (r == 0 && unlink(path) < 0)
        return -errno;
    return r;
}

static bool has_answer(const AnswerFileList *files, const char *name) {
    FOR_EACH(file, *files)
        if (streq(file->name, name))
            return true;
    return false;
}

/* Adds to `kept` the listed names that are still ours: those that are wanted or would not go. */
static int remove_unwanted(const char *directory, const StringList *listed,
                           const AnswerFileList *files, StringList *kept, StringList *failures) {
    FOR_EACH(name, *listed) {
        if (!has_answer(files, *name)) {
            char path[PATH_MAX];
            int r = remove_answer(answer_path(directory, *name, path));
            if (r == 0)
                continue;
            note_failure(failures, path, r);
        }
        if (string_list_add(kept, *name) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* A name enters the index before its file is written, so that no crash leaves a file unlisted. */
static int write_answer(const char *path, const AnswerFile *file, const char *index,
                        StringList *names) {
    bool listed = string_list_has(names, file->name);
    int r = check_writable(path, listed);
    if (r < 0)
        return r;
    if (!listed) {
        r = string_list_add(names, file->name);
        if (r == 0)
            r = write_index(index, names);
        if (r < 0)
            return r;
    }
    return file_replace(path, file->text, 0644);
}

void write_answer_files(const char *directory, const AnswerFileList *files, StringList *failures) {
    const char *index = PATH("%s/" INDEX_NAME, directory);
    CLEANUP(string_list_clear) StringList listed = {0};
    CLEANUP(string_list_clear) StringList names = {0};
    int r = directory_make(directory, 0755);
    if (r == 0)
        r = read_index(index, &listed);
    if (r == 0)
        r = remove_unwanted(directory, &listed, files, &names, failures);
    if (r == 0 && names.n < listed.n)
        r = write_index(index, &names);
    if (r < 0) {
        note_failure(failures, index, r);
        return;
    }

    FOR_EACH(file, *files) {
        char path[PATH_MAX];
        r = write_answer(answer_path(directory, file->name, path), file, index, &names);
        if (r < 0)
            note_failure(failures, path, r);
    }
}

/* The daemon's own file is known by its metrics' names. With no mounts it is empty. */
static bool holds_only_our_metrics(char *text) {
    for (char *rest = text; rest;) {
        const char *line = strsep(&rest, "\n");
        if (line[0] && !starts_with(line, "aiotune_") && !starts_with(line, "# HELP aiotune_") &&
            !starts_with(line, "# TYPE aiotune_"))
            return false;
    }
    return true;
}

void write_metrics_file(const char *path, const char *text, StringList *failures) {
    AUTO_FREE char *old = NULL;
    int r = read_existing(path, &old);
    if (r == -ENOENT)
        r = directory_make(dirname((char *)PATH("%s", path)), 0755);
    if (old && !holds_only_our_metrics(old))
        r = -EEXIST;
    if (r == 0)
        r = file_replace(path, text, 0644);
    if (r < 0)
        note_failure(failures, path, r);
}
