#include "tests/system/simulated/drives.h"

#include <math.h>

#include "base/text.h"
#include "tests/system/simulated/clock.h"

/* A test acts on such a job while it runs, so it must not be over in a moment. */
#define PACED_BUDGET_USEC HOUR

#define STALL_POLL_USEC (10 * MSEC)
#define NEIGHBOUR_SLOWDOWN 2

static const RunnerSetup *job_world;
static SimulatedDrive drives[MAX_PATHS];
static size_t n_drives;

static void follow_model(SimulatedDrive *drive) {
    const Model *model = &drive->model;
    drive->model = model_read(&drive->device);
    drive->sim.drive = model_drive(model);
    drive->sim.health = 1 / model->slow / (model->neighbour_mibs > 0 ? NEIGHBOUR_SLOWDOWN : 1);
    virtual_clock_set_paced(model->paced > 0 ||
                            job_world->input.job->time_usec >= PACED_BUDGET_USEC);
}

void drives_open(const RunnerSetup *world) {
    job_world = world;
    for (size_t i = 0; i < world->n_directories; i++) {
        const Counters *device = &world->input.locations[i].counters;
        if (drive_named(device))
            continue;
        SimulatedDrive *drive = &drives[n_drives++];
        *drive = (SimulatedDrive){.device = *device,
                                  .model = model_read(device),
                                  .idle_since_usec = world->start_usec,
                                  .counted_usec = world->start_usec};
        sim_init(&drive->sim, model_drive(&drive->model), n_drives);
        follow_model(drive);
    }
}

SimulatedDrive *drive_first(void) {
    return n_drives > 0 ? drives : NULL;
}

SimulatedDrive *drive_under(int directory_fd) {
    for (size_t i = 0; job_world && i < job_world->n_directories; i++)
        if (job_world->directory_fds[i] == directory_fd)
            return drive_named(&job_world->input.locations[i].counters);
    return NULL;
}

SimulatedDrive *drive_named(const Counters *device) {
    for (size_t i = 0; i < n_drives; i++)
        if (streq(drives[i].device.names, device->names))
            return &drives[i];
    return NULL;
}

static void wait_while_stalled(SimulatedDrive *drive) {
    for (follow_model(drive); drive->model.stall > 0; follow_model(drive))
        sleep_really(STALL_POLL_USEC);
}

Sample drive_transfer(SimulatedDrive *drive, TrialRequest request, uint32_t clients) {
    wait_while_stalled(drive);
    Sample sample = {0};
    if (drive->model.eio > 0) {
        TEXT_SET(sample.error, strerror(EIO));
        sample.error_code = -EIO;
        return sample;
    }

    /* The simulator keeps a time of its own, so only lengths of time pass between the two. */
    Sim *sim = &drive->sim;
    uint64_t start_usec = now_usec();
    sim_pause(sim, less_by(start_usec, drive->idle_since_usec));
    request.deadline_usec = sim_now(sim) + MIN(less_by(request.deadline_usec, start_usec), DAY);
    sim->shape.clients = clients;
    sim_trial(sim, &request, &sample, NULL);
    drive->idle_since_usec = start_usec + sample.usec;

    if (sample.bytes < request.bytes)
        sample.bytes = MIN(roundup(sample.bytes, 4 * KIB * clients), request.bytes);
    drive_count(drive);
    drive->bytes[request.direction] += (double)sample.bytes;
    return sample;
}

uint64_t drive_write_alone(SimulatedDrive *drive, uint64_t bytes) {
    wait_while_stalled(drive);
    Aio alone = {.block_size = (uint32_t)bytes, .queue_depth = 1, .threads = 1};
    Timing timing = drive_timing(&drive->sim.drive, alone, DIRECTION_WRITE, 1, bytes);
    drive->bytes[DIRECTION_WRITE] += (double)bytes;
    return (uint64_t)((timing.ramp_usec + (double)bytes / timing.speed) / drive->sim.health);
}

void drive_count(SimulatedDrive *drive) {
    follow_model(drive);
    uint64_t now = now_usec();
    double seconds = (double)(now - drive->counted_usec) / SEC;
    double written = fmin(drive->dirty_bytes, seconds * drive->model.writeback_mibs * MIB);
    drive->counted_usec = now;
    drive->dirty_bytes -= written;
    drive->bytes[DIRECTION_WRITE] += written;
    drive->bytes[DIRECTION_READ] += seconds * drive->model.neighbour_mibs * MIB;
}
