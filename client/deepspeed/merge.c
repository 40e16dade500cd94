/* Edits a config in place: one small change at a time, each made on a fresh parse. */
#include <stdio.h>

#include "base/files.h"
#include "base/text.h"
#include "client/deepspeed/config.h"
#include "proto/json.h"

enum { MAX_EDITS = 32 };
#define SPACE " \t\r\n"

typedef struct Merger {
    char *text;
    Hjson config;
    Aio setting;
    char use_gds[PATH_MAX]; /* From a misplaced section. */
    const char *newline;
    Error *error;
} Merger;

static void merger_done(Merger *m) {
    hjson_done(&m->config);
    free(m->text);
}

/* Members keep the offsets that they had, so make the changes of one edit from the last to the
 * first. */
static int splice(Merger *m, size_t from, size_t to, const char *with) {
    char *text;
    if (asprintf(&text, "%.*s%s%s", (int)from, m->text, with, m->text + to) < 0)
        return fail_memory(m->error);
    free(m->text);
    m->config.text = m->text = text;
    return 1;
}

static size_t back_over(const char *text, size_t at, const char *characters) {
    while (at > 0 && strchr(characters, text[at - 1]))
        at--;
    return at;
}

static bool begins_line(const char *text, size_t at) {
    at = back_over(text, at, " \t");
    return at == 0 || strchr("\r\n", text[at - 1]);
}

static void copy_indent(const char *text, size_t at, char ret[128]) {
    size_t start = back_over(text, at, " \t");
    text_copy(ret, begins_line(text, at) ? MIN(at - start + 1, 128) : 1, text + start);
}

/* The last member of the object that begins before `offset`. */
static const Member *last_before(const Hjson *config, const Member *object, size_t offset) {
    const Member *last = NULL;
    FOR_EACH(member, config->members)
        if (member->key && hjson_parent(config, member) == object && member->key_at < offset)
            last = member;
    return last;
}

static int remove_member(Merger *m, const Member *member) {
    const Member *parent = hjson_parent(&m->config, member),
                 *before = last_before(&m->config, parent, member->key_at);
    bool last = last_before(&m->config, parent, SIZE_MAX) == member;
    size_t from = member->key_at, to = member->end;
    if (member->comma_at && splice(m, member->comma_at, member->comma_at + 1, "") < 0)
        return -ENOMEM;

    to += strspn(m->text + to, " \t");
    if (begins_line(m->text, from) && strchr("\r\n", m->text[to])) {
        from = back_over(m->text, from, " \t");
        to += starts_with(m->text + to, "\r\n") ? 2 : 1;
    } else if (last && !begins_line(m->text, from)) {
        from = back_over(m->text, from, " \t");
        to = member->end;
    }
    int r = splice(m, from, to, "");
    /* Strict JSON stays strict. */
    if (r >= 0 && last && !member->comma_at && before && before->comma_at)
        r = splice(m, before->comma_at, before->comma_at + 1, "");
    return r;
}

/* Adds a last member, laid out as its neighbours are. */
static int append_member(Merger *m, const Member *object, const char *key, const char *value) {
    const Member *root = m->config.members.items, *last = last_before(&m->config, object, SIZE_MAX),
                 *model = last_before(&m->config, root, SIZE_MAX);
    if (object->end == 0)
        return fail_at(m->error, m->text, model->key_at,
                       "there are no braces around the top level, so a section cannot be added "
                       "safely; add them");
    size_t closer = object->end - 1, at = back_over(m->text, closer, SPACE);
    bool own_line = begins_line(m->text, closer),
         spread = own_line || (!last && model && begins_line(m->text, model->key_at));

    char indent[128] = "  ", outer[128];
    copy_indent(m->text, object == root ? closer : object->key_at, outer);
    if (last || model)
        copy_indent(m->text, (last ? last : model)->key_at, indent);
    const char *before = spread ? PATH("%s%s%s", m->newline, last ? "" : outer, indent)
                         : last ? " "
                                : "";
    const char *after = last && last->comma_at ? ","
                        : spread && !own_line  ? PATH("%s%s", m->newline, outer)
                                               : "";
    int r = splice(m, at, at, PATH("%s\"%s\": %s%s", before, key, value, after));
    /* A string without quotes would swallow the comma, and needs none. */
    if (r >= 0 && last && !last->comma_at && last->kind != HJSON_BARE_STRING)
        r = splice(m, last->end, last->end, ",");
    return r;
}

