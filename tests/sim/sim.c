#include "tests/sim/sim.h"

#include "stats/estimate.h"

#define DRIFT_USEC 10e6
/* What a real worker spends between trials, on fitting and on making data. */
#define THINKING_USEC 1500.0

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
        .spec = {.bulk = {MIB, 8, 4, false, true},
                 .defaults_run = true,
                 .measures = {false, true, true},
                 .clients = 1,
                 .transfer_bytes = 400 * MIB,
                 .time_usec = 20 * SEC,
                 .max_write_bytes = 4 * GIB,
                 .write_usec = SEC,
                 .write_cap_bytes = UINT64_MAX,
                 .seed = noise_seed},
    };
    sim->drift = drive.drift_sd * sim_normal(&sim->random);
    sim->next_stall_usec =
        drive.stall_usec > 0 ? exponential(&sim->random, drive.stall_every_usec) : INFINITY;
    if (space_standard(&sim->spec.space) < 0)
        abort();
}

void sim_done(Sim *sim) {
    space_clear(&sim->spec.space);
}

static void pass_time(Sim *sim, double usec, double drawn_speed) {
    const Drive *drive = &sim->drive;
    double keep = exp(-usec / DRIFT_USEC);
    sim->drift =
        keep * sim->drift + drive->drift_sd * sqrt(1 - keep * keep) * sim_normal(&sim->random);
    sim->reserve_bytes =
        clamp(sim->reserve_bytes + usec * (drive->refill_speed / sim->slowdown - drawn_speed), 0,
              drive->reserve_bytes);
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
        double speed = quiet_speed / sim->slowdown, refill = drive->refill_speed / sim->slowdown;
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

int sim_trial(void *userdata, Trial *trial, uint64_t deadline_usec, Error *error) {
    (void)error;
    Sim *sim = userdata;
    uint32_t clients = sim->spec.clients;
    update_noise(sim);
    pass_time(sim,
              THINKING_USEC +
                  (trial->phase == PHASE_FILL ? (double)trial->bytes / clients / 1500 : 0),
              0);
    if (trial->phase == PHASE_FILL)
        sim->file_bytes += trial->bytes / clients;

    Timing timing = drive_timing(&sim->drive, aio_from_setting(trial->setting), trial->direction,
                                 clients, trial->bytes / clients);
    double start = sim->now_usec, bytes = (double)trial->bytes;
    double window =
        fmin((double)(aio_window_bytes(aio_from_setting(trial->setting)) * clients), bytes);
    pass_time(sim, timing.ramp_usec * sim->slowdown, 0);
    move(sim, trial->direction, window, timing.speed, INFINITY);
    trial->warm_bytes = (uint64_t)window;
    trial->warm_usec = (uint64_t)(sim->now_usec - start);

    /* At the deadline, what is in flight still has to complete. */
    double moved = move(sim, trial->direction, fmax(bytes - 2 * window, 0), timing.speed,
                        (double)deadline_usec);
    if (start + (double)trial->warm_usec < (double)deadline_usec)
        moved += move(sim, trial->direction, fmin(window, bytes - window), timing.speed, INFINITY);
    trial->bytes = window + moved > bytes - 4 ? trial->bytes : (uint64_t)(window + moved);
    trial->start_usec = (uint64_t)start;
    trial->duration_usec = (uint64_t)(sim->now_usec - start) + 1;
    sim->written_bytes += trial->direction == DIRECTION_WRITE ? trial->bytes : 0;
    if (sim->tamper)
        sim->tamper(sim, trial);
    return 0;
}

static int sim_flush(void *userdata, Error *error) {
    (void)error;
    pass_time(userdata, 20e3, 0);
    return 0;
}

uint64_t sim_now(void *userdata) {
    return (uint64_t)((Sim *)userdata)->now_usec;
}

int sim_sweep(Sim *sim, Outcome *ret, Error *error) {
    Bench bench = {.run = sim_trial, .flush = sim_flush, .now = sim_now, .userdata = sim};
    return tune_sweep(&sim->spec, &bench, ret, error);
}
