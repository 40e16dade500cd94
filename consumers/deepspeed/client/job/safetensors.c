/* Reads the headers of safetensors files: a length in 8 bytes, then JSON that gives each tensor's
 * type and shape. The data that follows is never read, and need not be there. */
#include <endian.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "consumers/deepspeed/client/job/model.h"

/* The limit of the safetensors library. */
enum { MAX_HEADER_BYTES = 100000000 };

static const struct {
    const char *name;
    uint64_t bytes;
    bool is_float;
} types[] = {
    {"F64", 8, true},     {"F32", 4, true},     {"F16", 2, true},     {"BF16", 2, true},
    {"F8_E4M3", 1, true}, {"F8_E5M2", 1, true}, {"F8_E8M0", 1, true}, {"I64", 8, false},
    {"U64", 8, false},    {"I32", 4, false},    {"U32", 4, false},    {"I16", 2, false},
    {"U16", 2, false},    {"I8", 1, false},     {"U8", 1, false},     {"BOOL", 1, false},
};

/* Checkpoints hold these beside the parameters, and nothing trains them. */
static const char *const buffers[] = {"*.inv_freq", "*.attn.bias", "*.attention.bias",
                                      "*.masked_bias", "*_scale_inv"};

void checkpoint_done(Checkpoint *checkpoint) {
    FOR_EACH(tensor, checkpoint->tensors)
        free(tensor->name);
    free(checkpoint->tensors.items);
    *checkpoint = (Checkpoint){0};
}

static bool is_buffer(const char *name) {
    for (size_t i = 0; i < LENGTH(buffers); i++)
        if (fnmatch(buffers[i], name, 0) == 0)
            return true;
    return false;
}

/* -1 for anything but a whole number. */
static int64_t count_at(json_object *array, size_t index) {
    json_object *item = json_object_array_get_idx(array, index);
    return json_object_is_type(item, json_type_int) ? MAX(json_object_get_int64(item), -1) : -1;
}

static int read_shape(json_object *shape, NamedTensor *tensor, Error *error) {
    if (!json_object_is_type(shape, json_type_array))
        return fail(error, EBADMSG, "has no shape");
    tensor->elements = 1;
    for (size_t i = 0; i < json_object_array_length(shape); i++) {
        int64_t dimension = count_at(shape, i);
        if (dimension < 0)
            return fail(error, EBADMSG, "has a shape that is not a list of whole numbers");
        tensor->last_dimension = (uint64_t)dimension;
        if (__builtin_mul_overflow(tensor->elements, tensor->last_dimension, &tensor->elements) ||
            tensor->elements > MAX_PARAMETERS)
            return fail(error, EBADMSG, "has an absurd shape, of more than %.0e elements",
                        (double)MAX_PARAMETERS);
    }
    return 0;
}

static int check_offsets(json_object *offsets, uint64_t bytes, Error *error) {
    if (!json_object_is_type(offsets, json_type_array) || json_object_array_length(offsets) != 2 ||
        count_at(offsets, 0) < 0 || count_at(offsets, 1) < count_at(offsets, 0))
        return fail(error, EBADMSG, "has no valid data_offsets");
    uint64_t span = (uint64_t)(count_at(offsets, 1) - count_at(offsets, 0));
    if (span != bytes)
        return fail(error, EBADMSG, "takes %ju bytes by its shape, but %ju by its data_offsets",
                    (uintmax_t)bytes, (uintmax_t)span);
    return 0;
}

/* A failure's message completes a sentence about the tensor. */
static int add_tensor(Checkpoint *checkpoint, const char *name, json_object *entry, Error *error) {
    const char *type_name = json_object_get_string(json_object_object_get(entry, "dtype"));
    if (!type_name)
        return fail(error, EBADMSG, "has no dtype");
    size_t type = 0;
    while (type < LENGTH(types) && !streq(types[type].name, type_name))
        type++;
    if (type == LENGTH(types))
        return fail(error, EBADMSG, "has the unknown dtype \"%.40s\"", type_name);

    NamedTensor tensor = {0};
    int r = read_shape(json_object_object_get(entry, "shape"), &tensor, error);
    if (r < 0)
        return r;
    uint64_t bytes = tensor.elements * types[type].bytes;
    r = check_offsets(json_object_object_get(entry, "data_offsets"), bytes, error);
    if (r < 0 || is_buffer(name))
        return r;
    if (!types[type].is_float) {
        checkpoint->integer_bytes += (double)bytes;
        return 0;
    }

    if (checkpoint->tensors.n == MAX_TENSORS)
        return fail(error, EBADMSG, "is past the limit of %d tensors", MAX_TENSORS);
    tensor.name = must(strdup(name));
    *LIST_ADD(checkpoint->tensors) = tensor;
    checkpoint->trained_bytes += (double)bytes;
    return 0;
}

