#include "consumers/deepspeed/client/config/hjson.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/text.h"
#include "proto/json.h"

/* Far more than any config has. They bound the time and the stack that a hostile file takes. */
enum { MAX_MEMBERS = 10000, MAX_DEPTH = 64 };

#define TRIPLE_QUOTE "'''"

typedef struct Parser {
    const char *text, *at;
    unsigned depth, members;
    Error *error;
    int result;
} Parser;

static size_t offset(const Parser *p) {
    return (size_t)(p->at - p->text);
}

/* Keeps the first failure and jumps to the end of the text, so that no step needs a check. */
static void stop(Parser *p, int code, const char *what) {
    if (p->result == 0) {
        fail_at(p->error, p->text, offset(p), what);
        p->result = -code;
    }
    p->at += strlen(p->at);
}

static bool take(Parser *p, char c) {
    if (*p->at != c)
        return false;
    p->at++;
    return true;
}

/* Skips a comment or a string that may have several lines. */
static void skip_enclosed(Parser *p, const char *opener, const char *closer, const char *unclosed) {
    const char *end = strstr(p->at + strlen(opener), closer);
    if (end)
        p->at = end + strlen(closer);
    else
        stop(p, EBADMSG, unclosed);
}

static bool starts_comment(const char *at) {
    return starts_with(at, "#") || starts_with(at, "//") || starts_with(at, "/*");
}

/* Skips comments too. */
static void skip_space(Parser *p) {
    p->at += strspn(p->at, HJSON_SPACE);
    while (starts_comment(p->at)) {
        if (starts_with(p->at, "/*"))
            skip_enclosed(p, "/*", "*/", "this comment never ends");
        else
            p->at += strcspn(p->at, "\r\n");
        p->at += strspn(p->at, HJSON_SPACE);
    }
}

/* `at` follows a backslash. */
static bool is_escape(const char *at) {
    if (*at == 'u')
        return strspn(at + 1, "0123456789abcdefABCDEF") >= 4;
    return *at && strchr("\"'\\/bfnrt", *at);
}

static void skip_quoted(Parser *p) {
    const char *c = p->at + 1;
    while (*c != *p->at && (unsigned char)*c >= ' ' && (*c != '\\' || is_escape(c + 1)))
        c += *c == '\\' ? 2 : 1;
    if (*c == *p->at)
        p->at = c + 1;
    else if (*c == '\\')
        stop(p, EBADMSG, "this string has an unknown escape");
    else
        stop(p, EBADMSG, "this string never ends, or holds a control character");
}

/* json-c undoes the escapes. It knows neither single quotes nor \', so those are rewritten. */
static char *unquote(const char *at, size_t length) {
    char json[2 * PATH_MAX] = "\"";
    size_t used = 1;
    for (const char *c = at + 1; c < at + length - 1; c++) {
        bool escaped = *c == '\\';
        if (escaped)
            c++;
        if (*c == '"' || (escaped && *c != '\''))
            json[used++] = '\\';
        json[used++] = *c;
    }
    json[used] = '"';
    AUTO_JSON json_object *string = json_tokener_parse(json);
    return string ? must(strdup(json_object_get_string(string))) : NULL;
}

/* The key or the string that was just skipped, from `start` on. NULL if it is too long. */
static char *copy_string(const Parser *p, const char *start) {
    size_t length = (size_t)(p->at - start);
    if (p->result < 0 || length >= PATH_MAX)
        return NULL;
    if (*start != '"' && *start != '\'')
        return must(strndup(start, length));
    if (!starts_with(start, TRIPLE_QUOTE))
        return unquote(start, length);
    /* No value that we read has several lines, so their indentation does not matter. */
    size_t quote = strlen(TRIPLE_QUOTE);
    return text_trim(must(strndup(start + quote, less_by(length, 2 * quote))));
}

static const char *skip_digits(const char *c) {
    return c + strspn(c, "0123456789");
}

/* The end of the JSON number that starts at `at`, or `at` if none does. */
static const char *skip_number(const char *at) {
    const char *c = *at == '-' ? at + 1 : at;
    if (!isdigit((unsigned char)*c))
        return at;
    c = *c == '0' ? c + 1 : skip_digits(c);
    if (*c == '.' && isdigit((unsigned char)c[1]))
        c = skip_digits(c + 1);
    if (*c != 'e' && *c != 'E')
        return c;
    const char *exponent = c[1] == '+' || c[1] == '-' ? c + 2 : c + 1;
    return isdigit((unsigned char)*exponent) ? skip_digits(exponent) : c;
}

/* Moves to `end`, if a value may end there. */
static bool take_until(Parser *p, const char *end) {
    const char *next = end + strspn(end, " \t");
    if (end == p->at || (*next && !strchr(",}]\r\n", *next) && !starts_comment(next)))
        return false;
    p->at = end;
    return true;
}

static bool take_keyword(Parser *p, const char *word) {
    return starts_with(p->at, word) && take_until(p, p->at + strlen(word));
}

