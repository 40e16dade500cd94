/* A trial that runs in the client takes the time that the client says it took. */
#include "measure/runner/runner.h"
#include "tests/system/simulated/clock.h"
#include "tests/system/simulated/wrap.h"

WRAPPED(runner_ask_client);

int __wrap_runner_ask_client(Runner *runner, Phase phase, TrialOrder order, TrialOutcome *ret,
                             Error *error) {
    /* The client has spent that time already. */
    virtual_clock_set_paced(false);
    int r = __real_runner_ask_client(runner, phase, order, ret, error);
    if (r == 0)
        virtual_clock_advance(ret->total_usec);
    return r;
}
