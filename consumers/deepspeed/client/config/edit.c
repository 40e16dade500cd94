/* Writes a setting into a config's text, which is edited one small change at a time, and parsed
 * afresh after each. */
#include "base/memory.h"
#include "base/text.h"
#include "consumers/deepspeed/client/config/config.h"
#include "proto/json.h"

/* A config needs about ten. The limit bounds the time that a strange one takes. */
enum { MAX_EDITS = 32 };
enum { INDENT_SIZE = 128 };

#define BLANKS " \t"

typedef struct Merger {
    char *text;
    DsConfig config;
    Aio setting;
    char use_gds[PATH_MAX]; /* The value from a misplaced section. */
    const char *newline;
} Merger;

static void merger_done(Merger *m) {
    ds_config_done(&m->config);
    free(m->text);
}

/* Members keep their old offsets, so an edit makes its changes from the last to the first. */
static void splice(Merger *m, size_t from, size_t to, const char *with) {
    char *text;
    must_succeed(asprintf(&text, "%.*s%s%s", (int)from, m->text, with, m->text + to));
    free(m->text);
    m->text = text;
}

static size_t back_over(const char *text, size_t at, const char *characters) {
    while (at > 0 && strchr(characters, text[at - 1]))
        at--;
    return at;
}

static bool is_line_break(char c) {
    return c == '\r' || c == '\n';
}

static bool begins_line(const char *text, size_t at) {
    at = back_over(text, at, BLANKS);
    return at == 0 || is_line_break(text[at - 1]);
}

/* The blanks before `at`, if nothing else comes before it on its line. */
static void copy_indent(const char *text, size_t at, char ret[INDENT_SIZE]) {
    size_t start = back_over(text, at, BLANKS);
    size_t length = begins_line(text, at) ? at - start : 0;
    text_copy(ret, MIN(length + 1, INDENT_SIZE), text + start);
}

/* The last member of the object that begins before `offset`. */
static const Member *last_before(const Member *object, size_t offset) {
    const Member *last = NULL;
    FOR_EACH_MEMBER(member, object)
        if (member->key_at < offset)
            last = member;
    return last;
}

static void remove_comma(Merger *m, const Member *member) {
    if (member && member->comma_at)
        splice(m, member->comma_at, member->comma_at + 1, "");
}

static void remove_member(Merger *m, const Member *member) {
    remove_comma(m, member);
    size_t from = member->key_at;
    size_t to = member->end + strspn(m->text + member->end, BLANKS);
    if (begins_line(m->text, from) && is_line_break(m->text[to])) {
        from = back_over(m->text, from, BLANKS);
        to += starts_with(m->text + to, "\r\n") ? 2 : 1;
    } else if (!member->next && !begins_line(m->text, from)) {
        from = back_over(m->text, from, BLANKS);
        to = member->end;
    }
    splice(m, from, to, "");
    /* Strict JSON has no comma after its last member. */
    if (!member->next && !member->comma_at)
        remove_comma(m, last_before(member->parent, member->key_at));
}

/* Where a new last member goes, and what surrounds it. */
typedef struct Slot {
    size_t at;
    char before[3 * INDENT_SIZE], after[2 * INDENT_SIZE];
} Slot;

/* The first member of an empty object is laid out as the top level is. */
static Slot slot_in_empty(const Merger *m, const Member *object) {
    const Member *root = m->config.top;
    const Member *model = last_before(root, SIZE_MAX);
    size_t closer = object->end - 1;
    Slot slot = {.at = back_over(m->text, closer, HJSON_SPACE)};
    bool closer_begins_line = begins_line(m->text, closer);
    if (!closer_begins_line && !(model && begins_line(m->text, model->key_at)))
        return slot;

    char outer[INDENT_SIZE];
    char step[INDENT_SIZE] = "  ";
    copy_indent(m->text, object == root ? closer : object->key_at, outer);
    if (model && m->text[root->at] == '{')
        copy_indent(m->text, model->key_at, step);
    TEXT_APPEND(slot.before, "%s%s%s", m->newline, outer, step);
    if (!closer_begins_line)
        TEXT_APPEND(slot.after, "%s%s", m->newline, outer);
    return slot;
}

/* Any other member is laid out as the one before it. */
static Slot slot_after(const Merger *m, const Member *object, const Member *last) {
    bool has_braces = m->text[object->at] == '{';
    size_t closer = has_braces ? object->end - 1 : object->end;
    Slot slot = {.at = back_over(m->text, closer, HJSON_SPACE), .before = " "};
    if (!has_braces || begins_line(m->text, closer)) {
        char indent[INDENT_SIZE];
        copy_indent(m->text, last->key_at, indent);
        TEXT_SET(slot.before, PATH("%s%s", m->newline, indent));
    }
    if (last->comma_at)
        TEXT_SET(slot.after, ",");
    return slot;
}

static void append_member(Merger *m, const Member *object, const char *key, const char *value) {
    const Member *last = last_before(object, SIZE_MAX);
    Slot slot = last ? slot_after(m, object, last) : slot_in_empty(m, object);
    splice(m, slot.at, slot.at, PATH("%s\"%s\": %s%s", slot.before, key, value, slot.after));
    /* A string without quotes would swallow a comma, and needs none. */
    if (last && m->text[object->at] == '{' && !last->comma_at && last->kind != HJSON_BARE_STRING)
        splice(m, last->end, last->end, ",");
}

