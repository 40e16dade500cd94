#include "tests/sim/sim.h"

#include "base/numbers.h"
#include "consumers/transfer/consumer.h"
#include "daemon/worker/job.h"
#include "measure/runner/scratch_files.h"

#define DRIFT_USEC 10e6
/* What a real worker spends between trials, on fitting and on making data. */
#define THINKING_USEC 1500.0
#define DATA_BYTES_PER_USEC 1500 /* How fast a rank makes the data of its fill. */
#define FLUSH_USEC 20e3

double sim_normal(Random *random) {
    double radius = sqrt(-2 * log(random_unit(random)));
    return radius * cos(2 * M_PI * random_unit(random));
}

static double exponential(Random *random, double mean) {
    return -mean * log(random_unit(random));
}

void sim_init(Sim *sim, Drive drive, uint64_t noise_seed) {
    *sim = (Sim){
        .drive = drive,
        .random = {noise_seed * 0xD1342543DE82EF95 + drive.seed},
        .reserve_bytes = drive.reserve_bytes,
        .slowdown = 1,
        .health = 1,
        .job = {.type = JOB_TYPE_SWEEP,
                .paths.n = 1,
                .workload = workload_from_options(&(WorkloadOptions){0})},
        .host = {.cpus = 256, .granted_cpus = 256, .granted_memory_bytes = 1000 * GIB},
        .seed = noise_seed,
    };
    if (drive.grid && !drive.grid->has_writes)
        sim->job.workload.write = false;
    sim->drift = drive.drift_sd * sim_normal(&sim->random);
    sim->next_stall_usec =
        drive.stall_usec > 0 ? exponential(&sim->random, drive.stall_every_usec) : INFINITY;
    sim->shape = (TransferShape){.file_bytes = sim->job.workload.io_size, .clients = 1};
}

void sim_done(Sim *sim) {
    runner_done(&sim->runner);
    job_plan_clear(&sim->plan);
    Explanation_clear(&sim->result.explanation);
}

static void pass_time(Sim *sim, double usec, double drawn_speed) {
    const Drive *drive = &sim->drive;
    double keep = exp(-usec / DRIFT_USEC);
    sim->drift =
        keep * sim->drift + drive->drift_sd * sqrt(1 - keep * keep) * sim_normal(&sim->random);
    sim->reserve_bytes =
        clamp(sim->reserve_bytes +
                  usec * (sim->health * drive->refill_speed / sim->slowdown - drawn_speed),
              0, drive->reserve_bytes);
    sim->now_usec += usec;
}

static void update_noise(Sim *sim) {
    const Drive *drive = &sim->drive;
    if (sim->now_usec >= sim->neighbour_until_usec) {
        sim->neighbour_until_usec =
            sim->now_usec +
            (drive->neighbour > 0 ? exponential(&sim->random, drive->neighbour_usec) : INFINITY);
        sim->slowdown = pow(1 + drive->neighbour, random_unit(&sim->random));
    }
    if (sim->now_usec >= sim->next_stall_usec) {
        pass_time(sim, drive->stall_usec * (0.5 + random_unit(&sim->random)), 0);
        sim->next_stall_usec = sim->now_usec + exponential(&sim->random, drive->stall_every_usec);
    }
}

/* Moves bytes through the changing noise, and returns how many had moved by the deadline. */
static double move(Sim *sim, Direction direction, double bytes, double quiet_speed,
                   double deadline_usec) {
    const Drive *drive = &sim->drive;
    bool draws =
        drive->reserve_bytes > 0 && (direction == DIRECTION_WRITE || drive->reserve_covers_reads);
    /* Jitter is given for 20 ms, and averages out slowly. */
    double jitter = exp(drive->jitter_sd * fmin(pow(20e3 * quiet_speed / (bytes + 1), 0.25), 2) *
                        sim_normal(&sim->random));
    double left = bytes;
    while (left > 0.5 && sim->now_usec < deadline_usec) {
        update_noise(sim);
        double speed = quiet_speed / sim->slowdown;
        double refill = sim->health * drive->refill_speed / sim->slowdown;
        if (draws && sim->reserve_bytes < 1 && speed > refill) {
            speed = refill;
            sim->met_cliff = true;
        }
        double actual = speed * jitter * exp(sim->drift);
        double usec =
            fmin(left / actual,
                 fmin(fmin(sim->neighbour_until_usec, sim->next_stall_usec), deadline_usec) -
                     sim->now_usec);
        if (draws && speed > refill)
            usec = fmin(usec, sim->reserve_bytes / (speed - refill));
        usec = fmax(usec, 1e-3);
        left -= usec * actual;
        pass_time(sim, usec, draws ? speed : 0);
    }
    return bytes - fmax(left, 0);
}

