#include "consumers/deepspeed/client/config/hjson.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "proto/json.h"

/* Far more than any config has. They bound the time and the stack that a hostile file takes. */
enum { MAX_MEMBERS = 10000, MAX_DEPTH = 64 };

/* In place of a member's index, for a value inside an array. */
#define UNLISTED SIZE_MAX

#define TRIPLE_QUOTE "'''"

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

static int exceed_limit(const Parser *p, const char *what) {
    refuse(p, what);
    return -E2BIG;
}

static bool starts_comment(const char *at) {
    return starts_with(at, "#") || starts_with(at, "//") || starts_with(at, "/*");
}

/* Skips comments too. */
static int skip_space(Parser *p) {
    for (;;) {
        p->at += strspn(p->at, HJSON_SPACE);
        if (!starts_comment(p->at))
            return 0;
        if (!starts_with(p->at, "/*")) {
            p->at += strcspn(p->at, "\r\n");
            continue;
        }
        const char *end = strstr(p->at + 2, "*/");
        if (!end)
            return refuse(p, "this comment never ends");
        p->at = end + 2;
    }
}

/* `at` follows a backslash. */
static bool is_escape(const char *at) {
    if (*at == 'u')
        return strspn(at + 1, "0123456789abcdefABCDEF") >= 4;
    return *at && strchr("\"'\\/bfnrt", *at);
}

static int skip_quoted(Parser *p) {
    const char quote = *p->at;
    const char *c = p->at + 1;
    for (; *c != quote; c++) {
        if ((unsigned char)*c < ' ')
            return refuse(p, "this string never ends, or holds a control character");
        if (*c != '\\')
            continue;
        c++;
        if (!is_escape(c))
            return refuse(p, "this string has an unknown escape");
    }
    p->at = c + 1;
    return 0;
}

static int skip_triple_quoted(Parser *p) {
    const char *end = strstr(p->at + strlen(TRIPLE_QUOTE), TRIPLE_QUOTE);
    if (!end)
        return refuse(p, "this string never ends");
    p->at = end + strlen(TRIPLE_QUOTE);
    return 0;
}

