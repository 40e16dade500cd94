#include "consumers/deepspeed/client/config/aio_section.h"

#include "base/text.h"

const Key aio_keys[] = {
    [AIO_BLOCK_SIZE] = {"block_size"},
    [AIO_QUEUE_DEPTH] = {"queue_depth"},
    [AIO_OLD_THREADS] = {"thread_count"},
    [AIO_NEW_THREADS] = {"intra_op_parallelism"},
    [AIO_SINGLE_SUBMIT] = {"single_submit"},
    [AIO_OVERLAP_EVENTS] = {"overlap_events"},
    [AIO_USE_GDS] = {"use_gds"},
    {0},
};

const char *aio_value_format(Aio setting, AioKey key, char buffer[PATH_MAX]) {
    const uint32_t values[] = {setting.block_size, setting.queue_depth,   setting.threads,
                               setting.threads,    setting.single_submit, setting.overlap_events};
    return key < AIO_SINGLE_SUBMIT ? path_format(buffer, "%u", values[key])
                                   : bool_text(values[key]);
}

typedef struct AioReader {
    const Checker *checker;
    const Member *section;
    bool fails; /* DeepSpeed would raise an error. */
} AioReader;

static const Member *find_key(const AioReader *reader, AioKey key) {
    return hjson_find(reader->section, aio_keys[key].name);
}

static uint32_t read_integer(AioReader *reader, AioKey key, uint32_t fallback) {
    const Member *member = find_key(reader, key);
    if (!member)
        return fallback;
    /* Hjson makes an integer of 1e6. */
    double value = value_integer(member);
    if (member->kind == HJSON_NUMBER && value >= 1 && value <= INT_MAX)
        return (uint32_t)value;
    reader->fails = true;
    checker_report(reader->checker, member, "not_an_integer", CRASH | MERGE_MENDS,
                   "aio.%s must be a positive integer without quotes, but it is %s", member->key,
                   RAW_TEXT(member));
    return fallback;
}

static bool read_boolean(AioReader *reader, AioKey key, bool fallback) {
    const Member *member = find_key(reader, key);
    if (member && member->kind != HJSON_BOOLEAN) {
        /* The C++ side converts a number or None, and raises TypeError for the rest. */
        bool converts = member->kind == HJSON_NUMBER || member->kind == HJSON_NULL;
        reader->fails |= !converts;
        checker_report(reader->checker, member, "not_a_boolean",
                       MERGE_MENDS | (converts ? 0 : CRASH),
                       "aio.%s must be true or false without quotes, but it is %s", member->key,
                       RAW_TEXT(member));
    }
    return member ? value_is_truthy(member) : fallback;
}

static uint32_t read_threads(AioReader *reader, uint32_t fallback) {
    uint32_t old_count = read_integer(reader, AIO_OLD_THREADS, fallback);
    uint32_t new_count = read_integer(reader, AIO_NEW_THREADS, fallback);
    const Member *member = find_key(reader, AIO_OLD_THREADS) ?: find_key(reader, AIO_NEW_THREADS);
    if (old_count != new_count)
        checker_report(reader->checker, member, "thread_key", NO_EFFECT | MERGE_MENDS,
                       "each release ignores one of the thread keys. Up to 0.16.3 DeepSpeed reads "
                       "thread_count and would use %u thread%s; later it reads "
                       "intra_op_parallelism and would use %u",
                       old_count, PLURAL(old_count), new_count);
    return new_count;
}

static void check_use_gds(const Checker *c, const Member *member) {
    bool on = value_is_truthy(member);
    if (member && member->kind != HJSON_BOOLEAN)
        checker_report(c, member, "not_a_boolean", 0,
                       "aio.use_gds is %s, which DeepSpeed takes for %s; write true or false "
                       "without quotes",
                       RAW_TEXT(member), bool_text(on));
    if (on && c->config->uses_gds)
        checker_report(c, member, "gds", NOTE,
                       "use_gds is on, so transfers go through cuFile to GPU memory");
    else if (on)
        checker_report(c, member, "gds", NO_EFFECT | NOTE,
                       "use_gds reaches only offload_param on NVMe and fast checkpoints");
}

static void report_unknown_key(const Checker *c, const Member *member) {
    const char *meant = strstr(member->key, "threads") ? "thread_count and intra_op_parallelism"
                                                       : keys_suggest(aio_keys, member->key);
    unsigned mends = streq(member->key, "num_threads") ? MERGE_MENDS : 0;
    checker_report(c, member, "ignored_key", NO_EFFECT | mends,
                   "no release of DeepSpeed reads aio.%.200s%s", member->key,
                   meant ? PATH("; did you mean %s?", meant) : "");
}

Aio aio_section_check(const Checker *c, const Member *section) {
    if (value_is_set(section) && section->kind != HJSON_OBJECT) {
        checker_report(c, section, "not_an_object", REFUSED | MERGE_MENDS,
                       "aio must be an object, but it is %s", RAW_TEXT(section));
        return (Aio){0};
    }
    FOR_EACH_MEMBER(member, section)
        if (!keys_find(aio_keys, member->key))
            report_unknown_key(c, member);

    AioReader reader = {.checker = c, .section = section};
    Aio setting = AIO_DEFAULTS;
    setting.block_size = read_integer(&reader, AIO_BLOCK_SIZE, setting.block_size);
    setting.queue_depth = read_integer(&reader, AIO_QUEUE_DEPTH, setting.queue_depth);
    setting.threads = read_threads(&reader, setting.threads);
    setting.single_submit = read_boolean(&reader, AIO_SINGLE_SUBMIT, setting.single_submit);
    setting.overlap_events = read_boolean(&reader, AIO_OVERLAP_EVENTS, setting.overlap_events);
    check_use_gds(c, find_key(&reader, AIO_USE_GDS));
    if (setting.block_size % MIN_BLOCK_SIZE)
        checker_report(c, find_key(&reader, AIO_BLOCK_SIZE), "alignment", CRASH | MERGE_MENDS,
                       "block_size is no multiple of 512, so direct I/O fails");
    return reader.fails ? (Aio){0} : setting;
}

Aio ds_config_setting(const DsConfig *config) {
    SCOPED(Findings) unused = {0};
    return aio_section_check(&(Checker){.config = config, .findings = &unused}, config->aio);
}
