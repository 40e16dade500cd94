#include "consumers/deepspeed/client/config/destination.h"

#include <sys/xattr.h>

#include "base/text.h"
#include "consumers/deepspeed/client/config/merge.h"

/* Strict JSON has no place for a comment, so a copy is marked by this attribute. It holds the hash
 * of the copy's text. */
#define COPY_ATTRIBUTE "user.aiotune.copy"

static bool is_marked_copy(const OutputFile *file) {
    uint64_t hash = 0;
    return lgetxattr(file->place.path, COPY_ATTRIBUTE, &hash, sizeof hash) == sizeof hash &&
           hash == text_hash(file->text);
}

static bool differ_only_in_setting(const char *a, const char *b) {
    AUTO_FREE char *merged_a = NULL;
    AUTO_FREE char *merged_b = NULL;
    return ds_config_merge(a, AIO_DEFAULTS, &merged_a, &(Error){0}) == 0 &&
           ds_config_merge(b, AIO_DEFAULTS, &merged_b, &(Error){0}) == 0 &&
           streq(merged_a, merged_b);
}

static bool may_replace(const DsConfig *source, Destination *destination) {
    const OutputFile *file = &destination->file;
    const char *text = file->text + (starts_with(file->text, UTF8_MARK) ? strlen(UTF8_MARK) : 0);
    if (!file->is_text || ds_config_parse(text, &destination->earlier, &(Error){0}) < 0)
        return false;
    destination->is_copy = is_marked_copy(file);
    return destination->is_copy || streq(text, source->file.text) ||
           differ_only_in_setting(text, source->file.text);
}

int destination_open(const char *name, const DsConfig *source, Destination *destination,
                     Error *error) {
    int r = output_file_open(name, &destination->file, error);
    destination->is_copy = !destination->file.text;
    if (r < 0 || !destination->file.text || may_replace(source, destination))
        return r;
    return fail(
        error, EEXIST,
        "%s is not a merged copy of this config, so it is left as it is; name another file, "
        "or to edit this one, run: tunectl deepspeed merge %s",
        name, QUOTED(name));
}

void destination_done(Destination *destination) {
    ds_config_done(&destination->earlier);
    output_file_done(&destination->file);
}

int destination_write(const Destination *destination, const char *text, Error *error) {
    int r = output_file_write(&destination->file, text, error);
    /* Where the filesystem has no attributes, a copy is known only until its source changes. */
    uint64_t hash = text_hash(text);
    if (r >= 0 && destination->is_copy)
        lsetxattr(destination->file.place.path, COPY_ATTRIBUTE, &hash, sizeof hash, 0);
    return r;
}
