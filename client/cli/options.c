#include "client/cli/options.h"

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "model/mount.h"

static bool spells(const char *name, const char *typed, size_t length) {
    size_t i = 0;
    while (i < length && name[i] &&
           (name[i] == typed[i] || (strchr("-_", name[i]) && strchr("-_", typed[i]))))
        i++;
    return i == length && !name[i];
}

/* Not getopt_long(): its abbreviations would make every new option a break for some script. */
const Option *options_find(const Option *const *tables, const char *name, size_t length) {
    for (; *tables; tables++)
        for (const Option *option = *tables; option->name; option++)
            if (spells(option->name, name, length))
                return option;
    return NULL;
}

/* Returns how many words it took. */
static int parse_option(Arguments *arguments, char *const *words, const Option *const *tables,
                        Error *error) {
    const char *word = streq(words[0], "-h") ? "--help" : words[0];
    size_t length = strcspn(word, "=");
    const Option *option = word[1] == '-' ? options_find(tables, word + 2, length - 2) : NULL;
    if (!option)
        return fail(error, EINVAL, "unknown option %.*s", (int)length, word);
    if (!option->value && word[length])
        return fail(error, EINVAL, "--%s takes no value", option->name);
    const char *value = "";
    if (option->value)
        value = word[length] ? word + length + 1 : words[1];
    if (!value)
        return fail(error, EINVAL, "--%s needs a %s", option->name, option->value);
    Given *given = LIST_APPEND(arguments->given);
    if (!given)
        return fail_memory(error);
    *given = (Given){option, value};
    return option->value && !word[length] ? 2 : 1;
}

int arguments_parse(Arguments *arguments, char *const *words, const Option *const *tables,
                    bool to_operand, Error *error) {
    int at = 0;
    for (bool plain = false; words[at];) {
        if (!plain && streq(words[at], "--")) {
            plain = true;
            at++;
        } else if (!plain && words[at][0] == '-' && words[at][1]) {
            int taken = parse_option(arguments, words + at, tables, error);
            if (taken < 0)
                return taken;
            at += taken;
        } else if (to_operand) {
            break;
        } else {
            const char **operand = LIST_APPEND(arguments->operands);
            if (!operand)
                return fail_memory(error);
            *operand = words[at++];
        }
    }
    return at;
}

void arguments_done(Arguments *arguments) {
    free(arguments->given.items);
    free(arguments->operands.items);
}

const char *option_text(const Arguments *arguments, const char *name) {
    const char *value = NULL;
    FOR_EACH(given, arguments->given)
        if (streq(given->option->name, name))
            value = given->value;
    return value;
}

typedef struct Quantity {
    int (*parse)(const char *, uint64_t *);
    const char *expected, *least, *most;
} Quantity;

static int read_quantity(const Arguments *arguments, const char *name, Quantity quantity,
                         uint64_t min, uint64_t max, uint64_t *ret, Error *error) {
    const char *text = option_text(arguments, name);
    uint64_t value = 0;
    if (!text)
        return 0;
    int r = quantity.parse(text, &value);
    if (r == -EINVAL)
        return fail(error, EINVAL, "--%s: \"%s\" is not %s", name, text, quantity.expected);
    if (r < 0 || value > max)
        return fail(error, EINVAL, "--%s: %s is above the maximum, %s", name, text, quantity.most);
    if (value < min)
        return fail(error, EINVAL, "--%s: %s is below the minimum, %s", name, text, quantity.least);
    *ret = value;
    return 0;
}

int option_size(const Arguments *arguments, const char *name, uint64_t min, uint64_t max,
                uint64_t *ret, Error *error) {
    return read_quantity(arguments, name,
                         (Quantity){.parse = parse_size,
                                    .expected = "a size such as 400M or 1.5G",
                                    .least = SIZE_TEXT(min),
                                    .most = SIZE_TEXT(max)},
                         min, max, ret, error);
}

int option_duration(const Arguments *arguments, const char *name, uint64_t min, uint64_t max,
                    uint64_t *ret, Error *error) {
    return read_quantity(arguments, name,
                         (Quantity){.parse = parse_duration,
                                    .expected = "a time such as 20s or 5min",
                                    .least = DURATION_TEXT(min),
                                    .most = DURATION_TEXT(max)},
                         min, max, ret, error);
}

int option_count(const Arguments *arguments, const char *name, uint64_t min, uint64_t max,
                 uint64_t *ret, Error *error) {
    return read_quantity(arguments, name,
                         (Quantity){.parse = parse_count,
                                    .expected = "a whole number",
                                    .least = PATH("%ju", (uintmax_t)min),
                                    .most = PATH("%ju", (uintmax_t)max)},
                         min, max, ret, error);
}

int operand_id(const Arguments *arguments, const char *what, uint64_t *ret, Error *error) {
    const char *text = arguments->operands.items[0];
    if (parse_count(text, ret) < 0)
        return fail(error, EINVAL, "\"%s\" is not the number of a %s", text, what);
    return 0;
}