static int replace_value(Merger *m, const Member *member, const char *value) {
    /* As in `"single_submit": False,`, where the comma was meant as one. */
    bool ate_comma =
        member->kind == HJSON_BARE_STRING && m->text[member->end - 1] == ',' && !member->comma_at;
    return splice(m, member->at, member->end - ate_comma, value);
}

/* Makes the next change, and returns 0 when none is left. */
static int edit(Merger *m) {
    const Hjson *config = &m->config;
    const Member *misplaced = config_next_misplaced(config, NULL),
                 *section = hjson_find(config, config->members.items, "aio");
    if (misplaced) {
        const Member *gds = hjson_find(config, misplaced, "use_gds");
        if (gds && gds->kind != HJSON_BOOLEAN && gds->kind != HJSON_STRING)
            return fail_at(m->error, m->text, gds->at,
                           "use_gds is neither true nor false, so it cannot be moved safely");
        if (gds)
            TEXT_SET(m->use_gds, RAW_TEXT(config, gds));
        return remove_member(m, misplaced);
    }
    if (!section)
        return append_member(m, config->members.items, "aio", "{}");
    if (section->kind != HJSON_OBJECT)
        return replace_value(m, section, "{}");

    for (AioKey key = 0; key < AIO_USE_GDS; key++) {
        const Member *member = hjson_find(config, section, aio_key_names[key]);
        const char *value = AIO_VALUE_TEXT(m->setting, key);
        if (!member)
            return append_member(m, section, aio_key_names[key], value);
        if (!streq(RAW_TEXT(config, member), value))
            return replace_value(m, member, value);
    }
    /* ds_nvme_tune's name for the thread count. */
    const Member *leftover = hjson_find(config, section, "num_threads");
    if (leftover)
        return remove_member(m, leftover);
    return m->use_gds[0] && !hjson_find(config, section, "use_gds")
               ? append_member(m, section, "use_gds", m->use_gds)
               : 0;
}

/* The next member after `member` that a merge must leave alone. */
static const Member *next_foreign(const Hjson *config, const Member *member) {
    const Member *end = config->members.items + config->members.n, *root = config->members.items;
    const Member *zero = hjson_find(config, root, "zero_optimization");
    for (size_t skip_to = 0; ++member < end;) {
        if (member->at >= skip_to && streq(member->key, "aio") &&
            (member->parent == 0 || (zero && member > zero && member->at < zero->end)))
            skip_to = member->end;
        if (member->at >= skip_to)
            return member;
    }
    return NULL;
}

/* Hjson's optional commas and quotes let an edit change its neighbours' meaning. This proves that
 * none did. */
static int compare_rest(const Hjson *old, const Hjson *new, Error *error) {
    const Member *a = old->members.items, *b = new->members.items;
    while ((b = next_foreign(new, b)), (a = next_foreign(old, a))) {
        if (!b || !streq(a->key, b->key) || a->kind != b->kind ||
            (a->kind != HJSON_OBJECT &&
             (a->end - a->at != b->end - b->at ||
              memcmp(old->text + a->at, new->text + b->at, a->end - a->at) != 0)))
            return fail_at(error, old->text, a->key_at,
                           "the edit would change what this means; add the quotes and commas that "
                           "it leaves out");
    }
    return b ? fail_at(
                   error, old->text, 0,
                   "the edit would add a key; add the quotes and commas that the file leaves out")
             : 0;
}

int config_merge(const char *text, Aio setting, char **ret, Error *error) {
    CLEANUP(hjson_done) Hjson original = {0};
    CLEANUP(merger_done) Merger merger = {.text = strdup(text), .setting = setting, .error = error};
    const char *line_end = text + strcspn(text, "\r\n");
    merger.newline = starts_with(line_end, "\r\n") ? "\r\n" : *line_end == '\r' ? "\r" : "\n";
    int r = merger.text ? hjson_parse(text, &original, error) : fail_memory(error);

    for (unsigned edits = 0; r >= 0; edits++) {
        hjson_done(&merger.config);
        if ((r = hjson_parse(merger.text, &merger.config, error)) < 0)
            return fail(error, r, "it cannot be edited safely near %s", error->message);
        if (edits == MAX_EDITS)
            return fail_at(error, text, 0,
                           "it needs too many edits to be made safely; remove its aio sections");
        if ((r = edit(&merger)) == 0)
            break;
    }
    if (r == 0 && (r = compare_rest(&original, &merger.config, error)) == 0)
        *ret = TAKE(merger.text);
    return r;
}
