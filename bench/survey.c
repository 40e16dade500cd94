/* Surveys simulated drives, and judges the answers for jobs that they never saw.
 *
 * A job's true step is each of its reads and writes on the drive with no noise, through the drive's
 * write cache. The best is that of every setting with a block of up to 1 MiB that the job can run.
 */
#include <err.h>

#include "base/numbers.h"
#include "base/units.h"
#include "consumers/deepspeed/client/model/model.h"
#include "consumers/deepspeed/step/load.h"
#include "consumers/deepspeed/survey/advice.h"
#include "tests/sim/job.h"

enum { JOBS_FOR_EACH_DRIVE = 5 };

typedef struct Tally {
    const char *name;
    unsigned pairs, steps_near, gains_near, at_least, bounds_held, crashes;
    double share_sum, worst_share, tolerance;
} Tally;

static double draw_between(Random *random, double low, double high) {
    return low * pow(high / low, random_unit(random));
}

/* A decoder of 0.3B to 30B parameters that is trained whole, trained in part, or only run. */
static TrainingJob draw_job(Random *random) {
    Error error;
    CLEANUP(model_done) Model model = {0};
    must_succeed(decoder_from_count((uint64_t)draw_between(random, 3e8, 3e10), &model, &error));
    uint64_t kind = random_below(random, 4);
    FOR_EACH(tensor, model.tensors)
        tensor->is_frozen = kind == 3 || (kind == 2 && !strstr(tensor->name, "k_proj"));
    TrainingJob job = {.nodes = 1U << random_below(random, 4),
                       .sub_group_size = (uint64_t)draw_between(random, 2e7, 1e9)};
    if (kind < 3)
        job.optimizer = (OptimizerOffload){.state_files = 3, .element_bytes = 4, .buffer_count = 4};
    if (kind > 0)
        job.parameters =
            (ParameterOffload){.element_bytes = 2,
                               .micro_batches = 1 + (kind < 3) * (uint32_t)random_below(random, 4)};
    ModelUse use = {.recomputes = random_below(random, 2), .swaps_parameters = kind > 0};
    must_succeed(model_describe(&model, use, &job.tensors, &error));
    if (training_check_swaps(&job, 1, &error) < 0)
        job.nodes = 1;
    return job;
}

typedef struct Replay {
    const Drive *drive;
    Aio setting;
    double usec, reserve_bytes;
    Timing timing; /* Of the last call, since the next is often the same. */
    SwapCall last;
} Replay;

static void replay_call(const SwapCall *call, void *userdata) {
    Replay *replay = userdata;
    const Drive *drive = replay->drive;
    if (!call->direction)
        return;
    if (call->bytes != replay->last.bytes || call->direction != replay->last.direction)
        replay->timing = drive_timing(drive, replay->setting, call->direction, 1, call->bytes);
    replay->last = *call;
    double bytes = (double)call->bytes * call->times;
    double usec = call->times * replay->timing.ramp_usec + bytes / replay->timing.speed;
    if (drive->reserve_bytes > 0) {
        double drawn =
            call->direction == DIRECTION_WRITE || drive->reserve_covers_reads ? bytes : 0;
        usec = fmax(usec, (drawn - replay->reserve_bytes) / drive->refill_speed);
        replay->reserve_bytes = clamp(replay->reserve_bytes + usec * drive->refill_speed - drawn, 0,
                                      drive->reserve_bytes);
    }
    replay->usec += usec;
}

/* Of a step that finds the cache as the steps before it left it. */
static double true_seconds(const Drive *drive, const TrainingJob *job, Aio setting) {
    Replay replay = {.drive = drive, .setting = setting};
    for (int step = drive->reserve_bytes > 0 ? 0 : 1; step < 2; step++) {
        replay.usec = 0;
        step_visit_calls(job, 1, setting, replay_call, &replay);
    }
    return replay.usec / SEC;
}

static Aio find_best(const Drive *drive, const TrainingJob *job, uint32_t sector_bytes) {
    CLEANUP(setting_list_clear) SettingList all = {0};
    must_succeed(knobs_combine(&aio_knobs, NULL, &all));
    AUTO_FREE LoadCache *loads = must(calloc(1, sizeof *loads));
    loads->job = job;
    loads->ranks = 1;
    /* Replaying every setting would take too long, so the sums of the files' sizes find the best.
     */
    Aio best = AIO_DEFAULTS;
    double least_usec = INFINITY;
    FOR_EACH(setting, all) {
        Aio aio = aio_from_setting(*setting);
        if (aio.block_size > MIB ||
            load_is_refused(job, load_cache_get(loads, aio), aio, sector_bytes))
            continue;
        const StepLoad *load = load_cache_get(loads, aio);
        double usec = 0;
        FOR_EACH_CONTENT(content) {
            FOR_EACH_DIRECTION(d) {
                for (const SizeClass *class = load->classes[content][d];
                     class < load->classes[content][d] + SIZE_CLASSES; class ++) {
                    if (class->transfers == 0)
                        continue;
                    Timing timing = drive_timing(drive, aio, d, 1, class->file_bytes);
                    usec += class->transfers * timing.ramp_usec + class->bytes / timing.speed;
                }
            }
        }
        if (usec < least_usec) {
            least_usec = usec;
            best = aio;
        }
    }
    return best;
}