const Option workload_options[] = {
    {"for", "PROFILE",
     "tune for postgres, deepspeed (see --ds-config) or one long transfer (transfer)"},
    {"io-size", "SIZE", "the size of one transfer, for each rank (400M)"},
    {"ranks", "N", "processes that do I/O at once, each on its own file (1)"},
    {"engine", "NAME", "libaio, which DeepSpeed uses, or io_uring (libaio)"},
    {"no-read", NULL, "measure writes only"},
    {"no-write", NULL, "measure reads only"},
    {"sustained", NULL,
     "rank settings by their rate once the drive's cache and burst credits are used up"},
    {"together", NULL, "measure the directories at once, and find one setting for all"},
    {"exhaustive", NULL, "run every setting of the search's range"},
    {"sweep-config", "FILE", "run the grid in this ds_nvme_tune sweep file"},
    {0},
};

const Option result_options[] = {
    {"for", "PROFILE", "use a result for this program"},
    {"io-size", "SIZE", "use a result for transfers of this size"},
    {"ranks", "N", "use a result for this many ranks"},
    {"engine", "NAME", "use a result for libaio, or for io_uring"},
    {"no-read", NULL, "use a result for writes only"},
    {"no-write", NULL, "use a result for reads only"},
    {"sustained", NULL, "use a result of sweep --sustained"},
    {"together", NULL, "use a result of sweep --together"},
    {"exhaustive", NULL, "has no effect, so that a sweep's options can be reused"},
    {"sweep-config", "FILE", "use the result of the latest grid; FILE is not read"},
    {0},
};

const Option result_job_options[] = {
    {"ds-config", "FILE", "use the result for the training job with this DeepSpeed config"},
    {"max-block", "SIZE", "refuse a training job's result if its block is larger"},
    {"endurance", "SIZE", "work out the wear from this rating, in powers of 1000, such as 3500T"},
    {0},
};

static Mode read_mode(const Arguments *arguments) {
    if (option_text(arguments, "sustained"))
        return MODE_SUSTAINED;
    if (option_text(arguments, "together"))
        return MODE_TOGETHER;
    return option_text(arguments, "sweep-config") ? MODE_GRID : 0;
}

int workload_options_read(const Arguments *arguments, WorkloadOptions *ret, Error *error) {
    const char *engine = option_text(arguments, "engine");
    WorkloadOptions options = {
        .engine = engine ? enum_from_name(engine_names, engine) : 0,
        .read = option_text(arguments, "no-read") ? TRISTATE_NO : TRISTATE_UNSET,
        .write = option_text(arguments, "no-write") ? TRISTATE_NO : TRISTATE_UNSET,
        .mode = read_mode(arguments),
    };
    if (engine && !options.engine)
        return fail(error, EINVAL, "--engine: \"%s\" is neither libaio nor io_uring", engine);
    if (option_text(arguments, "sustained") && option_text(arguments, "together"))
        return fail(error, EINVAL, "--sustained does not go with --together");
    const char *consumer = option_text(arguments, "for");
    TEXT_SET(options.consumer, consumer ? consumer : "");
    uint64_t ranks = 0;
    int r = consumer_check(consumer ? consumer : "", error);
    if (r == 0)
        r = option_count(arguments, "ranks", 1, MAX_RANKS, &ranks, error);
    if (r == 0)
        r = option_size(arguments, "io-size", MIN_IO_SIZE, MAX_IO_SIZE, &options.io_size, error);
    options.ranks = (uint32_t)ranks;
    if (r == 0)
        *ret = options;
    return r;
}

const Option job_options[] = {
    {"time", "TIME", "take at most this long in all"},
    {"max-write", "SIZE", "write at most this much in all"},
    {"dry-run", NULL, "print the time, space, memory and writes it would take, and do no I/O"},
    {"no-wait", NULL, "queue the job, print the job's number, and return"},
    {0},
};

int budget_options_read(const Arguments *arguments, uint64_t *ret_time_usec,
                        uint64_t *ret_write_bytes, Error *error) {
    int r = option_duration(arguments, "time", MIN_TIME_USEC, MAX_TIME_USEC, ret_time_usec, error);
    if (r < 0)
        return r;
    return option_size(arguments, "max-write", MIN_WRITE_BYTES, GIB * GIB, ret_write_bytes, error);
}

const Option page_options[] = {
    {"limit", "N", "list at most this many (50)"},
    {"before", "RUN", "list the runs before the one with this number"},
    {0},
};

int page_options_read(const Arguments *arguments, uint64_t *ret_before, uint32_t *ret_limit,
                      Error *error) {
    uint64_t limit = 0;
    int r = option_count(arguments, "limit", 1, MAX_PAGE, &limit, error);
    *ret_limit = (uint32_t)limit;
    return r < 0 ? r : option_count(arguments, "before", 1, INT64_MAX - 1, ret_before, error);
}

int option_choice(const Arguments *arguments, const char *name, const char *const *choices,
                  unsigned *ret, Error *error) {
    const char *text = option_text(arguments, name);
    char known[256] = "";
    if (!text)
        return 0;
    *ret = enum_from_name(choices, text);
    if (*ret)
        return 0;
    for (size_t i = 1; choices[i]; i++)
        TEXT_APPEND(known, "%s%s", i > 1 ? ", " : "", choices[i]);
    return fail(error, EINVAL, "--%s: \"%s\" is not one of %s", name, text, known);
}
