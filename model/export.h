/* Results on their way from one host to another. docs/fleet.md describes the format. */
#pragma once

#include "model/mount.h"

#define EXPORT_FORMAT "aiotune-export"
enum { EXPORT_VERSION = 3 };

/* Limits of a whole export, which tunectl holds to both when it writes one and when it reads one.
 */
enum { MAX_EXPORT_RESULTS = 50000 };
#define MAX_EXPORT_BYTES (512 * MIB)

#define DEFAULT_MAX_AGE_USEC (180 * DAY)

typedef struct Exported {
    char mount[NAME_SIZE];
    Result result;
} Exported;

/* A drive's latest check. */
typedef struct ExportedCheck {
    char mount[NAME_SIZE];
    Device device;
    Check check;
    bool busy;  /* Other programs were using the drive. */
    bool burst; /* It stopped short of the cliff that its workload's rates were measured past. */
} ExportedCheck;

typedef struct ExportedSection {
    char mount[NAME_SIZE]; /* The name that its drive's results are listed under. */
    Section section;
} ExportedSection;

typedef LIST(Exported) ExportedList;

typedef struct Export {
    char format[32];
    uint32_t version;
    char host[72];
    ExportedList results;
    LIST(ExportedCheck) checks;
    LIST(ExportedSection) sections;
    uint64_t max_age_usec;
    bool ageless;
} Export;

typedef struct ExportReply {
    Export export;
    uint64_t next;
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

DECLARE_SCHEMA(Exported)
DECLARE_SCHEMA(Export)
DECLARE_SCHEMA(ExportReply)
DECLARE_SCHEMA(ImportRequest)
DECLARE_SCHEMA(ImportReply)

/* Whether every figure is one that a sweep could have given. -EINVAL names the first that is not.
 */
int export_check(const Export *export, Error *error);

/* From a file's text, checked, and with the results in the order in which they were stored. */
int export_parse(const char *text, Export *ret, Error *error);

/* What keeps two devices from sharing a result, such as "model", or NULL if they are of one kind.
 */
const char *device_kind_differs(const Device *a, const Device *b);
