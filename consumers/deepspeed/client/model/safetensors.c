/* Reads the headers of safetensors files: a length in 8 bytes, then JSON that gives each tensor's
 * type and shape. The data that follows is never read, and need not be there. */
#include <endian.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "consumers/deepspeed/client/model/model.h"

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

/* -1 for anything but a whole number. */
static int64_t count_at(json_object *array, size_t index) {
    json_object *item = json_object_array_get_idx(array, index);
    return json_object_is_type(item, json_type_int) ? MAX(json_object_get_int64(item), -1) : -1;
}

static int read_shape(json_object *shape, NamedTensor *tensor, Error *error) {
    if (!json_object_is_type(shape, json_type_array))
        return fail(error, EBADMSG, "has no shape");
    tensor->elements = 1;
    tensor->dimensions = (uint32_t)json_object_array_length(shape);
    for (size_t i = 0; i < json_object_array_length(shape); i++) {
        int64_t dimension = count_at(shape, i);
        if (dimension < 0)
            return fail(error, EBADMSG, "has a shape that is not a list of whole numbers");
        tensor->columns = (uint64_t)dimension;
        if (__builtin_mul_overflow(tensor->elements, tensor->columns, &tensor->elements) ||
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
static int add_tensor(Model *model, const char *name, json_object *entry, Error *error) {
    const char *type_name = json_object_get_string(json_object_object_get(entry, "dtype"));
    if (!type_name)
        return fail(error, EBADMSG, "has no dtype");
    size_t type = 0;
    while (type < LENGTH(types) && !streq(types[type].name, type_name))
        type++;
    if (type == LENGTH(types))
        return fail(error, EBADMSG, "has the unknown dtype \"%.40s\"", type_name);

    NamedTensor tensor = {.name = (char *)name};
    int r = read_shape(json_object_object_get(entry, "shape"), &tensor, error);
    if (r < 0)
        return r;
    uint64_t bytes = tensor.elements * types[type].bytes;
    r = check_offsets(json_object_object_get(entry, "data_offsets"), bytes, error);
    if (r < 0)
        return r;
    if (types[type].is_float)
        return model_add(model, tensor, error) < 0
                   ? fail(error, E2BIG, "is too much: %s", error->message)
                   : 0;
    /* Other integers are buffers, such as masks and positions. */
    if (name_matches(name, "*.@(qweight|weight|weight_packed|*_proj_blocks)") || !strchr(name, '.'))
        return fail(
            error, ENOTSUP,
            "is quantized to integers, so its swap files cannot be told from it; " USE_RECORD);
    return 0;
}

int safetensors_parse(const char *text, size_t length, Model *model, Error *error) {
    AUTO_JSON json_object *header = NULL;
    int r = json_parse(text, length, JSON_DEFAULT_DEPTH, &header, error);
    if (r < 0)
        return fail(error, r, "its header is not valid JSON: %s", error->message);
    json_object_object_foreach(header, name, entry) {
        if (streq(name, "__metadata__"))
            continue;
        r = add_tensor(model, name, entry, error);
        if (r < 0)
            return fail(error, r, "its header's tensor \"%.200s\" %s", name, error->message);
    }
    return 0;
}

int safetensors_read(const char *path, Model *model, Error *error) {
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
    return safetensors_parse(text, length, model, error);
}
