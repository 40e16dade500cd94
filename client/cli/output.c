#include "client/cli/output.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "client/cli/consumers.h"

/* Nothing that tunectl writes is as large. */
#define MAX_OUTPUT_BYTES (64 * MIB)

enum { MAX_BACKUPS = 1000 };

const char *output_path(const Arguments *arguments) {
    const char *path = option_text(arguments, "output");
    return path && !streq(path, "-") ? path : NULL;
}

int output_file_open(const char *name, OutputFile *file, Error *error) {
    file->name = name;
    if (!name[0])
        return fail(error, EINVAL, "--output needs a file's name, or - for stdout");
    if (path_walk(name, &file->place, error) < 0)
        return fail(error, EIO, "cannot write %s: %s", name, error->message);
    AUTO_CLOSE int fd = open(file->place.path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return 0;
    size_t size = 0;
    int r = fd < 0 ? -errno : fd_read(fd, MAX_OUTPUT_BYTES, &file->text, &size);
    if (r < 0)
        return fail(error, EIO, "cannot tell what %s holds, so it is left as it is: %s", name,
                    strerror(-r));
    if (size == 0)
        free(TAKE(file->text));
    file->is_text = file->text && strlen(file->text) == size;
    return 0;
}

void output_file_done(OutputFile *file) {
    file_place_done(&file->place);
    free(TAKE(file->text));
}

/* The mode that open() would give a new file. The umask can be read only by setting it. */
static mode_t new_file_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

int output_file_write(const OutputFile *file, const char *text, Error *error) {
    int r = file_replace(file->place.path, text, new_file_mode());
    if (r < 0)
        return fail(error, EIO, "cannot write %s: %s", file->name, strerror(-r));
    notice("%s %s", file->name, r > 0 ? "changed" : "unchanged");
    return r;
}

int output_file_back_up(const OutputFile *file, char ret[PATH_MAX], Error *error) {
    char directory[PATH_MAX];
    int r = fd_path(file->place.directory_fd, directory);
    /* An earlier backup may be the only record of an earlier checkpoint's setting, so it stays. */
    for (unsigned n = 1; r == 0 && n <= MAX_BACKUPS; n++) {
        const char *path = PATH("%s.bak%s", file->place.path, n > 1 ? PATH(".%u", n) : "");
        r = file_create_like(path, file->text, file->place.path);
        if (r == 0) {
            path_format(ret, "%s/%s", directory, path_last_name(path));
            return 0;
        }
        if (r == -EEXIST && n < MAX_BACKUPS)
            r = 0;
    }
    return fail(error, EIO, "cannot keep a copy of %s beside it: %s", file->name, strerror(-r));
}

FILE *draft_open(Draft *draft) {
    draft->stream = must(open_memstream(&draft->text, &draft->size));
    return draft->stream;
}

void draft_done(Draft *draft) {
    if (draft->stream)
        fclose(draft->stream);
    free(draft->text);
}

/* The remedy follows from what the file is, whatever was to be written over it. */
static int refuse(const OutputFile *file, const char *noun, Error *error) {
    char buffer[PATH_MAX];
    const char *remedy = NULL;
    FOR_EACH_CONSUMER(consumer)
        if (!remedy && client_of(consumer)->how_to_edit)
            remedy = client_of(consumer)->how_to_edit(file->name, file->text, buffer);
    return fail(error, EEXIST, "%s is not just %s, so it is left as it is; %s", file->name, noun,
                remedy ?: "name another file, or remove this one first");
}

int draft_deliver(Draft *draft, const char *path, const char *noun, const char *pattern,
                  Error *error) {
    if (fflush(draft->stream) != 0 || ferror(draft->stream))
        out_of_memory();
    if (!path) {
        fputs(draft->text, stdout);
        return 0;
    }
    CLEANUP(output_file_done) OutputFile file = OUTPUT_FILE_NONE;
    int r = output_file_open(path, &file, error);
    if (r < 0)
        return r;
    if (file.text && !(file.is_text && text_matches(file.text, pattern)))
        return refuse(&file, noun, error);
    r = output_file_write(&file, draft->text, error);
    return MIN(r, 0);
}
