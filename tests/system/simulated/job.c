/* Where a worker enters the simulation. */
#include "daemon/worker/job.h"

#include "tests/system/simulated/clock.h"
#include "tests/system/simulated/drives.h"
#include "tests/system/simulated/wrap.h"

WRAPPED(job_run);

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
