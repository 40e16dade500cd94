#include "proto/kinds.h"

#include <strings.h>

#include "base/text.h"
#include "base/units.h"

/* clang-format off */
DEFINE_SCHEMA(BenchOption,
    FIELD(BenchOption, name, AS_TEXT),
    FIELD(BenchOption, value, AS_TEXT));

DEFINE_SCHEMA(Side,
    FIELD(Side, engine, AS_ENUM, .names = engine_names),
    FIELD(Side, aio, OF(Aio)));

DEFINE_SCHEMA(StudyRequest,
    FIELD(StudyRequest, kind, AS_TEXT),
    LIST_FIELD(StudyRequest, options, 32, OF(BenchOption)),
    LIST_FIELD(StudyRequest, sides, 2, OF(Side)),
    FIELD(StudyRequest, checked, OF(Workload), OPTIONAL),
    FIELD(StudyRequest, accept, AS_BOOL));

DEFINE_SCHEMA(BenchRequest,
    LIST_FIELD(BenchRequest, paths, 2, AS_STRING),
    FIELD(BenchRequest, kind, AS_TEXT),
    LIST_FIELD(BenchRequest, options, 32, OF(BenchOption), OPTIONAL),
    LIST_FIELD(BenchRequest, sides, 2, OF(Side), OPTIONAL),
    FIELD(BenchRequest, workload, OF(WorkloadOptions), OPTIONAL),
    FIELD(BenchRequest, time_usec, AS_INT, OPTIONAL, .min = MIN_TIME_USEC, .max = MAX_TIME_USEC),
    FIELD(BenchRequest, max_write_bytes, AS_INT, OPTIONAL, .min = MIN_WRITE_BYTES),
    FIELD(BenchRequest, dry_run, AS_BOOL, OPTIONAL));
/* clang-format on */

typedef struct KindOption {
    const char *name, *fallback;
    int (*parse)(const char *, uint64_t *);
    const char *const *choices;
    uint64_t min, max;
    bool several;
} KindOption;

typedef struct KindEntry {
    const char *name;
    const KindOption *options;
} KindEntry;

#define CHOICES(...) \
    .choices = (const char *const[]){"", __VA_ARGS__, NULL}, .min = 1, .max = MAX_OPTION_VALUES
#define OPT(name, placeholder, fallback, help, ...) {name, fallback, __VA_ARGS__},
#define KIND(name, summary, ...) {#name, (const KindOption[]){__VA_ARGS__{0}}},
static const KindEntry kinds[] = {
#include "proto/kinds.def"
    {KIND_COMPARE, (const KindOption[]){{0}}},
};

static const KindEntry *find_kind(const char *name) {
    for (size_t i = 0; i < LENGTH(kinds); i++)
        if (streq(kinds[i].name, name))
            return &kinds[i];
    return NULL;
}

static const KindOption *find_option(const KindEntry *kind, const char *name) {
    for (const KindOption *option = kind ? kind->options : NULL; option && option->name; option++)
        if (streq(option->name, name))
            return option;
    return NULL;
}

static int parse_values(const KindOption *option, const char *text, OptionValues *ret,
                        Error *error) {
    char list[sizeof((BenchOption *)0)->value], *rest = list;
    TEXT_SET(list, text);
    for (char *word; (word = strsep(&rest, ","));) {
        uint64_t value = option->choices ? enum_from_name(option->choices, text_trim(word)) : 0;
        if (option->choices ? !value : option->parse(text_trim(word), &value) < 0)
            return fail(error, EINVAL, "--%s: \"%s\" is not a value such as %s", option->name, word,
                        option->fallback);
        if (value < option->min || value > option->max)
            return fail(error, EINVAL, "--%s: %s is not from %ju to %ju", option->name, word,
                        (uintmax_t)option->min, (uintmax_t)option->max);
        if (ret->n == (option->several ? MAX_OPTION_VALUES : 1))
            return fail(error, EINVAL, "--%s takes at most %zu value%s", option->name, ret->n,
                        PLURAL(ret->n));
        bool known = false;
        for (size_t i = 0; i < ret->n; i++)
            known |= ret->items[i] == value;
        if (!known)
            ret->items[ret->n++] = value;
    }
    return 0;
}

