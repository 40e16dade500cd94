/* One table for each message maps its struct to JSON and back, checks it, copies it and frees it.
 * proto/generate writes the structs and the tables, as proto/wire.h.
 *
 * Zero means absent throughout: enums count from 1, and an optional field that is zero is null. */
#pragma once

#include "base/error.h"
#include "base/list.h"

struct json_object;
typedef struct Schema Schema;

typedef enum FieldKind {
    AS_BOOL,
    AS_TRISTATE, /* Tristate */
    AS_INT,      /* uint32_t or uint64_t */
    AS_REAL,     /* double, finite */
    AS_ENUM,     /* by `names` */
    AS_TEXT,     /* char[] */
    AS_STRING,   /* char *, owned */
    AS_OBJECT,   /* a struct in place, by `schema` */
    AS_CUSTOM,   /* a struct in place that owns nothing, by `view` */
} FieldKind;

/* A boolean that may be left unsaid. */
typedef enum Tristate { TRISTATE_UNSET, TRISTATE_NO, TRISTATE_YES } Tristate;

/* Requests are strict. Replies and stored documents may come from a later release. */
typedef enum Strictness { REFUSE_UNKNOWN, IGNORE_UNKNOWN } Strictness;

/* A type of the wire that stands for some values of a C type. */
typedef struct View {
    bool (*applies)(const void *value);
    /* For AS_CUSTOM, as schema_encode() and schema_decode(). */
    struct json_object *(*encode)(const void *value);
    int (*decode)(struct json_object *object, Strictness strictness, void *ret, Error *error);
} View;

typedef struct Field {
    const char *name;
    FieldKind kind;
    size_t offset, size;
    size_t max_items; /* Set for a LIST(), whose items the other members then describe. */
    bool optional;
    uint64_t min, max;        /* AS_INT. No `max` means whatever fits. */
    const char *const *names; /* From index 1, up to a NULL. */
    const Schema *schema;
    const View *view;
    /* Two fields may share one member, and each is sent only for the values that its view applies
     * to. The other is then null if it is optional, and left out if not. */
    bool shared;
    const char *alias_of; /* In the second of the two: the name of the first. */
} Field;

struct Schema {
    size_t size;
    const Field *fields; /* Up to one without a name. */
};

typedef LIST(uint32_t) NumberList;
typedef LIST(uint64_t) IdList;
typedef LIST(bool) FlagList;

#define DECLARE_SCHEMA(Type)                                \
    extern const Schema Type##_schema;                      \
    static inline void Type##_clear(void *value) {          \
        schema_clear(&Type##_schema, value);                \
    }                                                       \
    static inline void Type##List_clear(Type##List *list) { \
        schema_clear_list(&Type##_schema, list);            \
    }

/* A local that is cleared when it leaves scope. Initialise it with {0}. */
#define SCOPED(Type) CLEANUP(Type##_clear) Type

/* NULL without memory. */
struct json_object *schema_encode(const Schema *schema, const void *value);

/* `ret` must be zeroed, and is left so on failure. With -EINVAL, the error's message is the bare
 * name of the field at fault, such as "workload.ranks". A NULL object is an empty one. */
int schema_decode(const Schema *schema, struct json_object *object, Strictness strictness,
                  void *ret, Error *error);

/* The same, by way of compact text. */
char *schema_to_text(const Schema *schema, const void *value);
int schema_from_text(const Schema *schema, const char *text, Strictness strictness, void *ret,
                     Error *error);

int schema_copy(const Schema *schema, const void *value, void *ret);
bool schema_equal(const Schema *schema, const void *a, const void *b);

/* Frees what the value owns, and zeroes it. */
void schema_clear(const Schema *schema, void *value);
void schema_clear_list(const Schema *schema, void *list);

/* The index of `name` among an enum's names, or 0. */
unsigned enum_from_name(const char *const *names, const char *name);
