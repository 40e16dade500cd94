#include "consumers/deepspeed/client/verb/ranking.h"

#include "base/units.h"
#include "consumers/deepspeed/step/calls.h"

static const Ratio same_speed = {.ratio = 1, .low = 1, .high = 1};

/* The interval spans the worst cases of both, so it errs on the wide side. */
static Ratio divide(Ratio a, Ratio b) {
    if (a.ratio <= 0 || b.low <= 0)
        return (Ratio){0};
    return (Ratio){.ratio = a.ratio / b.ratio, .low = a.low / b.high, .high = a.high / b.low};
}

static const Leader *find_leader(const Run *run, Setting setting) {
    FOR_EACH(leader, run->explanation.leaders)
        if (setting_equal(leader->setting, setting))
            return leader;
    return NULL;
}

/* As a share of the fastest setting's speed. A cell without trials is inferred, and left out. */
static Ratio speed_of_best(const Result *answer, const Run *run, Setting setting) {
    const Leader *leader = find_leader(run, setting);
    if (leader)
        return leader->of_best;
    Setting pick = explanation_pick(&run->explanation, answer->setting);
    FOR_EACH(cell, run->explanation.heat_map)
        if (cell->trials > 0 && setting_equal(cell_setting(cell, pick), setting))
            return cell->of_best;
    return (Ratio){0};
}

/* As a share of the recommended setting's speed. */
static Ratio speed_of_answer(const Result *answer, const Run *run, Setting setting) {
    if (setting_equal(setting, answer->setting))
        return same_speed;
    if (setting_is_default(setting) && answer->gain_over_default.ratio > 0)
        return divide(same_speed, answer->gain_over_default);
    return divide(speed_of_best(answer, run, setting), speed_of_best(answer, run, answer->setting));
}

Standing ranking_compare(const Result *answer, const Run *run, Aio setting, Aio other) {
    const Leader *leader = find_leader(run, setting_from_aio(setting));
    return (Standing){
        .speed = divide(speed_of_answer(answer, run, setting_from_aio(setting)),
                        speed_of_answer(answer, run, setting_from_aio(other))),
        .tied = leader && leader->tied,
    };
}

/* The time to move a byte in each direction of the workload, by the search's trials. It is 0 if a
 * direction has none, or a trial failed. */
static double usec_per_byte(const Workload *workload, const TrialList *trials, Setting setting) {
    double usec[DIRECTION_END] = {0};
    double bytes[DIRECTION_END] = {0};
    FOR_EACH(trial, *trials) {
        bool searching = trial->phase == PHASE_SCREEN || trial->phase == PHASE_SEARCH;
        if (!searching || !setting_equal(trial->setting, setting))
            continue;
        if (trial->error[0])
            return 0;
        usec[trial->direction] += (double)trial->duration_usec;
        bytes[trial->direction] += (double)trial->bytes;
    }
    double sum = 0;
    FOR_EACH_DIRECTION(direction) {
        if (!(direction == DIRECTION_READ ? workload->read : workload->write))
            continue;
        if (bytes[direction] == 0)
            return 0;
        sum += usec[direction] / bytes[direction];
    }
    return sum;
}

/* A run keeps estimates only of its leaders and its heat map. The rest has just its trials. */
static double measured_speed(const Result *answer, const RunReply *measured, Setting setting) {
    double estimate = speed_of_answer(answer, &measured->run, setting).ratio;
    if (estimate > 0)
        return estimate;
    double own = usec_per_byte(&answer->workload, &measured->trials, setting);
    if (own == 0)
        return 0;
    return usec_per_byte(&answer->workload, &measured->trials, answer->setting) / own;
}

/* Tensors under this size are not swapped, so all smaller blocks give the same files. */
static uint64_t block_bytes(Aio setting) {
    return MAX(setting.block_size, LEAST_SWAPPED_BYTES);
}

static bool layout_is_same(Aio a, Aio b) {
    return block_bytes(a) == block_bytes(b) && a.threads == b.threads;
}

/* The count that DeepSpeed reads up to 0.16.3. */
static double old_threads(const DsConfig *config, double fallback) {
    double count = value_integer(aio_member(config->aio, AIO_OLD_THREADS));
    return count >= 0 ? count : fallback;
}

LayoutChange layout_change(const DsConfig *config, Aio next) {
    Aio present = ds_config_setting(config);
    if (!config->optimizer.swaps || !present.threads)
        return LAYOUT_KEPT;
    if (block_bytes(present) != block_bytes(next))
        return LAYOUT_BLOCK;
    /* A file that has only the newer key was written for a newer release. */
    if (present.threads != next.threads || old_threads(config, present.threads) != next.threads)
        return LAYOUT_THREADS;
    return LAYOUT_KEPT;
}

Aio layout_of(const DsConfig *config) {
    Aio present = ds_config_setting(config);
    return old_threads(config, AIO_DEFAULTS.threads) == present.threads ? present : (Aio){0};
}

const char *layout_format(Aio setting, char buffer[PATH_MAX]) {
    return path_format(buffer, "blocks of %s%s and %u thread%s",
                       setting.block_size <= LEAST_SWAPPED_BYTES ? "up to " : "",
                       SIZE_TEXT(block_bytes(setting)), setting.threads, PLURAL(setting.threads));
}

Aio ranking_best_with_layout(const Result *answer, const RunReply *measured, Aio present) {
    Aio recommended = aio_from_setting(answer->setting);
    if (layout_is_same(recommended, present))
        return recommended;
    Aio best = {0};
    double best_speed = 0;
    FOR_EACH(leader, answer->details.from_survey.settings) {
        Aio candidate = aio_from_setting(leader->setting);
        if (layout_is_same(candidate, present) && leader->of_best.ratio > best_speed) {
            best = candidate;
            best_speed = leader->of_best.ratio;
        }
    }
    FOR_EACH(trial, measured->trials) {
        Aio candidate = aio_from_setting(trial->setting);
        if (trial->phase == PHASE_FILL || !layout_is_same(candidate, present))
            continue;
        double speed = measured_speed(answer, measured, trial->setting);
        if (speed > best_speed) {
            best = candidate;
            best_speed = speed;
        }
    }
    return best;
}
