#include "consumers/deepspeed/client/config/aio_section.h"

#include <math.h>

#include "base/files.h"
#include "base/text.h"
#include "consumers/deepspeed/client/config/keys.h"
#include "consumers/deepspeed/client/config/values.h"

typedef struct AioReader {
    const Checker *checker;
    const Member *section;
    bool fails; /* DeepSpeed would raise an error. */
} AioReader;

static const Member *find_key(const AioReader *reader, AioKey key) {
    return hjson_find(reader->checker->document, reader->section, aio_key_names[key]);
}

static uint32_t read_integer(AioReader *reader, AioKey key, uint32_t fallback) {
    const Checker *c = reader->checker;
    const Member *member = find_key(reader, key);
    if (!member)
        return fallback;
    /* Hjson makes an integer of 1e6. */
    double value = 0;
    hjson_number(c->document, member, &value);
    if (value >= 1 && value <= INT_MAX && value == floor(value))
        return (uint32_t)value;

    reader->fails = true;
    Fault fault = {.member = member,
                   .code = "not_an_integer",
                   .consequence = CONSEQUENCE_CRASH,
                   .merge_mends = true};
    checker_report(c, fault, "aio.%s must be a positive integer without quotes, but it is %s",
                   member->key, RAW_TEXT(c->document, member));
    return fallback;
}

static bool read_boolean(AioReader *reader, AioKey key, bool fallback) {
    const Checker *c = reader->checker;
    const Member *member = find_key(reader, key);
    if (!member)
        return fallback;
    if (member->kind != HJSON_BOOLEAN) {
        /* The C++ side converts a number or None, and raises TypeError for the rest. */
        bool converts = member->kind == HJSON_NUMBER || member->kind == HJSON_NULL;
        Fault fault = {.member = member, .code = "not_a_boolean", .merge_mends = true};
        if (!converts) {
            fault.consequence = CONSEQUENCE_CRASH;
            reader->fails = true;
        }
        checker_report(c, fault, "aio.%s must be true or false without quotes, but it is %s",
                       member->key, RAW_TEXT(c->document, member));
    }
    return value_is_truthy(c->document, member);
}

static void check_use_gds(const AioReader *reader) {
    const Checker *c = reader->checker;
    const Member *member = find_key(reader, AIO_USE_GDS);
    bool on = value_is_truthy(c->document, member);
    if (member && member->kind != HJSON_BOOLEAN)
        checker_report(c, (Fault){.member = member, .code = "not_a_boolean"},
                       "aio.use_gds is %s, which DeepSpeed takes for %s; write true or false "
                       "without quotes",
                       RAW_TEXT(c->document, member), bool_text(on));
    if (!on)
        return;
    Fault note = {.member = member, .code = "gds", .is_note = true};
    if (ds_config_uses_gds(c->config)) {
        checker_report(c, note, "use_gds is on, so transfers go through cuFile to GPU memory");
        return;
    }
    note.consequence = CONSEQUENCE_NO_EFFECT;
    checker_report(c, note, "use_gds reaches only offload_param on NVMe and fast checkpoints");
}

static void check_key_is_known(const Checker *c, const Member *member) {
    Suggestion suggestion = {.typed = member->key};
    for (AioKey key = 0; key < AIO_KEYS; key++) {
        if (streq(member->key, aio_key_names[key]))
            return;
        suggestion_offer(&suggestion, aio_key_names[key]);
    }
    if (strstr(member->key, "threads"))
        suggestion.name = "thread_count and intra_op_parallelism";
    Fault fault = {.member = member,
                   .code = "ignored_key",
                   .consequence = CONSEQUENCE_NO_EFFECT,
                   .merge_mends = streq(member->key, "num_threads")};
    checker_report(c, fault, "no release of DeepSpeed reads aio.%.200s%s", member->key,
                   suggestion.name ? PATH("; did you mean %s?", suggestion.name) : "");
}

static uint32_t read_threads(AioReader *reader, uint32_t fallback) {
    uint32_t old_count = read_integer(reader, AIO_OLD_THREADS, fallback);
    uint32_t new_count = read_integer(reader, AIO_NEW_THREADS, fallback);
    if (old_count == new_count)
        return new_count;
    const Member *old_key = find_key(reader, AIO_OLD_THREADS);
    Fault fault = {.member = old_key ? old_key : find_key(reader, AIO_NEW_THREADS),
                   .code = "thread_key",
                   .consequence = CONSEQUENCE_NO_EFFECT,
                   .merge_mends = true};
    checker_report(reader->checker, fault,
                   "each release ignores one of the thread keys. Up to 0.16.3 DeepSpeed reads "
                   "thread_count and would use %u thread%s; later it reads intra_op_parallelism "
                   "and would use %u",
                   old_count, PLURAL(old_count), new_count);
    return new_count;
}

Aio aio_section_check(const Checker *checker, const Member *section) {
    Aio setting = AIO_DEFAULTS;
    if (!section || section->kind == HJSON_NULL)
        return setting;
    if (section->kind != HJSON_OBJECT) {
        Fault fault = {.member = section,
                       .code = "not_an_object",
                       .consequence = CONSEQUENCE_REFUSED,
                       .merge_mends = true};
        checker_report(checker, fault, "aio must be an object, but it is %s",
                       RAW_TEXT(checker->document, section));
        return (Aio){0};
    }
    FOR_EACH_MEMBER(member, checker->document, section)
        check_key_is_known(checker, member);

    AioReader reader = {.checker = checker, .section = section};
    setting.block_size = read_integer(&reader, AIO_BLOCK_SIZE, setting.block_size);
    setting.queue_depth = read_integer(&reader, AIO_QUEUE_DEPTH, setting.queue_depth);
    setting.threads = read_threads(&reader, setting.threads);
    setting.single_submit = read_boolean(&reader, AIO_SINGLE_SUBMIT, setting.single_submit);
    setting.overlap_events = read_boolean(&reader, AIO_OVERLAP_EVENTS, setting.overlap_events);
    check_use_gds(&reader);
    if (setting.block_size % MIN_BLOCK_SIZE) {
        Fault fault = {.member = find_key(&reader, AIO_BLOCK_SIZE),
                       .code = "alignment",
                       .consequence = CONSEQUENCE_CRASH,
                       .merge_mends = true};
        checker_report(checker, fault, "block_size is no multiple of 512, so direct I/O fails");
    }
    return reader.fails ? (Aio){0} : setting;
}
