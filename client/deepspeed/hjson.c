#include "client/deepspeed/hjson.h"

#include <ctype.h>

#include "base/text.h"
#include "client/cli/user_file.h"
#include "proto/json.h"

enum { MAX_MEMBERS = 10000, MAX_DEPTH = 64 };
#define UNLISTED SIZE_MAX
#define SPACE " \t\r\n"

typedef struct Parser {
    Hjson *document;
    const char *at;
    unsigned depth;
    Error *error;
} Parser;

static size_t offset(const Parser *p) {
    return (size_t)(p->at - p->document->text);
}

static int refuse(const Parser *p, const char *what) {
    return fail_at(p->error, p->document->text, offset(p), what);
}

static bool starts_comment(const char *at) {
    return at[0] == '#' || (at[0] == '/' && (at[1] == '/' || at[1] == '*'));
}

static int skip_space(Parser *p) {
    while (starts_comment(p->at += strspn(p->at, SPACE))) {
        bool block = p->at[0] == '/' && p->at[1] == '*';
        const char *end = block ? strstr(p->at + 2, "*/") : p->at + strcspn(p->at, "\r\n");
        if (!end)
            return refuse(p, "this comment never ends");
        p->at = end + (block ? 2 : 0);
    }
    return 0;
}

static int skip_quoted(Parser *p) {
    const char *c = p->at + 1;
    for (; *c != *p->at; c += *c == '\\' ? 2 : 1)
        if ((unsigned char)*c < ' ' || (*c == '\\' && (!c[1] || !strchr("\"'\\/bfnrtu", c[1]))))
            return refuse(p, *c == '\\' ? "this string has an unknown escape"
                                        : "this string never ends, or holds a control character");
    p->at = c + 1;
    return 0;
}

/* json-c knows the escapes, but for \'. */
static bool unquote(const char *at, size_t length, char ret[PATH_MAX]) {
    char quoted[2 * PATH_MAX], *to = quoted;
    if (length >= PATH_MAX)
        return false;
    *to++ = '"';
    for (const char *c = at + 1; c < at + length - 1; c++) {
        if (*c == '"' || (*c == '\\' && *++c != '\''))
            *to++ = '\\';
        *to++ = *c;
    }
    memcpy(to, "\"", 2);
    AUTO_JSON json_object *string = json_tokener_parse(quoted);
    if (string)
        text_copy(ret, PATH_MAX, json_object_get_string(string));
    return string;
}

static const char *skip_digits(const char *c) {
    return c + strspn(c, "0123456789");
}

static size_t number_length(const char *at) {
    const char *c = at + (*at == '-');
    if (!isdigit((unsigned char)*c))
        return 0;
    c = *c == '0' ? c + 1 : skip_digits(c);
    if (*c == '.' && isdigit((unsigned char)c[1]))
        c = skip_digits(c + 1);
    const char *exponent = *c == 'e' || *c == 'E' ? c + 1 + (c[1] == '+' || c[1] == '-') : "";
    return (size_t)((isdigit((unsigned char)*exponent) ? skip_digits(exponent) : c) - at);
}

/* Whatever is not a number or a keyword is a string to the end of its line, commas and all. */
static HjsonKind skip_bare(Parser *p) {
    const char *at = p->at;
    size_t word = starts_with(at, "true") || starts_with(at, "null") ? 4
                  : starts_with(at, "false")                         ? 5
                                                                     : 0;
    size_t length = word ? word : number_length(at);
    const char *next = at + length + strspn(at + length, " \t");
    if (length > 0 && (strchr(",}]\r\n", *next) || starts_comment(next))) {
        p->at += length;
        return !word ? HJSON_NUMBER : *at == 'n' ? HJSON_NULL : HJSON_BOOLEAN;
    }
    for (p->at += strcspn(at, "\r\n"); strchr(SPACE, p->at[-1]);)
        p->at--;
    return HJSON_BARE_STRING;
}

static int read_key(Parser *p, char ret[PATH_MAX]) {
    const char *start = p->at;
    bool quoted = *start == '"' || *start == '\'';
    size_t bare = quoted ? 0 : strcspn(start, SPACE ":{}[],");
    if (!quoted && bare == 0)
        return refuse(p, *start ? "expected a key" : "expected a closing }");
    int r = quoted ? skip_quoted(p) : 0;
    if (r < 0)
        return r;
    p->at += bare;
    if (quoted ? !unquote(start, (size_t)(p->at - start), ret) : bare >= PATH_MAX)
        return refuse(p, "this key is too long, or has a malformed escape");
    if (!quoted)
        text_copy(ret, bare + 1, start);
    r = skip_space(p);
    if (r < 0 || *p->at != ':')
        return r < 0 ? r : refuse(p, "expected a colon after the key");
    p->at++;
    return skip_space(p);
}

