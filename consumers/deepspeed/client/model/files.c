/* Finds which of a model's files to read. */
#include <dirent.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text_file.h"
#include "base/units.h"
#include "consumers/deepspeed/client/model/model.h"

/* An index has a line for each tensor. */
#define MAX_JSON_BYTES (64 * MIB)

/* The result lives to the end of the enclosing block. */
#define FOLDER_OF(path) dirname((char *)PATH("%s", (path)))

static int fail_model(Error *error, int code, const char *path, const char *cause) {
    return fail(error, code, "cannot read the model %s: %s", path, cause);
}

/* How many shards a name like model-00001-of-00004.safetensors says that there are, or 0. */
static uint64_t shards_in_name(const char *name) {
    if (!name_matches(name, "*[0-9]-of-[0-9]*.safetensors"))
        return 0;
    return next_count(&(const char *){strrchr(name, '-') + 1});
}

int model_json_read(const char *path, const char *name, json_object **ret, Error *error) {
    CLEANUP(text_file_done) TextFile file = {0};
    int r = text_file_read(path, name, MAX_JSON_BYTES, &file, error);
    if (r < 0)
        return r;
    r = json_parse(file.text, strlen(file.text), JSON_DEFAULT_DEPTH, ret, error);
    return r < 0 ? fail(error, r, "cannot read %s: %s", name, error->message) : 0;
}

static int read_json(const char *path, json_object **ret, Error *error) {
    return model_json_read(path, PATH("the model %s", path), ret, error);
}

/* What a user named, and the config.json that goes with it. */
typedef struct ModelFiles {
    const char *path, *folder;
    json_object *config; /* NULL if there is none. */
} ModelFiles;

static int read_shards(const ModelFiles *files, const StringList *names, Model *model,
                       Error *error) {
    FOR_EACH(name, *names) {
        const char *shard = PATH("%s/%s", files->folder, *name);
        int r = safetensors_read(shard, model, error);
        if (r < 0)
            return fail_model(error, r, shard, error->message);
        if (shards_in_name(*name) > names->n)
            return fail_model(error, EBADMSG, files->path,
                              PATH("that is only %zu of its %ju shards; name a folder that has "
                                   "them all, or its config.json",
                                   names->n, (uintmax_t)shards_in_name(*name)));
    }
    int r = checkpoint_load(model, files->config, error);
    return r < 0 ? fail_model(error, r, files->path, error->message) : 0;
}

static int read_index(const ModelFiles *files, json_object *index, Model *model, Error *error) {
    CLEANUP(string_list_clear) StringList names = {0};
    json_object *weight_map = json_object_object_get(index, "weight_map");
    if (!json_object_is_type(weight_map, json_type_object))
        return fail_model(error, EBADMSG, files->path, "its index has no weight_map");
    json_object_object_foreach(weight_map, tensor, file) {
        if (!json_object_is_type(file, json_type_string))
            return fail_model(error, EBADMSG, files->path,
                              PATH("it names no file for %.200s", tensor));
        if (!string_list_has(&names, json_object_get_string(file)))
            strings_add(&names, json_object_get_string(file));
    }
    return read_shards(files, &names, model, error);
}

static int read_config(const char *path, json_object *config, Model *model, Error *error) {
    int r = decoder_from_config(config, model, error);
    return r < 0 ? fail_model(error, r, path, error->message) : 0;
}

static StringList list_folder(const char *folder, const char *pattern) {
    StringList names = {0};
    DIR *directory = opendir(folder);
    if (!directory)
        return names;
    for (const struct dirent *entry = readdir(directory); entry; entry = readdir(directory))
        if (name_matches(entry->d_name, pattern))
            strings_add(&names, entry->d_name);
    closedir(directory);
    return names;
}

/* Takes the files that Transformers would load, since others beside them may hold the model a
 * second time, or some small part of it. Returns 1 if there are none. */
static int read_weights(const ModelFiles *files, Model *model, Error *error) {
    const char *index_path = PATH("%s/model.safetensors.index.json", files->folder);
    if (access(index_path, F_OK) == 0) {
        AUTO_JSON json_object *index = NULL;
        int r = read_json(index_path, &index, error);
        return r < 0 ? r : read_index(files, index, model, error);
    }
    CLEANUP(string_list_clear) StringList older = list_folder(files->folder, "pytorch_model*.bin");
    /* macOS leaves a hidden file beside each. */
    static const char *const patterns[] = {"model.safetensors", "model*-of-*.safetensors",
                                           "consolidated*.safetensors",
                                           "!(.*|adapter_*).safetensors"};
    enum { PATTERNS_BEFORE_BIN = 2 };
    for (size_t i = 0; i < (older.n > 0 ? PATTERNS_BEFORE_BIN : LENGTH(patterns)); i++) {
        CLEANUP(string_list_clear) StringList names = list_folder(files->folder, patterns[i]);
        if (names.n > 0)
            return read_shards(files, &names, model, error);
    }
    return 1;
}