static void collect_garbage(Sim *sim, double written_bytes) {
    const Drive *drive = &sim->drive;
    if (drive->collect_usec == 0)
        return;
    sim->garbage_bytes += written_bytes;
    while (sim->garbage_bytes > 0) {
        pass_time(sim, drive->collect_usec * (0.5 + random_unit(&sim->random)), 0);
        sim->garbage_bytes -= drive->collect_every_bytes * (0.5 + random_unit(&sim->random));
    }
}

int sim_trial(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    (void)error;
    Sim *sim = state;
    uint32_t clients = sim->shape.clients;
    uint64_t each_bytes = request->bytes / clients;
    update_noise(sim);
    pass_time(sim, THINKING_USEC, 0);
    if (request->phase == PHASE_FILL)
        pass_time(sim, (double)each_bytes / DATA_BYTES_PER_USEC, 0);

    Aio aio = aio_from_setting(request->setting);
    Timing timing = drive_timing(&sim->drive, aio, request->direction, clients, each_bytes);
    timing.speed *= sim->health / (1 + sim->scattering);
    timing.ramp_usec /= sim->health;
    double start_usec = sim->now_usec;
    double deadline_usec = (double)request->deadline_usec;
    double bytes = (double)request->bytes;
    double window = fmin((double)(aio_window_bytes(aio) * clients), bytes);
    pass_time(sim, timing.ramp_usec * sim->slowdown, 0);
    move(sim, request->direction, window, timing.speed, INFINITY);
    double warm_usec = sim->now_usec - start_usec;

    /* At the deadline, what is in flight still has to complete. */
    double moved = window + move(sim, request->direction, fmax(bytes - 2 * window, 0), timing.speed,
                                 deadline_usec);
    if (start_usec + warm_usec < deadline_usec)
        moved +=
            move(sim, request->direction, fmin(window, bytes - window), timing.speed, INFINITY);
    if (request->direction == DIRECTION_WRITE)
        collect_garbage(sim, moved);

    *ret = (Sample){.bytes = moved > bytes - 4 ? request->bytes : (uint64_t)moved,
                    .usec = (uint64_t)(sim->now_usec - start_usec) + 1,
                    .start_usec = (uint64_t)start_usec,
                    .warm_bytes = (uint64_t)window,
                    .warm_usec = (uint64_t)warm_usec,
                    .requests = 1};
    if (sim->tamper)
        sim->tamper(sim, request, ret);
    ret->nominal_speed = transfer_nominal_speed(sim->shape, &sim->job.workload, ret);
    if (request->phase != PHASE_RATE)
        ret->speed = transfer_predicted_speed(sim->shape, ret);
    return 0;
}

uint64_t sim_now(void *userdata) {
    return (uint64_t)((Sim *)userdata)->now_usec;
}

void sim_pause(void *userdata, uint64_t usec) {
    pass_time(userdata, (double)usec, 0);
}

uint64_t sim_trial_bytes(void *state, size_t stream, Setting setting, double wanted_bytes) {
    (void)stream;
    const Sim *sim = state;
    return transfer_trial_bytes(sim->shape, setting, wanted_bytes);
}

static double size_factor(void *state, Setting setting) {
    const Sim *sim = state;
    return transfer_size_factor(sim->shape, &sim->job.workload, setting);
}

static void defragment(void *state) {
    Sim *sim = state;
    sim->scattering = 0;
}

static int note_progress(void *userdata, const Progress *progress, const TrialList *trials,
                         Error *error) {
    (void)trials;
    (void)error;
    Sim *sim = userdata;
    if (progress->expected_remaining_usec && progress->elapsed_usec <= SIM_FORECAST_USEC)
        sim->predicted_usec = progress->elapsed_usec + progress->expected_remaining_usec;
    return 0;
}