int safetensors_parse(const char *text, size_t length, Checkpoint *checkpoint, Error *error) {
    AUTO_JSON json_object *header = NULL;
    int r = json_parse(text, length, JSON_DEFAULT_DEPTH, &header, error);
    if (r < 0)
        return fail(error, r, "its header is not valid JSON: %s", error->message);
    json_object_object_foreach(header, name, entry) {
        if (streq(name, "__metadata__"))
            continue;
        r = add_tensor(checkpoint, name, entry, error);
        if (r < 0)
            return fail(error, r, "its header's tensor \"%.200s\" %s", name, error->message);
    }
    return 0;
}

int safetensors_read(const char *path, Checkpoint *checkpoint, Error *error) {
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return fail(error, errno, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return fail(error, EBADMSG, "it is not a regular file");

    uint64_t length = 0;
    if (pread(fd, &length, sizeof length, 0) != (ssize_t)sizeof length)
        return fail(error, EBADMSG, "it is truncated: %jd bytes hold no safetensors header",
                    (intmax_t)status.st_size);
    if (memcmp(&length, "version ", sizeof length) == 0)
        return fail(error, EBADMSG,
                    "it is a Git LFS pointer; run git lfs pull, or name the model's config.json");
    length = le64toh(length);
    if (length > MAX_HEADER_BYTES)
        return fail(error, EBADMSG,
                    "it is not a safetensors file: its header claims an absurd length of %ju "
                    "bytes; name a .safetensors file or the model's config.json",
                    (uintmax_t)length);

    AUTO_FREE char *text = must(calloc(1, length + 1));
    ssize_t got = pread(fd, text, length, sizeof length);
    if (got < 0)
        return fail(error, errno, "%s", strerror(errno));
    if ((uint64_t)got < length)
        return fail(error, EBADMSG,
                    "its safetensors header is truncated, at %zd of %ju bytes; copy the file again",
                    got, (uintmax_t)length);
    return safetensors_parse(text, length, checkpoint, error);
}

/* The length of "model.layers.12." in a name that starts so, or 0 if it has no such number. */
static size_t layer_prefix_length(const char *name) {
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        size_t digits = strspn(dot + 1, "0123456789");
        if (digits > 0 && dot[1 + digits] == '.')
            return (size_t)(dot - name) + digits + 2;
    }
    return 0;
}

typedef enum ModelPart { PART_EMBEDDING, PART_LAYERS, PART_FINAL, PART_HEAD } ModelPart;

static ModelPart part_of(const char *name) {
    if (layer_prefix_length(name) > 0)
        return PART_LAYERS;
    if (strstr(name, "head") || strstr(name, "embed_out") || starts_with(name, "output"))
        return PART_HEAD;
    if (strstr(name, "embed") || strstr(name, "wte") || strstr(name, "wpe"))
        return PART_EMBEDDING;
    return PART_FINAL;
}

/* The place of a tensor in its layer, as Llama and its kin declare them. */
static int place_in_layer(const char *name) {
    static const char *const parts[] = {"q_proj", "qkv_proj", "k_proj", "v_proj", "o_proj",
                                        "attn.",  "gate",     "up_",    "down_",  "mlp",
                                        "moe",    "input_",   NULL};
    int part = 0;
    while (parts[part] && !strstr(name + layer_prefix_length(name), parts[part]))
        part++;
    return 2 * part + (strstr(name, ".bias") ? 1 : 0);
}

static int compare_tensors(const void *left, const void *right) {
    const char *a = ((const NamedTensor *)left)->name;
    const char *b = ((const NamedTensor *)right)->name;
    size_t prefix = layer_prefix_length(a);
    int order = (int)part_of(a) - (int)part_of(b);
    if (order == 0 && prefix == layer_prefix_length(b) && strncmp(a, b, prefix) == 0)
        order = place_in_layer(a) - place_in_layer(b);
    /* This puts "layers.9." before "layers.10.". */
    return order ? order : strverscmp(a, b);
}

int checkpoint_sizes(Checkpoint *checkpoint, ModelSizes *model, Error *error) {
    if (checkpoint->integer_bytes > checkpoint->trained_bytes)
        return fail(error, EBADMSG,
                    "its weights are quantized to integers, which DeepSpeed does not train; name "
                    "the model's config.json");
    if (checkpoint->trained_bytes == 0)
        return fail(error, EBADMSG, "it holds no tensors");
    qsort(checkpoint->tensors.items, checkpoint->tensors.n, sizeof(NamedTensor), compare_tensors);

    const char *previous = NULL;
    uint64_t largest = 0;
    FOR_EACH(tensor, checkpoint->tensors) {
        if (previous && streq(previous, tensor->name))
            return fail(error, EBADMSG, "two of its files hold the tensor \"%.200s\"", previous);
        previous = tensor->name;
        /* The token embedding is the largest tensor of its part, and as wide as the model. */
        if (part_of(tensor->name) == PART_EMBEDDING && tensor->elements > largest) {
            largest = tensor->elements;
            model->hidden_size = tensor->last_dimension;
        }
        int r = model_sizes_add(model, tensor->elements, error);
        if (r < 0)
            return r;
    }
    if (model->hidden_size == 0)
        model->hidden_size = checkpoint->tensors.items[0].last_dimension;
    return 0;
}
