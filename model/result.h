/* What a sweep finds. org.aiotune.tuner.varlink documents each field. */
#pragma once

#include "consumers/postgres/result.h"
#include "model/workload.h"

enum { MAX_TRIALS = 65536 };

typedef enum Direction { DIRECTION_READ = 1, DIRECTION_WRITE, DIRECTION_END } Direction;
#define FOR_EACH_DIRECTION(d) for (Direction d = DIRECTION_READ; (d) < DIRECTION_END; (d)++)

typedef enum Phase {
    PHASE_FILL = 1,
    PHASE_SOAK,
    PHASE_SCREEN,
    PHASE_SEARCH,
    PHASE_RATE,
    PHASE_GAIN,
    PHASE_CONFIRM
} Phase;
typedef enum Freshness { STATUS_FRESH = 1, STATUS_STALE } Freshness;
typedef enum Source { SOURCE_MEASURED = 1, SOURCE_IMPORTED, SOURCE_VERIFIED } Source;
typedef enum Reason {
    REASON_FASTEST = 1,
    REASON_TIE,
    REASON_STANDING,
    REASON_DEFAULTS,
    REASON_KNOWN,
    REASON_IMPORTED
} Reason;
typedef enum Ending { ENDING_DECIDED = 1, ENDING_BUDGET } Ending;
typedef enum Verdict { VERDICT_MATTERS = 1, VERDICT_NO_DIFFERENCE, VERDICT_UNTESTED } Verdict;

extern const char *const direction_names[];
extern const char *const phase_names[];
extern const char *const source_names[];
extern const char *const status_names[];

typedef struct Trial {
    Phase phase;
    Direction direction;
    Setting setting;
    uint64_t bytes; /* Of all ranks. */
    uint64_t start_usec, duration_usec;
    uint64_t warm_bytes, warm_usec;
    char error[64];
    int error_code; /* The errno behind `error`. It stays in the worker. */
} Trial;

typedef struct Warning {
    char code[32];
    char message[400];
} Warning;

typedef struct Device {
    char id[192], name[64], model[128];
    char serial[64], wwid[160], firmware[64];
    char layout[64], members[1024];
    char filesystem[32], queue[256];
    uint64_t size_bytes;
    uint32_t sector_size;
    char numa_nodes[64];
} Device;

typedef struct Host {
    char name[72], kernel[72];
    uint32_t cpus, granted_cpus;
    uint64_t granted_memory_bytes;
    uint64_t aio_max_nr, aio_nr;
    char cpu_list[128], numa_nodes[64];
} Host;

typedef struct Sustained {
    Direction direction;
    uint64_t burst_bytes_per_second, sustained_bytes_per_second;
    uint64_t cliff_bytes, cliff_usec;
    uint64_t total_bytes;
} Sustained;

/* How much to move, and for how long at most, to be sure of being past a known cliff. The quarter
 * more allows for a cache that was emptier then. A drive that takes longer is slow already. */
static inline uint64_t bytes_past_cliff(const Sustained *cliff) {
    return cliff->cliff_bytes + cliff->cliff_bytes / 4;
}

static inline uint64_t usec_past_cliff(const Sustained *cliff) {
    return (uint64_t)((double)bytes_past_cliff(cliff) * SEC /
                      (double)MAX(cliff->sustained_bytes_per_second, 1));
}

typedef struct Together {
    StringList devices;
    Rate read, write;
} Together;

typedef LIST(Warning) WarningList;

/* The rates that a drive is expected to reach, and where they come from. */
typedef struct Reference {
    char name[192];
    Rate read, write;
} Reference;

static inline Rate reference_rate(const Reference *reference, Direction direction) {
    return direction == DIRECTION_READ ? reference->read : reference->write;
}