static void replace_value(Merger *m, const Member *member, const char *value) {
    size_t end = member->end;
    /* In `"single_submit": False,` the string took a comma that was meant as one. */
    if (member->kind == HJSON_BARE_STRING && m->text[end - 1] == ',' && !member->comma_at)
        end--;
    splice(m, member->at, end, value);
}

static int remove_misplaced(Merger *m, const Member *section, Error *error) {
    const Member *use_gds = hjson_find(section, "use_gds");
    if (use_gds && use_gds->kind != HJSON_BOOLEAN && use_gds->kind != HJSON_STRING)
        return fail_at(error, m->text, use_gds->at,
                       "use_gds is neither true nor false, so it cannot be moved safely");
    if (use_gds)
        TEXT_SET(m->use_gds, RAW_TEXT(use_gds));
    remove_member(m, section);
    return 0;
}

/* The first key that lacks the setting's value, or AIO_USE_GDS. */
static AioKey first_wrong_key(const Member *section, Aio setting) {
    for (AioKey key = 0; key < AIO_USE_GDS; key++) {
        const Member *member = aio_member(section, key);
        if (!member || !streq(RAW_TEXT(member), AIO_VALUE_TEXT(setting, key)))
            return key;
    }
    return AIO_USE_GDS;
}

/* Makes the next change to the aio section. Returns false when none is left. */
static bool edit_section(Merger *m, const Member *section) {
    AioKey key = first_wrong_key(section, m->setting);
    const Member *member = aio_member(section, key);
    /* ds_nvme_tune prints the thread count under this name, which DeepSpeed never reads. */
    const Member *leftover = hjson_find(section, "num_threads");
    if (!section)
        append_member(m, m->config.root, "aio", "{}");
    else if (section->kind != HJSON_OBJECT)
        replace_value(m, section, "{}");
    else if (key < AIO_USE_GDS && member)
        replace_value(m, member, AIO_VALUE_TEXT(m->setting, key));
    else if (key < AIO_USE_GDS)
        append_member(m, section, aio_keys[key].name, AIO_VALUE_TEXT(m->setting, key));
    else if (leftover)
        remove_member(m, leftover);
    else if (m->use_gds[0] && !member)
        append_member(m, section, "use_gds", m->use_gds);
    else
        return false;
    return true;
}

/* The next member after `member` that is no part of an aio section, or NULL. */
static const Member *next_untouched(const DsConfig *config, const Member *member) {
    member = hjson_walk(config->top, member);
    while (member && streq(member->key, "aio") &&
           (member == config->aio || hjson_contains(config->zero, member)))
        member = hjson_skip(config->top, member);
    return member;
}

static bool same_member(const Member *a, const Member *b) {
    if (!streq(a->key, b->key) || a->kind != b->kind)
        return false;
    size_t length = a->end - a->at;
    return a->kind == HJSON_OBJECT ||
           (length == b->end - b->at && memcmp(a->text + a->at, b->text + b->at, length) == 0);
}

/* Hjson's optional commas and quotes let an edit change what its neighbours mean. This makes sure
 * that none did. */
static int verify_rest(const DsConfig *before, const DsConfig *after, Error *error) {
    const Member *a = next_untouched(before, before->top);
    const Member *b = next_untouched(after, after->top);
    while (a && b && same_member(a, b)) {
        a = next_untouched(before, a);
        b = next_untouched(after, b);
    }
    if (!a && !b)
        return 0;
    return fail_at(error, before->top->text, a ? a->key_at : 0,
                   "the edit would change what this means; add the quotes and commas that it "
                   "leaves out");
}

static const char *newline_of(const char *text) {
    const char *line_end = text + strcspn(text, "\r\n");
    if (starts_with(line_end, "\r\n"))
        return "\r\n";
    return *line_end == '\r' ? "\r" : "\n";
}

static int edit_until_done(Merger *m, Error *error) {
    for (unsigned edits = 0; edits < MAX_EDITS; edits++) {
        ds_config_done(&m->config);
        int r = ds_config_parse(m->text, &m->config, error);
        if (r < 0)
            return fail(error, r, "it cannot be edited safely near %s", error->message);
        const Member *misplaced = ds_config_next_misplaced(&m->config, NULL);
        if (misplaced)
            r = remove_misplaced(m, misplaced, error);
        else if (!edit_section(m, m->config.aio))
            return 0;
        if (r < 0)
            return r;
    }
    return fail(error, EBADMSG,
                "it needs too many edits to be made safely; remove its aio sections");
}

int ds_config_merge(const char *text, Aio setting, char **ret, Error *error) {
    CLEANUP(ds_config_done) DsConfig original = {0};
    CLEANUP(merger_done)
    Merger merger = {.text = must(strdup(text)), .setting = setting, .newline = newline_of(text)};
    int r = ds_config_parse(text, &original, error);
    if (r == 0)
        r = edit_until_done(&merger, error);
    if (r == 0)
        r = verify_rest(&original, &merger.config, error);
    if (r < 0)
        return r;
    *ret = TAKE(merger.text);
    return 0;
}
