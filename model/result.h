/* What a sweep finds. proto/org.aiotune.tuner.varlink documents each field. */
#pragma once

#include "base/text.h"
#include "model/workload.h"

#define FOR_EACH_DIRECTION(d) for (Direction d = DIRECTION_READ; (d) < DIRECTION_END; (d)++)

/* How much to move, and for how long at most, to be sure of being past a known cliff. The quarter
 * more allows for a cache that was emptier then. A drive that takes longer is slow already. */
static inline uint64_t bytes_past_cliff(const Sustained *cliff) {
    return cliff->cliff_bytes + cliff->cliff_bytes / 4;
}

static inline uint64_t usec_past_cliff(const Sustained *cliff) {
    return (uint64_t)((double)bytes_past_cliff(cliff) * SEC /
                      (double)MAX(cliff->sustained_bytes_per_second, 1));
}

/* Of any struct that has the members `read` and `write`. */
#define RATE_OF(holder, direction) \
    ((direction) == DIRECTION_READ ? (holder)->read : (holder)->write)

static inline Rate reference_rate(const Reference *reference, Direction direction) {
    return RATE_OF(reference, direction);
}

/* Whether it is there if it was measured, absent if not, and inside its interval. */
bool rate_is_sane(Rate rate, bool measured);

/* Whether it is absent, or inside its interval and not absurd. */
bool gain_is_sane(Ratio gain);

/* The installed program that gave the result. Zeros if its consumer runs none. */
const Program *result_program(const Result *result);

/* As Inputs.data_directory: the program is to be measured without any data of the user's. */
#define NO_DATA_DIRECTORY "none"

/* The folder of the program, if a sweep named that. */
static inline const char *result_named_folder(const Result *result) {
    const Program *program = result_program(result);
    return program->named ? program->folder : "";
}

/* What tells apart a device's results for one workload: the program's data, or else its folder. */
static inline const char *result_variant(const Result *result) {
    const Program *program = result_program(result);
    return program->data_directory[0] ? program->data_directory : result_named_folder(result);
}

static inline const char *inputs_variant(const Inputs *inputs) {
    return inputs->data_directory[0] == '/' ? inputs->data_directory : inputs->program_folder;
}

/* Makes the inputs name the program and the data that gave the result. */
static inline void result_name_program(const Result *result, Inputs *inputs) {
    const Program *program = result_program(result);
    TEXT_SET(inputs->program_folder, result_named_folder(result));
    TEXT_SET(inputs->data_directory, program->data_directory);
    if (program->major && !program->data_directory[0])
        TEXT_SET(inputs->data_directory, NO_DATA_DIRECTORY);
}

/* The name of a field that no sweep of the result's consumer could have given, or NULL. */
const char *result_find_fault(const Result *result);

/* The most of fs.aio-max-nr that its consumer takes with it. */
uint64_t result_aio_events(const Result *result);

/* Corrects its figures by what a sustained sweep of the same device found. */
void result_use_sustained(Result *result, const Sustained *sustained);

/* A cell of the aio knobs holds only two of them, and the others are the pick's. */
Cell cell_of(Setting setting, Ratio of_best, uint32_t trials);
Setting cell_setting(const Cell *cell, Setting pick);

/* The setting that the heat map and the effects are drawn around. */
static inline Setting explanation_pick(const Explanation *explanation, Setting recommended) {
    return explanation->displaced.knobs ? explanation->displaced : recommended;
}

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