/* A keyword or a number, if nothing else follows it. Otherwise a string. */
static HjsonKind skip_unquoted(Parser *p) {
    if (take_keyword(p, "true") || take_keyword(p, "false"))
        return HJSON_BOOLEAN;
    if (take_keyword(p, "null"))
        return HJSON_NULL;
    if (take_until(p, skip_number(p->at)))
        return HJSON_NUMBER;
    p->at += strcspn(p->at, "\r\n");
    while (strchr(HJSON_SPACE, p->at[-1]))
        p->at--;
    return HJSON_BARE_STRING;
}

static char *read_key(Parser *p) {
    const char *start = p->at;
    if (*start == '"' || *start == '\'')
        skip_quoted(p);
    else
        p->at += strcspn(start, HJSON_SPACE ":{}[],");
    if (p->at == start)
        stop(p, EBADMSG, *start ? "expected a key" : "expected a closing }");
    char *key = copy_string(p, start);
    if (!key)
        stop(p, E2BIG, "this key is too long");
    return key;
}

/* Skips the optional comma after a value, and the space around it. Returns its offset, or 0. */
static size_t skip_separator(Parser *p) {
    skip_space(p);
    size_t at = offset(p);
    if (!take(p, ','))
        return 0;
    skip_space(p);
    return at;
}

static void parse_value(Parser *p, Member *member);

static Member *parse_member(Parser *p, Member *object) {
    Member *member = must(malloc(sizeof *member));
    *member = (Member){.parent = object, .text = p->text, .key_at = offset(p)};
    member->key = read_key(p);
    skip_space(p);
    if (!take(p, ':'))
        stop(p, EBADMSG, "expected a colon after the key");
    skip_space(p);
    if (member->key && hjson_find(object, member->key)) {
        p->at = p->text + member->key_at;
        stop(p, EBADMSG, "this key comes twice");
    }
    p->members++;
    if (p->members == MAX_MEMBERS)
        stop(p, E2BIG, "there are more keys than the limit of 10,000");

    parse_value(p, member);
    if (hjson_is_string(member->kind))
        member->string = copy_string(p, p->text + member->at);
    member->comma_at = skip_separator(p);
    return member;
}

/* Stops at `closer`, which is NUL for a root without braces. */
static void parse_members(Parser *p, Member *object, char closer) {
    for (Member **last = &object->first; p->result == 0 && *p->at != closer; last = &(*last)->next)
        *last = parse_member(p, object);
}

static void parse_items(Parser *p, Member *array) {
    while (p->result == 0 && *p->at != ']') {
        Member item = {0};
        parse_value(p, &item);
        hjson_free(item.first);
        array->has_other_items |= !hjson_is_string(item.kind);
        skip_separator(p);
    }
}

static void parse_container(Parser *p, Member *member) {
    member->kind = *p->at == '{' ? HJSON_OBJECT : HJSON_ARRAY;
    p->at++;
    if (p->depth == MAX_DEPTH)
        stop(p, E2BIG, "nested deeper than the limit of 64");
    skip_space(p);
    p->depth++;
    if (member->kind == HJSON_OBJECT)
        parse_members(p, member, '}');
    else
        parse_items(p, member);
    p->depth--;
    if (p->result == 0)
        p->at++;
}

static void parse_value(Parser *p, Member *member) {
    member->at = offset(p);
    member->kind = HJSON_STRING;
    if (!*p->at || strchr("}],:", *p->at))
        stop(p, EBADMSG, "expected a value");
    else if (*p->at == '{' || *p->at == '[')
        parse_container(p, member);
    else if (starts_with(p->at, TRIPLE_QUOTE))
        skip_enclosed(p, TRIPLE_QUOTE, TRIPLE_QUOTE, "this string never ends");
    else if (*p->at == '"' || *p->at == '\'')
        skip_quoted(p);
    else
        member->kind = skip_unquoted(p);
    member->end = offset(p);
}

int hjson_parse(const char *text, Member **ret, Error *error) {
    Parser p = {.text = text, .at = text, .error = error};
    Member *root = must(malloc(sizeof *root));
    *root = (Member){.kind = HJSON_OBJECT, .text = text, .end = strlen(text)};
    skip_space(&p);
    if (!*p.at)
        stop(&p, EBADMSG, "it is empty");
    else if (*p.at == '{')
        parse_value(&p, root);
    else
        parse_members(&p, root, '\0');
    skip_space(&p);
    if (*p.at)
        stop(&p, EBADMSG, "there is more after the closing }");

    if (p.result < 0)
        hjson_free(root);
    else
        *ret = root;
    return p.result;
}

void hjson_free(Member *member) {
    while (member) {
        Member *next = member->next;
        hjson_free(member->first);
        free(member->key);
        free(member->string);
        free(member);
        member = next;
    }
}

const Member *hjson_find(const Member *object, const char *key) {
    FOR_EACH_MEMBER(member, object)
        if (streq(member->key, key))
            return member;
    return NULL;
}

bool hjson_contains(const Member *object, const Member *member) {
    return member->parent && (member->parent == object || hjson_contains(object, member->parent));
}

const Member *hjson_walk(const Member *top, const Member *member) {
    return member->first ?: hjson_skip(top, member);
}

const Member *hjson_skip(const Member *top, const Member *member) {
    if (member == top)
        return NULL;
    return member->next ?: hjson_skip(top, member->parent);
}

size_t hjson_line(const Member *member) {
    return text_position(member->text, member->key_at).line;
}
