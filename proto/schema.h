/* One table for each message maps its struct to JSON and back, checks it, copies it and frees it.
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
    AS_CUSTOM,   /* a struct in place that owns nothing, by `codec` */
} FieldKind;

/* A boolean that may be left unsaid. */
typedef enum Tristate { TRISTATE_UNSET, TRISTATE_NO, TRISTATE_YES } Tristate;

/* Requests are strict. Replies and stored documents may come from a later release. */
typedef enum Strictness { REFUSE_UNKNOWN, IGNORE_UNKNOWN } Strictness;

/* Maps a struct to a JSON object and back, as schema_encode() and schema_decode() do. */
typedef struct Codec {
    struct json_object *(*encode)(const void *value);
    int (*decode)(struct json_object *object, Strictness strictness, void *ret, Error *error);
} Codec;

typedef struct Field {
    const char *name;
    FieldKind kind;
    size_t offset, size;
    size_t max_items; /* Set for a LIST(), whose items the other members then describe. */
    bool optional;
    uint64_t min, max;        /* AS_INT. No `max` means whatever fits. */
    const char *const *names; /* From index 1, up to a NULL. */
    const Schema *schema;
    const Codec *codec;

    /* Two fields may share one member, and each is sent only for the values that it applies to.
     * The other is then null if it is optional, and left out if not. The second is the alias. */
    bool (*applies)(const void *value);
    bool alias;
} Field;

struct Schema {
    size_t size;
    const Field *fields; /* Up to one without a name. */
};

#define NAMED_FIELD(name_, Type, member, ...)                                                   \
    {                                                                                           \
        .name = (name_), .offset = offsetof(Type, member), .size = sizeof(((Type *)0)->member), \
        .kind = __VA_ARGS__                                                                     \
    }

#define FIELD(Type, member, ...) NAMED_FIELD(#member, Type, member, __VA_ARGS__)

#define LIST_FIELD(Type, member, most, ...)                                                  \
    {                                                                                        \
        .name = #member, .offset = offsetof(Type, member),                                   \
        .size = sizeof(*((Type *)0)->member.items), .max_items = (most), .kind = __VA_ARGS__ \
    }

#define OF(Type) AS_OBJECT, .schema = &Type##_schema
#define OPTIONAL .optional = true

#define DECLARE_SCHEMA(Type)                       \
    extern const Schema Type##_schema;             \
    static inline void Type##_clear(void *value) { \
        schema_clear(&Type##_schema, value);       \
    }

#define DEFINE_SCHEMA(Type, ...) \
    const Schema Type##_schema = {sizeof(Type), (const Field[]){__VA_ARGS__, {0}}}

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

/* The index of `name` among an enum's names, or 0. */
unsigned enum_from_name(const char *const *names, const char *name);