static void judge(const Drive *drive, const Surveyed *surveyed, const TrainingJob *job,
                  Tally *tally) {
    Error error;
    SCOPED(Result) answer = {0};
    uint32_t sector_bytes = surveyed->result->device.sector_size;
    /* Such a job fails with every setting, and is told so. */
    if (survey_advise(surveyed, 1, job, 1, &answer, &error) < 0)
        return;
    Aio pick = aio_from_setting(answer.setting);
    const Step *step = &answer.details.step;
    double seconds = true_seconds(drive, job, pick);
    Aio best = find_best(drive, job, sector_bytes);
    double share = fmin(true_seconds(drive, job, best) / seconds, 1);
    double gain = true_seconds(drive, job, AIO_DEFAULTS) / seconds;
    double felt_seconds = seconds / drive_noise_factor(drive);
    tally->pairs++;
    tally->share_sum += share;
    tally->worst_share = fmin(tally->worst_share, share);
    tally->crashes += step_is_refused(job, 1, pick, sector_bytes);
    tally->steps_near += fabs(step->seconds / felt_seconds - 1) <= tally->tolerance;
    tally->gains_near += fabs(answer.gain_over_default.ratio / gain - 1) <= tally->tolerance;
    tally->at_least += step->high == 0;
    tally->bounds_held +=
        felt_seconds >= step->low && (step->high == 0 || felt_seconds <= step->high);
    if (getenv("AIOTUNE_EACH"))
        printf("%.3f of the best, %.2fx the defaults, step %.3f%s, gain %.3f: %s, %ju %s %u: (%s) "
               "for (%s)\n",
               share, gain, step->seconds / felt_seconds, step->high > 0 ? "" : "+",
               answer.gain_over_default.ratio / gain, tally->name, (uintmax_t)drive->seed,
               drive_kind_names[drive->kind], sector_bytes, AIO_TEXT(pick), AIO_TEXT(best));
}

static void report(const Tally *tally) {
    double pairs = MAX(tally->pairs, 1U);
    printf("%s: %u pairs. The pick has %.1f%% of the best, and %.1f%% at worst; %u would crash. "
           "Within "
           "%.0f%%: %.0f%% of steps and %.0f%% of gains. %u steps are \"at least\", and the bounds "
           "hold in %.0f%%\n",
           tally->name, tally->pairs, 100 * tally->share_sum / pairs, 100 * tally->worst_share,
           tally->crashes, 100 * tally->tolerance, 100 * tally->steps_near / pairs,
           100 * tally->gains_near / pairs, tally->at_least, 100 * tally->bounds_held / pairs);
}

int main(int argc, char **argv) {
    uint64_t first = 0, drives = 0;
    if (argc != 4 || parse_count(argv[1], &first) < 0 || parse_count(argv[2], &drives) < 0)
        errx(2, "usage: survey FIRST_SEED DRIVES quiet|noisy");
    Tally plain = {"No cliff", .worst_share = 1, .tolerance = 0.1};
    Tally found = {"A cliff that was found", .worst_share = 1, .tolerance = 0.15};
    Tally hidden = {"A cliff that was not", .worst_share = 1, .tolerance = 0.15};
    Cost most = {0};
    for (uint64_t seed = first; seed < first + drives; seed++) {
        Random random = {seed};
        Drive drive = drive_draw(seed);
        if (streq(argv[3], "quiet"))
            drive = drive_without_noise(drive);
        /* Most drives' caches are too large for the default budget, so every fifth gets a small
         * one. */
        if (seed % 5 == 0) {
            drive.reserve_bytes = draw_between(&random, 0.4 * GIB, 1.5 * GIB);
            drive.refill_speed = drive.link[DIRECTION_WRITE] * draw_between(&random, 0.15, 0.4);
        }
        CLEANUP(sim_done) Sim sim;
        sim_init(&sim, drive, seed);
        SCOPED(Result) result = {0};
        Error error;
        if (sim_sweep_job(&sim, &(TrainingJob){0}, &result, &error) < 0) {
            printf("%ju: %s\n", (uintmax_t)seed, error.message);
            continue;
        }
        most.duration_usec = MAX(most.duration_usec, sim_now(&sim));
        most.written_bytes = MAX(most.written_bytes, sim.runner.cost.written_bytes);
        result.device.sector_size = seed % 4 == 0 ? 4096 : 512;
        Surveyed surveyed = {&result, result.details.survey.sustained};
        Tally *tally = drive.reserve_bytes == 0         ? &plain
                       : surveyed.sustained.cliff_bytes ? &found
                                                        : &hidden;
        for (int i = 0; i < JOBS_FOR_EACH_DRIVE; i++) {
            SCOPED(TrainingJob) job = draw_job(&random);
            judge(&drive, &surveyed, &job, tally);
        }
    }
    report(&plain);
    report(&found);
    report(&hidden);
    printf("A survey took at most %s and %s\n", DURATION_TEXT(most.duration_usec),
           SIZE_TEXT(most.written_bytes));
    return 0;
}
