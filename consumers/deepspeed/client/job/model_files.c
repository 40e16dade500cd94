/* Finds which of a model's files to read. */
#include <dirent.h>
#include <fnmatch.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text_file.h"
#include "base/units.h"
#include "consumers/deepspeed/client/job/model.h"

/* An index has a line for each tensor. */
#define MAX_JSON_BYTES (64 * MIB)

/* The result lives to the end of the enclosing block. */
#define FOLDER_OF(path) dirname((char *)PATH("%s", (path)))

static bool matches(const char *pattern, const char *name) {
    return fnmatch(pattern, name, 0) == 0;
}

static int fail_model(Error *error, int code, const char *path, const char *cause) {
    return fail(error, code, "cannot read the model %s: %s", path, cause);
}

/* How many shards a name like model-00001-of-00004.safetensors says that there are, or 0. */
static uint64_t shards_in_name(const char *name) {
    if (!matches("*[0-9]-of-[0-9]*.safetensors", name))
        return 0;
    return next_count(&(const char *){strrchr(name, '-') + 1});
}

/* `path` stands for the whole model in messages. */
static int read_shards(const char *path, const char *folder, const StringList *names,
                       ModelSizes *model, Error *error) {
    CLEANUP(checkpoint_done) Checkpoint checkpoint = {0};
    FOR_EACH(name, *names) {
        const char *shard = PATH("%s/%s", folder, *name);
        int r = safetensors_read(shard, &checkpoint, error);
        if (r < 0)
            return fail_model(error, r, shard, error->message);
        if (shards_in_name(*name) > names->n)
            return fail_model(error, EBADMSG, path,
                              PATH("that is only %zu of its %ju shards; name a folder that has "
                                   "them all, or its config.json",
                                   names->n, (uintmax_t)shards_in_name(*name)));
    }
    int r = checkpoint_sizes(&checkpoint, model, error);
    return r < 0 ? fail_model(error, r, path, error->message) : 0;
}

static int read_index(const char *path, json_object *weight_map, ModelSizes *model, Error *error) {
    CLEANUP(string_list_clear) StringList names = {0};
    json_object_object_foreach(weight_map, tensor, file) {
        if (!json_object_is_type(file, json_type_string))
            return fail_model(error, EBADMSG, path, PATH("it names no file for %.200s", tensor));
        if (!string_list_has(&names, json_object_get_string(file)))
            strings_add(&names, json_object_get_string(file));
    }
    return read_shards(path, FOLDER_OF(path), &names, model, error);
}

static int read_json(const char *path, ModelSizes *model, Error *error) {
    CLEANUP(text_file_done) TextFile file = {0};
    int r = text_file_read(path, PATH("the model %s", path), MAX_JSON_BYTES, &file, error);
    if (r < 0)
        return r;
    AUTO_JSON json_object *document = NULL;
    r = json_parse(file.text, strlen(file.text), JSON_DEFAULT_DEPTH, &document, error);
    json_object *weight_map = json_object_object_get(document, "weight_map");
    if (json_object_is_type(weight_map, json_type_object))
        return read_index(path, weight_map, model, error);
    if (r == 0)
        r = decoder_from_config(document, model, error);
    return r < 0 ? fail_model(error, r, path, error->message) : 0;
}

/* The weights are exact for any architecture, so they come before the config. */
static int read_folder(const char *folder, ModelSizes *model, Error *error) {
    CLEANUP(string_list_clear) StringList names = {0};
    DIR *directory = opendir(folder);
    if (!directory)
        return fail_model(error, errno, folder, strerror(errno));
    /* An adapter is no part of the model, and macOS leaves a hidden file beside each. */
    for (const struct dirent *entry = readdir(directory); entry; entry = readdir(directory))
        if (matches("[!.]*.safetensors", entry->d_name) && !starts_with(entry->d_name, "adapter_"))
            strings_add(&names, entry->d_name);
    closedir(directory);

    const char *json =
        PATH("%s/%s", folder, names.n > 0 ? "model.safetensors.index.json" : "config.json");
    if (access(json, F_OK) == 0)
        return read_json(json, model, error);
    if (names.n > 0)
        return read_shards(folder, folder, &names, model, error);
    return fail_model(
        error, ENOENT, folder,
        "it holds no .safetensors file and no config.json; give --parameters instead");
}

int model_files_read(const char *path, ModelSizes *model, Error *error) {
    struct stat status;
    if (stat(path, &status) < 0)
        return fail_model(error, errno, path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return read_folder(path, model, error);
    if (matches("*.[jJ][sS][oO][nN]", path))
        return read_json(path, model, error);

    char *name = (char *)path_last_name(path);
    return read_shards(path, FOLDER_OF(path), &(StringList){.items = &name, .n = 1}, model, error);
}
