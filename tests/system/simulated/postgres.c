/* The time and the writeback of PostgreSQL's trials. The server that runs is real, or the tests'
 * stand-in, and it times its scans itself. */
#include <math.h>

#include "consumers/postgres/worker/trial.h"
#include "tests/system/simulated/clock.h"
#include "tests/system/simulated/drives.h"
#include "tests/system/simulated/wrap.h"

WRAPPED(cluster_start);
WRAPPED(cluster_write_back);
WRAPPED(postgres_trial_run);

/* Each trial starts a server, and some a second one for cached reads. Only the first counts, so a
 * budget buys the same number of trials however long they really take. */
int __wrap_cluster_start(Cluster *cluster, Duty duty, const PgSettings *settings, size_t n_clients,
                         Error *error) {
    int r = __real_cluster_start(cluster, duty, settings, n_clients, error);
    if (duty == DUTY_CACHED)
        return r;
    SimulatedDrive *drive = drive_first();
    drive_count(drive);
    drive->dirty_bytes += drive->model.dirty_mib * MIB;
    virtual_clock_advance((uint64_t)drive->model.server_start_us);
    return r;
}

uint64_t __wrap_cluster_write_back(const Cluster *cluster) {
    SimulatedDrive *drive = drive_first();
    drive->bytes[DIRECTION_WRITE] += drive->dirty_bytes;
    drive->dirty_bytes = 0;
    return __real_cluster_write_back(cluster);
}

/* So that a real server's sweep takes the same course under any load. */
int __wrap_postgres_trial_run(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    const double speed = 100;
    PgTrial *trial = state;
    if (drive_first()->model.level_scans == 0)
        return __real_postgres_trial_run(state, request, ret, error);
    trial->least_speed = trial->least_speed > speed ? INFINITY : 0;
    int r = __real_postgres_trial_run(state, request, ret, error);
    for (Scan scan = SCAN_SEQUENTIAL; scan < SCAN_END; scan++)
        trial->speeds[scan] = trial->speeds[scan] > 0 ? speed : 0;
    ret->speed = speed;
    return r;
}