/* The weights are exact for any architecture, so they come before the config. That stands in where
 * they are missing, or have not all been downloaded. */
static int read_folder(const ModelFiles *files, Model *model, Error *error) {
    int r = read_weights(files, model, error);
    if (r == 0 || r == -ENOTSUP)
        return r;
    if (!files->config && r > 0)
        return fail_model(
            error, ENOENT, files->path,
            "it holds no .safetensors file of a model, and no config.json; " USE_RECORD);
    if (!files->config)
        return r;
    model_done(model);
    Error of_config;
    int configured = read_config(files->path, files->config, model, &of_config);
    if (configured < 0 && r > 0)
        *error = of_config;
    return configured < 0 && r < 0 ? r : configured;
}

/* A model of 8-bit floats is trained in 16 bits, and has the same tensors. */
static int refuse_quantized(const char *path, json_object *config, Error *error) {
    json_object *section = json_object_object_get(config, "quantization_config");
    const char *method = json_object_get_string(json_object_object_get(section, "quant_method"));
    if (!section || (method && strstr(method, "fp8")) ||
        strstr(must(json_compact(section)), "float-quantized"))
        return 0;
    return fail_model(error, ENOTSUP, path,
                      PATH("its weights are quantized (%.40s), so its swap files cannot be told "
                           "from them; " USE_RECORD,
                           method ?: "see quantization_config"));
}

int model_files_read(const char *path, Model *model, Error *error) {
    struct stat status;
    if (stat(path, &status) < 0)
        return fail_model(error, errno, path, strerror(errno));
    const char *name = path_last_name(path);
    bool is_folder = S_ISDIR(status.st_mode) || streq(name, "config.json");
    ModelFiles files = {.path = path, .folder = S_ISDIR(status.st_mode) ? path : FOLDER_OF(path)};
    AUTO_JSON json_object *named = NULL;
    AUTO_JSON json_object *config = NULL;
    int r =
        !is_folder && name_matches(name, "*.[jJ][sS][oO][nN]") ? read_json(path, &named, error) : 0;
    if (r < 0)
        return r;
    if (named && !json_object_object_get(named, "weight_map")) {
        r = refuse_quantized(path, named, error);
        return r < 0 ? r : read_config(path, named, model, error);
    }

    const char *config_path = PATH("%s/config.json", files.folder);
    r = access(config_path, F_OK) == 0 ? read_json(config_path, &config, error) : 0;
    if (r == 0)
        r = refuse_quantized(path, config, error);
    if (r < 0)
        return r;
    files.config = config;
    if (is_folder)
        return read_folder(&files, model, error);
    if (named)
        return read_index(&files, named, model, error);
    return read_shards(&files, &(StringList){.items = (char **)&name, .n = 1}, model, error);
}

/* As the huggingface_hub library finds it. */
static const char *hub_cache(char buffer[PATH_MAX]) {
    static const char *const places[][2] = {{"HF_HUB_CACHE", ""},
                                            {"HUGGINGFACE_HUB_CACHE", ""},
                                            {"HF_HOME", "/hub"},
                                            {"XDG_CACHE_HOME", "/huggingface/hub"},
                                            {"HOME", "/.cache/huggingface/hub"}};
    for (size_t i = 0; i < LENGTH(places); i++) {
        const char *value = getenv(places[i][0]);
        if (value && value[0])
            return path_format(buffer, "%s%s", value, places[i][1]);
    }
    return "";
}

int model_locate(const char *typed, const char *what, char ret[PATH_MAX], Error *error) {
    if (access(typed, F_OK) == 0) {
        text_copy(ret, PATH_MAX, typed);
        return 0;
    }
    int cause = errno;
    if (!text_matches(typed, "^([A-Za-z0-9][-A-Za-z0-9_.]*/)?[A-Za-z0-9][-A-Za-z0-9_.]*$"))
        return fail(error, cause, "cannot read %s %s: %s", what, typed, strerror(cause));
    const char *cache = hub_cache((char[PATH_MAX]){0});
    const char *slash = strchr(typed, '/');
    const char *folder =
        slash ? PATH("%s/models--%.*s--%s", cache, (int)(slash - typed), typed, slash + 1)
              : PATH("%s/models--%s", cache, typed);
    char revision[128];
    if (file_read_text(PATH("%s/refs/main", folder), revision, sizeof revision) < 0)
        return fail(error, cause,
                    "cannot read %s %s: %s, and it is not in the Hugging Face cache, %s", what,
                    typed, strerror(cause), cache);
    path_format(ret, "%s/snapshots/%s", folder, revision);
    return 0;
}