typedef struct Result {
    Freshness status;
    StringList stale_reasons;
    Source source;
    uint64_t run, measured_at;
    char kernel[72];
    Device device;
    Workload workload;
    Setting setting;
    Rate read, write;
    Ratio gain_over_default;
    Sustained sustained;
    Together together;
    WarningList warnings;
    TrainingJob training;
    Step step;
    PostgresResult postgres;
    char label[LABEL_SIZE];
    bool pinned;
    Reference short_of;
} Result;

typedef LIST(Result) ResultList;

/* The first release's `recommendation` is sure to hold the aio knobs. Any other is an `answer`. */
bool is_aio_recommendation(const void *result);
bool is_other_recommendation(const void *result);

/* Whether it has a sound result of a PostgreSQL server if its workload is that, and none if not. */
bool recommendation_has_sane_server(const Result *found);

/* What tells apart a device's results for one workload: the PostgreSQL that a sweep named. */
static inline const char *result_variant(const Result *found) {
    return postgres_named_bindir(&found->postgres.server) ?: "";
}

#define RECOMMENDATION_FIELDS(Type, ...)                                                      \
    NAMED_FIELD("recommendation", Type, result, OF(Result), .applies = is_aio_recommendation, \
                __VA_ARGS__),                                                                 \
        NAMED_FIELD("answer", Type, result, OF(Result), .applies = is_other_recommendation,   \
                    .alias = true, __VA_ARGS__)

typedef struct Leader {
    Setting setting;
    Ratio of_best;
    uint32_t trials;
    bool tied;
} Leader;

/* A setting in the heat map. Make it with cell_of(), and read it with cell_setting(). */
typedef struct Cell {
    uint32_t block_size, queue_depth; /* For the aio knobs, whose other values are the pick's. */
    Setting setting;                  /* For any other knobs. */
    Ratio of_best;
    uint32_t trials;
} Cell;

Cell cell_of(Setting setting, Ratio of_best, uint32_t trials);
Setting cell_setting(const Cell *cell, Setting pick);

typedef struct Effect {
    char knob[48];
    Verdict verdict;
    Setting changed_to;
    Ratio of_pick;
} Effect;

typedef struct Explanation {
    Reason reason;
    Ending ending;
    uint32_t candidates, tried;
    LIST(Leader) leaders;
    LIST(Cell) heat_map;
    LIST(Effect) effects;
    Setting displaced;
    char summary[400]; /* Why this setting was chosen, in one sentence. */
} Explanation;

/* The setting that the heat map and the effects are drawn around. */
static inline Setting explanation_pick(const Explanation *explanation, Setting recommended) {
    return explanation->displaced.knobs ? explanation->displaced : recommended;
}

typedef struct Cost {
    uint64_t duration_usec, written_bytes, read_bytes, transfer_bytes;
    uint32_t trials;
} Cost;

typedef LIST(Trial) TrialList;

DECLARE_SCHEMA(Trial)
DECLARE_SCHEMA(Warning)
DECLARE_SCHEMA(Device)
DECLARE_SCHEMA(Host)
DECLARE_SCHEMA(Sustained)
DECLARE_SCHEMA(Together)
DECLARE_SCHEMA(Reference)
DECLARE_SCHEMA(Result)
DECLARE_SCHEMA(Leader)
DECLARE_SCHEMA(Cell)
DECLARE_SCHEMA(Effect)
DECLARE_SCHEMA(Explanation)
DECLARE_SCHEMA(Cost)

/* Adds a warning, unless the list has one with this code. */
int add_warning(WarningList *list, const char *code, const char *format, ...) PRINTF(3, 4);
bool warned(const WarningList *list, const char *code);

/* Whether other programs were using the drive, so that the figures may be too low. */
static inline bool was_busy(const WarningList *warnings) {
    return warned(warnings, "busy");
}

/* In Device.members, a drive with no id is listed as "MODEL of SIZE". No id has a space. */
#define UNNAMED_MEMBER " of "

/* Whether both are one array or volume, whatever their ids: it has the same layout and size on the
 * very same drives. Making it again, as many nodes do at each boot, gives it a new UUID. */
bool device_is_same_array(const Device *a, const Device *b);