static int parse_value(Parser *p, size_t index);

static int add_member(Parser *p, size_t parent, const char *key, size_t key_at, size_t *ret) {
    Hjson *document = p->document;
    if (hjson_find(document, &document->members.items[parent], key))
        return fail_at(p->error, document->text, key_at,
                       "this key comes twice, which DeepSpeed refuses");
    if (document->members.n == MAX_MEMBERS)
        return refuse(p, "there are more keys than the limit of 10,000");
    Member *member = LIST_APPEND(document->members);
    if (!member || !(member->key = strdup(key)))
        return fail_memory(p->error);
    member->parent = parent;
    member->key_at = key_at;
    *ret = document->members.n - 1;
    return 0;
}

/* The items of an array or the members of an object, up to `closer`, which is NUL for a bare root.
 */
static int parse_items(Parser *p, size_t parent, char closer) {
    int r = ++p->depth > MAX_DEPTH ? refuse(p, "nested deeper than the limit of 64") : 0;
    while (r == 0 && (r = skip_space(p)) == 0 && *p->at != closer) {
        char key[PATH_MAX];
        size_t index = UNLISTED, key_at = offset(p);
        if (closer != ']' && (r = read_key(p, key)) == 0 && parent != UNLISTED)
            r = add_member(p, parent, key, key_at, &index);
        if (r < 0 || (r = parse_value(p, index)) < 0 || (r = skip_space(p)) < 0 || *p->at != ',')
            continue;
        if (index != UNLISTED)
            p->document->members.items[index].comma_at = offset(p);
        p->at++;
    }
    p->at += r == 0 && closer;
    p->depth--;
    return r;
}

static int parse_value(Parser *p, size_t index) {
    size_t at = offset(p);
    HjsonKind kind = HJSON_STRING;
    int r = 0;
    if (*p->at == '{' || *p->at == '[') {
        kind = *p->at++ == '{' ? HJSON_OBJECT : HJSON_ARRAY;
        r = kind == HJSON_OBJECT ? parse_items(p, index, '}') : parse_items(p, UNLISTED, ']');
    } else if (starts_with(p->at, "'''")) {
        const char *end = strstr(p->at + 3, "'''");
        if (!end)
            return refuse(p, "this string never ends");
        p->at = end + 3;
    } else if (*p->at == '"' || *p->at == '\'') {
        r = skip_quoted(p);
    } else if (strchr("}],:", *p->at)) {
        r = refuse(p, "expected a value");
    } else {
        kind = skip_bare(p);
    }
    if (r == 0 && index != UNLISTED) {
        Member *member = &p->document->members.items[index];
        member->kind = kind;
        member->at = at;
        member->end = offset(p);
    }
    return r;
}

int hjson_parse(const char *text, Hjson *ret, Error *error) {
    CLEANUP(hjson_done) Hjson document = {.text = text};
    Parser parser = {&document, after_mark(text), 0, error};
    int r = LIST_APPEND(document.members) ? skip_space(&parser) : fail_memory(error);
    if (r == 0 && !*parser.at)
        r = refuse(&parser, "it is empty");
    if (r == 0)
        r = *parser.at == '{' ? parse_value(&parser, 0) : parse_items(&parser, 0, '\0');
    if (r == 0 && (r = skip_space(&parser)) == 0 && *parser.at)
        r = refuse(&parser, "there is more after the closing }");
    if (r < 0)
        return r;
    *ret = document;
    document = (Hjson){0};
    return 0;
}

void hjson_done(Hjson *document) {
    FOR_EACH(member, document->members)
        free(member->key);
    free(document->members.items);
    *document = (Hjson){0};
}

const Member *hjson_find(const Hjson *document, const Member *object, const char *key) {
    FOR_EACH(member, document->members)
        if (member->key && hjson_parent(document, member) == object && streq(member->key, key))
            return member;
    return NULL;
}

bool hjson_string(const Hjson *document, const Member *member, char ret[PATH_MAX]) {
    if (!member || member->end - member->at >= PATH_MAX)
        return false;
    const char *at = document->text + member->at;
    if (member->kind == HJSON_BARE_STRING)
        text_copy(ret, member->end - member->at + 1, at);
    return member->kind == HJSON_BARE_STRING ||
           (member->kind == HJSON_STRING && !starts_with(at, "'''") &&
            unquote(at, member->end - member->at, ret));
}
