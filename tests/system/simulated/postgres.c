/* The time and the writeback of PostgreSQL's trials. The server that runs is real, or the tests'
 * stand-in, and it times its scans itself. */
#include "consumers/postgres/worker/server.h"
#include "tests/system/simulated/clock.h"
#include "tests/system/simulated/drives.h"
#include "tests/system/simulated/wrap.h"

WRAPPED(cluster_start);
WRAPPED(cluster_write_back);

/* Each trial starts a server. So a budget buys the same number of trials, however long the server
 * really takes. */
int __wrap_cluster_start(Cluster *cluster, Duty duty, Setting setting, size_t n_clients,
                         Error *error) {
    int r = __real_cluster_start(cluster, duty, setting, n_clients, error);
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
