#include "consumers/transfer/client/sweep_file.h"

#include "client/cli/user_file.h"
#include "proto/json.h"

void sweep_file_clear(SweepFile *file) {
    Grid_clear(&file->grid);
    free(file->ranks.items);
    *file = (SweepFile){0};
}

static void add_number(NumberList *list, uint64_t number) {
    FOR_EACH(known, *list)
        if (*known == number)
            return;
    *LIST_ADD(*list) = (uint32_t)number;
}

static int add_size(NumberList *list, const char *text, Error *error) {
    uint64_t size = 0;
    if (parse_size(text, &size) < 0 || size < MIN_BLOCK_SIZE || size > MAX_BLOCK_SIZE)
        return fail(error, EINVAL, "%.100s is not a size from %s to %s, such as \"128K\"", text,
                    SIZE_TEXT(MIN_BLOCK_SIZE), SIZE_TEXT(MAX_BLOCK_SIZE));
    add_number(list, size);
    return 0;
}

static int add_count(NumberList *list, const char *text, uint32_t max, Error *error) {
    uint64_t count = 0;
    if (parse_count(text, &count) < 0 || count < 1 || count > max)
        return fail(error, EINVAL, "%.100s is not a whole number from 1 to %u", text, max);
    add_number(list, count);
    return 0;
}

static int add_flag(FlagList *list, const char *text, bool inverted, Error *error) {
    bool is_true = strcasecmp(text, "true") == 0;
    if (!is_true && strcasecmp(text, "false") != 0)
        return fail(error, EINVAL, "%.100s is neither true nor false", text);
    bool flag = is_true != inverted;
    if (list->n == 0 || (list->n == 1 && list->items[0] != flag))
        *LIST_ADD(*list) = flag;
    return 0;
}

/* Numbers and booleans may be quoted, as ds_nvme_tune itself prints them. */
static int add_value(SweepFile *file, const char *key, json_object *value, Error *error) {
    const char *text = value ? json_object_get_string(value) : "null";
    if (streq(key, "block_size"))
        return add_size(&file->grid.block_size, text, error);
    if (streq(key, "queue_depth"))
        return add_count(&file->grid.queue_depth, text, MAX_QUEUE_DEPTH, error);
    if (streq(key, "io_parallel"))
        return add_count(&file->grid.threads, text, MAX_THREADS, error);
    if (streq(key, "threads"))
        return add_count(&file->ranks, text, MAX_RANKS, error);
    if (streq(key, "single_submit"))
        return add_flag(&file->grid.single_submit, text, false, error);
    if (streq(key, "overlap_events"))
        return add_flag(&file->grid.overlap_events, text, false, error);
    if (streq(key, "sequential_requests"))
        return add_flag(&file->grid.overlap_events, text, true, error);
    return fail(error, EINVAL,
                "no such key; there are block_size, queue_depth, io_parallel, single_submit, "
                "overlap_events, sequential_requests and threads");
}

static int read_key(SweepFile *file, const char *key, json_object *values, Error *error) {
    if (file->grid.overlap_events.n > 0 &&
        (streq(key, "overlap_events") || streq(key, "sequential_requests")))
        return fail(error, EINVAL,
                    "give either overlap_events or its inverse, sequential_requests");
    if (!json_object_is_type(values, json_type_array))
        return add_value(file, key, values, error);
    size_t n = json_object_array_length(values);
    if (n == 0 || n > MAX_GRID_VALUES)
        return fail(error, EINVAL, "the list must have from 1 to %d values", MAX_GRID_VALUES);
    int r = 0;
    for (size_t i = 0; i < n && r == 0; i++)
        r = add_value(file, key, json_object_array_get_idx(values, i), error);
    return r;
}

static void fill_defaults(Grid *grid) {
    const Aio defaults = AIO_DEFAULTS;
    if (grid->block_size.n == 0)
        *LIST_ADD(grid->block_size) = defaults.block_size;
    if (grid->queue_depth.n == 0)
        *LIST_ADD(grid->queue_depth) = defaults.queue_depth;
    if (grid->threads.n == 0)
        *LIST_ADD(grid->threads) = defaults.threads;
    if (grid->single_submit.n == 0)
        *LIST_ADD(grid->single_submit) = defaults.single_submit;
    if (grid->overlap_events.n == 0)
        *LIST_ADD(grid->overlap_events) = defaults.overlap_events;
}

int sweep_file_parse(const char *text, SweepFile *ret, Error *error) {
    AUTO_JSON json_object *object = NULL;
    int r = json_parse(text, strlen(text), JSON_DEFAULT_DEPTH, &object, error);
    if (r < 0)
        return r == -ENOMEM ? r : -EINVAL;
    if (json_object_object_length(object) == 0)
        return fail(error, EINVAL, "it lists no settings");

    CLEANUP(sweep_file_clear) SweepFile file = {0};
    json_object_object_foreach(object, key, values) {
        r = read_key(&file, key, values, error);
        if (r < 0)
            return fail(error, r, "%.100s: %s", key, error->message);
    }
    fill_defaults(&file.grid);
    *ret = TAKE_STRUCT(file);
    return 0;
}

int sweep_file_read(const char *path, SweepFile *ret, Error *error) {
    CLEANUP(text_file_done) TextFile file = {0};
    int r = user_text_read(path, "the sweep file", MAX_USER_FILE_BYTES, &file, error);
    if (r < 0)
        return r;
    r = sweep_file_parse(file.text, ret, error);
    if (r < 0)
        return fail(error, r, "the sweep file %s: %s", path, error->message);
    return 0;
}
