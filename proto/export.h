/* Results on their way from one host to another. docs/fleet.md describes the format. */
#pragma once

#include "proto/messages.h"

#define EXPORT_FORMAT "aiotune-export"
/* A reader of version 1 would take another profile's result for that of a transfer. So an export
 * has version 2 if it holds one, and otherwise stays readable by every release. */
enum { EXPORT_VERSION_TRANSFERS = 1, EXPORT_VERSION = 2 };

typedef struct Exported {
    char mount[NAME_SIZE];
    Recommendation recommendation;
} Exported;

/* A drive's latest check. */
typedef struct ExportedCheck {
    char mount[NAME_SIZE];
    Device device;
    Check check;
    bool busy;  /* Other programs were using the drive. */
    bool burst; /* It stopped short of the cliff that its workload's rates were measured past. */
} ExportedCheck;

typedef struct Export {
    char format[32];
    uint32_t version;
    char host[72];
    LIST(Exported) results;
    LIST(ExportedCheck) checks;
} Export;

typedef struct ExportReply {
    Export export;
} ExportReply;

typedef struct ImportRequest {
    Export export;
    char *path;
    char label[LABEL_SIZE];
} ImportRequest;

typedef enum ImportOutcome {
    IMPORT_IMPORTED = 1,
    IMPORT_UNCHANGED,
    IMPORT_KEPT,
    IMPORT_REFUSED
} ImportOutcome;
extern const char *const import_outcome_names[];

typedef struct Arrival {
    ImportOutcome outcome;
    char *path;
    Workload workload;
    uint64_t run;
    char *message;
} Arrival;

typedef struct ImportReply {
    LIST(Arrival) results;
} ImportReply;

DECLARE_SCHEMA(Export)
DECLARE_SCHEMA(ExportReply)
DECLARE_SCHEMA(ImportRequest)
DECLARE_SCHEMA(ImportReply)

/* Whether every figure is one that a sweep could have given. -EINVAL names the first that is not.
 */
int export_check(const Export *export, Error *error);

/* From a file's text, checked. */
int export_parse(const char *text, Export *ret, Error *error);

/* What keeps two devices from sharing a result, such as "model", or NULL if they are of one kind.
 */
const char *device_kind_differs(const Device *a, const Device *b);
