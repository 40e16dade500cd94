#include "client/cli/options.h"

#include "base/text.h"

const Option common_options[] = {
    {"socket", "PATH", "the daemon's socket (or set AIOTUNE_SOCKET)"},
    {"json", NULL, "print exactly one JSON document"},
    {"help", NULL, "print help"},
    {"version", NULL, "print the version"},
    {0},
};

const Option label_options[] = {
    {"label", "TEXT", "store this note with the run, for history and the report"},
    {0},
};

/* For the verbs that print tables. */
const Option style_options[] = {
    {"format", "NAME", "text, csv or markdown (text)"},
    {0},
};

const Option workload_options[] = {
    {"for", "PROFILE", "what to tune for; the default is the first of",
     "use a result for this one of", .list_values = consumer_list_names},
    {"io-size", "SIZE", "the size of one transfer, for each rank (400M)",
     "use a result for transfers of this size"},
    {"ranks", "N", "processes that do I/O at once, each on its own file (1)",
     "use a result for this many ranks"},
    {"engine", "NAME", "libaio or io_uring (libaio)", "use a result for libaio, or for io_uring"},
    {"no-read", NULL, "measure writes only", "use a result for writes only", .rival = "no-write"},
    {"no-write", NULL, "measure reads only", "use a result for reads only"},
    {"sustained", NULL,
     "rank settings by their rate once the drive's cache and burst credits are used up",
     "use a result of sweep --sustained"},
    {"together", NULL, "measure the directories at once, and find one setting for all",
     "use a result of sweep --together"},
    {"exhaustive", NULL, "run every setting of the search's range",
     "has no effect, so that a sweep's options can be reused"},
    {"sweep-config", "FILE", "run the grid in this sweep file",
     "use the result of the latest grid; FILE is not read"},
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
    const char *consumer = option_text(arguments, "for") ?: "";
    TEXT_SET(options.consumer, consumer);
    uint64_t ranks = 0;
    int r = consumer_check(consumer, error);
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

int page_options_read(const Arguments *arguments, uint64_t *ret_before, uint32_t *ret_limit,
                      Error *error) {
    uint64_t limit = 0;
    int r = option_count(arguments, "limit", 1, MAX_PAGE, &limit, error);
    *ret_limit = (uint32_t)limit;
    return r < 0 ? r : option_count(arguments, "before", 1, INT64_MAX - 1, ret_before, error);
}