int sim_start(Sim *sim, RunnerSetup setup, Error *error) {
    static const Location location = {.free_bytes = 1000 * GIB, .total_bytes = 1000 * GIB};
    int r = job_plan(&sim->job, &location, &sim->host, (PlanLimits){0}, &sim->plan, error);
    if (r < 0)
        return r;
    setup.input = (PlanInput){.job = &sim->job, .locations = &location, .host = &sim->host};
    setup.plan = &sim->plan;
    setup.seed = sim->seed;
    setup.pause = sim_pause;
    setup.report = note_progress;
    setup.userdata = sim;
    runner_init(&sim->runner, &setup);
    return 0;
}

int sim_run(Sim *sim, Error *error) {
    int r = sim_start(sim, (RunnerSetup){.now = sim_now}, error);
    if (r < 0)
        return r;
    OpenWorkload workload = {.work = {.run = sim_trial, .state = sim},
                             .trial_bytes = sim_trial_bytes,
                             .size_factor = size_factor,
                             .defragment = defragment};
    sim->shape.clients = sim->job.workload.ranks;
    sim->runner.write_unit_bytes = sim->shape.clients * MIB;
    Fill fill = {.setting = sim->plan.bulk,
                 .file_bytes = sim->plan.summary.transfer_bytes,
                 .files = sim->shape.clients,
                 .time_share = transfer_fill_time_share(&sim->job)};
    Filled filled;
    r = runner_fill(&sim->runner, workload.work, &fill, &filled, error);
    if (r < 0)
        return r;
    pass_time(sim, FLUSH_USEC, 0);
    sim->shape.file_bytes = filled.file_bytes;
    transfer_describe(sim->shape, &sim->job.workload, filled.speed, &workload);
    if (sim->without_hints) {
        workload.shortlisted = NULL;
        workload.guesses_surround_defaults = false;
        memset(workload.guesses, 0, sizeof workload.guesses);
    }
    if (sim->job.type == JOB_TYPE_CHECK)
        return strategy_check(&sim->runner, &workload, &sim->result, error);
    return strategy_search(&sim->runner, &workload, sim->standing, &sim->result, error);
}

double sim_true_rate(const Sim *sim, Setting setting, Direction direction) {
    const Drive *drive = &sim->drive;
    const Workload *workload = &sim->job.workload;
    Timing timing = drive_timing(drive, aio_from_setting(setting), direction, workload->ranks,
                                 workload->io_size);
    if (workload->mode == MODE_SUSTAINED && drive->reserve_bytes > 0 &&
        (direction == DIRECTION_WRITE || drive->reserve_covers_reads))
        timing.speed = fmin(timing.speed, drive->refill_speed);
    double bytes = (double)(workload->io_size * workload->ranks);
    double usec = timing.ramp_usec + bytes / timing.speed;
    if (direction == DIRECTION_WRITE && drive->collect_usec > 0)
        usec += bytes / drive->collect_every_bytes * drive->collect_usec;
    return bytes / usec * SEC;
}

double sim_true_score(const Sim *sim, Setting setting) {
    const Workload *workload = &sim->job.workload;
    double seconds = 0;
    if (workload->read)
        seconds += 1 / sim_true_rate(sim, setting, DIRECTION_READ);
    if (workload->write)
        seconds += 1 / sim_true_rate(sim, setting, DIRECTION_WRITE);
    return (workload->read + workload->write) / seconds;
}

Optimum sim_optimum(const Sim *sim) {
    CLEANUP(setting_list_clear) SettingList all = {0};
    if (knobs_combine(&aio_knobs, NULL, &all) < 0)
        abort();
    /* A grid's best cell need not be among the settings. */
    Optimum optimum = {.score = sim->drive.grid ? measured_best(sim->drive.grid) * SEC : 0};
    FOR_EACH(setting, all) {
        Aio aio = aio_from_setting(*setting);
        double score = sim_true_score(sim, *setting);
        optimum.score = fmax(optimum.score, score);
        if (aio.threads == 1 && aio.block_size <= MIB)
            optimum.plain_score = fmax(optimum.plain_score, score);
        if (transfer_is_shortlisted(*setting))
            optimum.shortlist_score = fmax(optimum.shortlist_score, score);
        optimum.write_rate =
            fmax(optimum.write_rate, sim_true_rate(sim, *setting, DIRECTION_WRITE));
    }
    return optimum;
}
