/* Where a worker enters the simulation. */
#include "daemon/worker/job.h"

#include "consumers/postgres/worker/server.h"
#include "tests/system/simulated/clock.h"
#include "tests/system/simulated/drives.h"
#include "tests/system/simulated/wrap.h"

WRAPPED(job_run);
WRAPPED(cluster_start);

/* The runner pauses to watch the counters, and real ones move only in real time. */
static void pause_runner(void *userdata, uint64_t usec) {
    (void)userdata;
    if (drive_first()->model.real_io > 0)
        usleep((useconds_t)usec);
    else
        virtual_clock_advance(usec);
}

int __wrap_job_run(const WorkerRequest *request, RunnerSetup world, Report *report, Error *error) {
    static RunnerSetup simulated;
    virtual_clock_start();
    simulated = world;
    simulated.input.job = &request->job;
    simulated.start_usec = now_usec();
    simulated.pause = pause_runner;
    drives_open(&simulated);
    simulated.seed = (uint64_t)drive_first()->model.seed;
    return __real_job_run(request, simulated, report, error);
}

/* Each of PostgreSQL's trials starts a server. So a budget buys the same number of them however
 * long the server really takes. */
int __wrap_cluster_start(Cluster *cluster, Duty duty, Setting setting, size_t n_clients,
                         Error *error) {
    int r = __real_cluster_start(cluster, duty, setting, n_clients, error);
    virtual_clock_advance((uint64_t)drive_first()->model.server_start_us);
    return r;
}
