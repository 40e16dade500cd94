#include "client/deepspeed/sweep_file.h"

#include <strings.h>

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

/* Numbers and booleans are taken quoted too, as ds_nvme_tune itself prints them. */
static const char *value_text(json_object *values, size_t i) {
    json_object *value = json_object_is_type(values, json_type_array)
                             ? json_object_array_get_idx(values, i)
                             : values;
    const char *text = json_object_get_string(value);
    return text ? text : "null";
}

static int add_number(NumberList *list, uint32_t number) {
    FOR_EACH(known, *list)
        if (*known == number)
            return 0;
    uint32_t *item = LIST_APPEND(*list);
    if (item)
        *item = number;
    return item ? 0 : -ENOMEM;
}

static int add_flag(FlagList *list, bool flag) {
    FOR_EACH(known, *list)
        if (*known == flag)
            return 0;
    bool *item = LIST_APPEND(*list);
    if (item)
        *item = flag;
    return item ? 0 : -ENOMEM;
}

static int read_numbers(json_object *values, uint64_t min, uint64_t max, NumberList *list,
                        Error *error) {
    bool sizes = min > 1;
    for (size_t i = 0; i < count_values(values); i++) {
        const char *text = value_text(values, i);
        uint64_t number = 0;
        if ((sizes ? parse_size : parse_count)(text, &number) < 0 || number < min || number > max)
            return sizes
                       ? fail(error, EINVAL, "%.100s is not a size from %s to %s, such as \"128K\"",
                              text, SIZE_TEXT(min), SIZE_TEXT(max))
                       : fail(error, EINVAL, "%.100s is not a whole number from 1 to %ju", text,
                              (uintmax_t)max);
        if (add_number(list, (uint32_t)number) < 0)
            return fail_memory(error);
    }
    return 0;
}

static int read_flags(json_object *values, bool inverse, FlagList *list, Error *error) {
    if (list->n > 0)
        return fail(error, EINVAL,
                    "give either overlap_events or its inverse, sequential_requests");
    for (size_t i = 0; i < count_values(values); i++) {
        const char *text = value_text(values, i);
        if (strcasecmp(text, "true") != 0 && strcasecmp(text, "false") != 0)
            return fail(error, EINVAL, "%.100s is neither true nor false", text);
        if (add_flag(list, (strcasecmp(text, "true") == 0) != inverse) < 0)
            return fail_memory(error);
    }
    return 0;
}

static int read_key(SweepFile *file, const char *key, json_object *values, Error *error) {
    Grid *grid = &file->grid;
    if (count_values(values) == 0 || count_values(values) > MAX_GRID_VALUES)
        return fail(error, EINVAL, "the list must have from 1 to %d values", MAX_GRID_VALUES);
    if (streq(key, "block_size"))
        return read_numbers(values, MIN_BLOCK_SIZE, MAX_BLOCK_SIZE, &grid->block_size, error);
    if (streq(key, "queue_depth"))
        return read_numbers(values, 1, MAX_QUEUE_DEPTH, &grid->queue_depth, error);
    if (streq(key, "io_parallel"))
        return read_numbers(values, 1, MAX_THREADS, &grid->threads, error);
    if (streq(key, "threads"))
        return read_numbers(values, 1, MAX_RANKS, &file->ranks, error);
    if (streq(key, "single_submit"))
        return read_flags(values, false, &grid->single_submit, error);
    if (streq(key, "overlap_events") || streq(key, "sequential_requests"))
        return read_flags(values, key[0] == 's', &grid->overlap_events, error);
    return fail(error, EINVAL,
                "no such key; there are block_size, queue_depth, io_parallel, single_submit, "
                "overlap_events, sequential_requests and threads");
}

static bool fill_defaults(Grid *grid) {
    const Aio defaults = DEEPSPEED_DEFAULTS;
    return (grid->block_size.n || add_number(&grid->block_size, defaults.block_size) == 0) &&
           (grid->queue_depth.n || add_number(&grid->queue_depth, defaults.queue_depth) == 0) &&
           (grid->threads.n || add_number(&grid->threads, defaults.threads) == 0) &&
           (grid->single_submit.n || add_flag(&grid->single_submit, defaults.single_submit) == 0) &&
           (grid->overlap_events.n ||
            add_flag(&grid->overlap_events, defaults.overlap_events) == 0);
}

int sweep_file_parse(const char *text, SweepFile *ret, Error *error) {
    AUTO_JSON json_object *object = NULL;
    int r =
        json_parse(after_mark(text), strlen(after_mark(text)), JSON_DEFAULT_DEPTH, &object, error);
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
    if (!fill_defaults(&file.grid))
        return fail_memory(error);
    *ret = file;
    file = (SweepFile){0};
    return 0;
}

int sweep_file_read(const char *path, SweepFile *ret, Error *error) {
    AUTO_FREE char *text = NULL;
    int r = user_file_read(path, "the sweep file", &text, error);
    if (r < 0)
        return r;
    r = sweep_file_parse(text, ret, error);
    return r < 0 ? fail(error, r, "the sweep file %s: %s", path, error->message) : 0;
}