/* json-c undoes the escapes. It knows neither single quotes nor \', so those are rewritten. */
static bool unquote(const char *at, size_t length, char ret[PATH_MAX]) {
    if (length >= PATH_MAX)
        return false;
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
    if (!string)
        return false;
    text_copy(ret, PATH_MAX, json_object_get_string(string));
    return true;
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

static bool ends_value(const char *at) {
    at += strspn(at, " \t");
    return !*at || strchr(",}]\r\n", *at) || starts_comment(at);
}

/* A keyword or a number, if nothing else follows it. Otherwise a string. */
static HjsonKind skip_unquoted(Parser *p) {
    static const struct {
        const char *word;
        HjsonKind kind;
    } keywords[] = {{.word = "true", .kind = HJSON_BOOLEAN},
                    {.word = "false", .kind = HJSON_BOOLEAN},
                    {.word = "null", .kind = HJSON_NULL}};
    for (size_t i = 0; i < LENGTH(keywords); i++) {
        size_t length = strlen(keywords[i].word);
        if (starts_with(p->at, keywords[i].word) && ends_value(p->at + length)) {
            p->at += length;
            return keywords[i].kind;
        }
    }
    const char *end = skip_number(p->at);
    if (end > p->at && ends_value(end)) {
        p->at = end;
        return HJSON_NUMBER;
    }
    p->at += strcspn(p->at, "\r\n");
    while (strchr(HJSON_SPACE, p->at[-1]))
        p->at--;
    return HJSON_BARE_STRING;
}

static int read_key(Parser *p, char ret[PATH_MAX]) {
    const char *start = p->at;
    if (!*start)
        return refuse(p, "expected a closing }");
    if (*start == '"' || *start == '\'') {
        int r = skip_quoted(p);
        if (r < 0)
            return r;
        if (!unquote(start, (size_t)(p->at - start), ret))
            return exceed_limit(p, "this key is too long");
        return 0;
    }
    size_t length = strcspn(start, HJSON_SPACE ":{}[],");
    if (length == 0)
        return refuse(p, "expected a key");
    if (length >= PATH_MAX)
        return exceed_limit(p, "this key is too long");
    text_copy(ret, length + 1, start);
    p->at += length;
    return 0;
}

static int skip_colon(Parser *p) {
    int r = skip_space(p);
    if (r < 0)
        return r;
    if (*p->at != ':')
        return refuse(p, "expected a colon after the key");
    p->at++;
    return skip_space(p);
}

/* Reads a key and its colon, and lists the member unless its parent is unlisted. */
static int begin_member(Parser *p, size_t parent, size_t *ret_index) {
    Hjson *document = p->document;
    char key[PATH_MAX];
    size_t key_at = offset(p);
    int r = read_key(p, key);
    if (r == 0)
        r = skip_colon(p);
    if (r < 0 || parent == UNLISTED)
        return r;

    if (hjson_find(document, &document->members.items[parent], key))
        return fail_at(p->error, document->text, key_at, "this key comes twice");
    if (document->members.n == MAX_MEMBERS)
        return exceed_limit(p, "there are more keys than the limit of 10,000");
    Member *member = LIST_ADD(document->members);
    *member = (Member){.key = must(strdup(key)), .parent = parent, .key_at = key_at};
    *ret_index = document->members.n - 1;
    return 0;
}

/* Skips the optional comma after a value, and the space around it. */
static int skip_separator(Parser *p, size_t index) {
    int r = skip_space(p);
    if (r < 0 || *p->at != ',')
        return r;
    if (index != UNLISTED)
        p->document->members.items[index].comma_at = offset(p);
    p->at++;
    return skip_space(p);
}

static int parse_value(Parser *p, size_t index, HjsonKind *ret_kind);

/* Stops at `closer`, which is NUL for a root without braces. */
static int parse_members(Parser *p, size_t object, char closer) {
    int r = skip_space(p);
    while (r == 0 && *p->at != closer) {
        size_t index = UNLISTED;
        r = begin_member(p, object, &index);
        if (r == 0)
            r = parse_value(p, index, &(HjsonKind){0});
        if (r == 0)
            r = skip_separator(p, index);
    }
    return r;
}

static int parse_items(Parser *p, size_t array) {
    int r = skip_space(p);
    while (r == 0 && *p->at != ']') {
        HjsonKind kind;
        r = parse_value(p, UNLISTED, &kind);
        if (r < 0)
            return r;
        if (array != UNLISTED && !hjson_is_string(kind))
            p->document->members.items[array].has_other_items = true;
        r = skip_separator(p, UNLISTED);
    }
    return r;
}

static int parse_container(Parser *p, size_t index, HjsonKind kind) {
    p->at++;
    if (p->depth == MAX_DEPTH)
        return exceed_limit(p, "nested deeper than the limit of 64");
    p->depth++;
    int r = kind == HJSON_OBJECT ? parse_members(p, index, '}') : parse_items(p, index);
    if (r < 0)
        return r;
    p->depth--;
    p->at++;
    return 0;
}

static int parse_value(Parser *p, size_t index, HjsonKind *ret_kind) {
    if (!*p->at || strchr("}],:", *p->at))
        return refuse(p, "expected a value");
    size_t at = offset(p);
    HjsonKind kind = HJSON_STRING;
    int r = 0;
    if (*p->at == '{' || *p->at == '[') {
        kind = *p->at == '{' ? HJSON_OBJECT : HJSON_ARRAY;
        r = parse_container(p, index, kind);
    } else if (starts_with(p->at, TRIPLE_QUOTE)) {
        r = skip_triple_quoted(p);
    } else if (*p->at == '"' || *p->at == '\'') {
        r = skip_quoted(p);
    } else {
        kind = skip_unquoted(p);
    }
    if (r < 0)
        return r;
    if (index != UNLISTED) {
        Member *member = &p->document->members.items[index];
        member->kind = kind;
        member->at = at;
        member->end = offset(p);
    }
    *ret_kind = kind;
    return 0;
}

static int parse_root(Parser *p) {
    int r = skip_space(p);
    if (r < 0)
        return r;
    if (!*p->at)
        return refuse(p, "it is empty");
    if (*p->at != '{') {
        p->document->members.items[0].end = strlen(p->document->text);
        return parse_members(p, 0, '\0');
    }
    r = parse_value(p, 0, &(HjsonKind){0});
    if (r == 0)
        r = skip_space(p);
    if (r == 0 && *p->at)
        return refuse(p, "there is more after the closing }");
    return r;
}

int hjson_parse(const char *text, Hjson *ret, Error *error) {
    CLEANUP(hjson_done) Hjson document = {.text = text};
    LIST_ADD(document.members);
    int r = parse_root(&(Parser){.document = &document, .at = text, .error = error});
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

const Member *hjson_next(const Hjson *document, const Member *object, const Member *after) {
    if (!object)
        return NULL;
    const Member *end = document->members.items + document->members.n;
    for (const Member *member = (after ? after : object) + 1; member < end; member++)
        if (hjson_parent(document, member) == object)
            return member;
    return NULL;
}

const Member *hjson_find(const Hjson *document, const Member *object, const char *key) {
    FOR_EACH_MEMBER(member, document, object)
        if (streq(member->key, key))
            return member;
    return NULL;
}

size_t hjson_line(const Hjson *document, const Member *member) {
    return text_position(document->text, member->key_at).line;
}

bool hjson_string(const Hjson *document, const Member *member, char ret[PATH_MAX]) {
    if (!member || !hjson_is_string(member->kind) || member->end - member->at >= PATH_MAX)
        return false;
    const char *at = document->text + member->at;
    size_t length = member->end - member->at;
    if (member->kind == HJSON_BARE_STRING) {
        text_copy(ret, length + 1, at);
        return true;
    }
    if (!starts_with(at, TRIPLE_QUOTE))
        return unquote(at, length, ret);
    /* No value that we read has several lines, so their indentation does not matter. */
    text_copy(ret, length - 2 * strlen(TRIPLE_QUOTE) + 1, at + strlen(TRIPLE_QUOTE));
    text_trim(ret);
    return true;
}

bool hjson_number(const Hjson *document, const Member *member, double *ret) {
    if (!member || member->kind != HJSON_NUMBER)
        return false;
    const char *at = document->text + member->at;
    return scan_real(&at, ret) == 0;
}
