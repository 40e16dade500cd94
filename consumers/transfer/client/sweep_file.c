#include "consumers/transfer/client/sweep_file.h"

#include <strings.h>

#include "base/memory.h"
#include "base/units.h"
#include "client/cli/user_file.h"
#include "proto/json.h"

void sweep_file_clear(SweepFile *file) {
    Grid_clear(&file->grid);
    free(file->ranks.items);
    *file = (SweepFile){0};
}

/* A lone value counts as a list of one. */
static size_t count_values(json_object *values) {
    return json_object_is_type(values, json_type_array) ? json_object_array_length(values) : 1;
}

/* Numbers and booleans may be quoted, as ds_nvme_tune itself prints them. */
static const char *value_text(json_object *values, size_t i) {
    json_object *value = values;
    if (json_object_is_type(values, json_type_array))
        value = json_object_array_get_idx(values, i);
    return value ? json_object_get_string(value) : "null";
}

static int add_number(NumberList *list, uint32_t number) {
    FOR_EACH(known, *list)
        if (*known == number)
            return 0;
    *LIST_ADD(*list) = number;
    return 0;
}

static int add_flag(FlagList *list, bool flag) {
    FOR_EACH(known, *list)
        if (*known == flag)
            return 0;
    *LIST_ADD(*list) = flag;
    return 0;
}

static int read_block_sizes(json_object *values, NumberList *list, Error *error) {
    for (size_t i = 0; i < count_values(values); i++) {
        const char *text = value_text(values, i);
        uint64_t size = 0;
        if (parse_size(text, &size) < 0 || size < MIN_BLOCK_SIZE || size > MAX_BLOCK_SIZE)
            return fail(error, EINVAL, "%.100s is not a size from %s to %s, such as \"128K\"", text,
                        SIZE_TEXT(MIN_BLOCK_SIZE), SIZE_TEXT(MAX_BLOCK_SIZE));
        must_succeed(add_number(list, (uint32_t)size));
    }
    return 0;
}

static int read_counts(json_object *values, uint32_t max, NumberList *list, Error *error) {
    for (size_t i = 0; i < count_values(values); i++) {
        const char *text = value_text(values, i);
        uint64_t count = 0;
        if (parse_count(text, &count) < 0 || count < 1 || count > max)
            return fail(error, EINVAL, "%.100s is not a whole number from 1 to %u", text, max);
        must_succeed(add_number(list, (uint32_t)count));
    }
    return 0;
}

static int read_flags(json_object *values, bool inverted, FlagList *list, Error *error) {
    if (list->n > 0)
        return fail(error, EINVAL,
                    "give either overlap_events or its inverse, sequential_requests");
    for (size_t i = 0; i < count_values(values); i++) {
        const char *text = value_text(values, i);
        bool is_true = strcasecmp(text, "true") == 0;
        if (!is_true && strcasecmp(text, "false") != 0)
            return fail(error, EINVAL, "%.100s is neither true nor false", text);
        must_succeed(add_flag(list, is_true != inverted));
    }
    return 0;
}

static int read_key(SweepFile *file, const char *key, json_object *values, Error *error) {
    Grid *grid = &file->grid;
    if (count_values(values) == 0 || count_values(values) > MAX_GRID_VALUES)
        return fail(error, EINVAL, "the list must have from 1 to %d values", MAX_GRID_VALUES);
    if (streq(key, "block_size"))
        return read_block_sizes(values, &grid->block_size, error);
    if (streq(key, "queue_depth"))
        return read_counts(values, MAX_QUEUE_DEPTH, &grid->queue_depth, error);
    if (streq(key, "io_parallel"))
        return read_counts(values, MAX_THREADS, &grid->threads, error);
    if (streq(key, "threads"))
        return read_counts(values, MAX_RANKS, &file->ranks, error);
    if (streq(key, "single_submit"))
        return read_flags(values, false, &grid->single_submit, error);
    if (streq(key, "overlap_events"))
        return read_flags(values, false, &grid->overlap_events, error);
    if (streq(key, "sequential_requests"))
        return read_flags(values, true, &grid->overlap_events, error);
    return fail(error, EINVAL,
                "no such key; there are block_size, queue_depth, io_parallel, single_submit, "
                "overlap_events, sequential_requests and threads");
}

static int fill_defaults(Grid *grid) {
    const Aio defaults = AIO_DEFAULTS;
    int r = 0;
    if (grid->block_size.n == 0)
        r = add_number(&grid->block_size, defaults.block_size);
    if (r == 0 && grid->queue_depth.n == 0)
        r = add_number(&grid->queue_depth, defaults.queue_depth);
    if (r == 0 && grid->threads.n == 0)
        r = add_number(&grid->threads, defaults.threads);
    if (r == 0 && grid->single_submit.n == 0)
        r = add_flag(&grid->single_submit, defaults.single_submit);
    if (r == 0 && grid->overlap_events.n == 0)
        r = add_flag(&grid->overlap_events, defaults.overlap_events);
    return r;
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
    must_succeed(fill_defaults(&file.grid));
    *ret = file;
    file = (SweepFile){0};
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