static int check_shape(const BenchRequest *request, Error *error) {
    const WorkloadOptions *workload = &request->workload;
    bool compare = streq(request->kind, KIND_COMPARE);
    if (request->paths.n == 0 || (request->paths.n > 1 && !compare))
        return fail(error, EINVAL, "%s takes one directory", request->kind);
    if (request->sides.n != (compare ? 2 : 0))
        return fail(error, EINVAL, "compare takes two sides, and no other kind takes any");
    if (workload->mode || (!compare && (workload->ranks || workload->read || workload->write)))
        return fail(error, EINVAL, "%s does not take that workload option", request->kind);
    return 0;
}

int bench_request_check(const BenchRequest *request, Error *error) {
    const KindEntry *kind = find_kind(request->kind);
    if (!kind) {
        char known[256] = "";
        for (size_t i = 0; i + 1 < LENGTH(kinds); i++)
            TEXT_APPEND(known, "%s%s", i ? ", " : "", kinds[i].name);
        return fail(error, EINVAL, "\"%s\" is not one of %s", request->kind, known);
    }
    int r = check_shape(request, error);
    for (size_t i = 0; r == 0 && i < request->options.n; i++) {
        const BenchOption *given = &request->options.items[i];
        const KindOption *option = find_option(kind, given->name);
        r = option ? parse_values(option, given->value, &(OptionValues){.n = 0}, error)
                   : fail(error, EINVAL, "--%s is not an option of %s", given->name, kind->name);
    }
    return r;
}

OptionValues study_option(const StudyRequest *request, const char *name) {
    const KindOption *option = find_option(find_kind(request->kind), name);
    const char *text = option ? option->fallback : NULL;
    FOR_EACH(given, request->options)
        if (streq(given->name, name))
            text = given->value;
    OptionValues values = {.n = 0};
    if (option)
        parse_values(option, text, &values, &(Error){0});
    return values;
}

static bool parse_knob(const char *name, const char *value, Side *side) {
    uint64_t number = 0;
    bool flag = strcasecmp(value, "true") == 0, is_flag = flag || strcasecmp(value, "false") == 0;
    if (streq(name, "engine"))
        return (side->engine = enum_from_name(engine_names, value));
    if (streq(name, "single_submit") || streq(name, "overlap_events")) {
        *(name[0] == 's' ? &side->aio.single_submit : &side->aio.overlap_events) = flag;
        return is_flag;
    }
    if (streq(name, "block_size") && parse_size(value, &number) == 0 && number >= MIN_BLOCK_SIZE &&
        number <= MAX_BLOCK_SIZE)
        return (side->aio.block_size = (uint32_t)number);
    if (streq(name, "queue_depth") && parse_count(value, &number) == 0 && number <= MAX_QUEUE_DEPTH)
        return (side->aio.queue_depth = (uint32_t)number);
    return streq(name, "threads") && parse_count(value, &number) == 0 && number <= MAX_THREADS &&
           (side->aio.threads = (uint32_t)number);
}

int side_parse(const char *text, Side *side, Error *error) {
    char list[PATH_MAX], *rest = NULL;
    TEXT_SET(list, text);
    for (char *word = strtok_r(list, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest)) {
        char *value = strchr(word, '=');
        if (value)
            *value++ = '\0';
        if (!value && (streq(word, "default") || streq(word, "defaults")))
            side->aio = DEEPSPEED_DEFAULTS;
        else if (!(value ? parse_knob(word, value, side) : parse_knob("engine", word, side)))
            return fail(error, EINVAL,
                        "cannot use \"%s%s%s\"; give default, recommended, or any of "
                        "block_size=1M,queue_depth=8,threads=1,single_submit=false,overlap_events="
                        "true,engine=libaio",
                        word, value ? "=" : "", value ? value : "");
    }
    return 0;
}
