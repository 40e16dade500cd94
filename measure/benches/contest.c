#include "measure/benches/contest.h"

enum { LEAST_ROUNDS = 5 };

/* A trial with fewer bytes than this many times those in flight would not show its setting. */
enum { LEAST_WINDOWS = 3 };

unsigned contest_rounds(const Contest *contest, PointList points, const Runner *runner) {
    uint64_t window = 0;
    uint64_t writers = 0;
    FOR_EACH(point, points) {
        window = MAX(window, aio_window_bytes(point->aio));
        writers += point->direction == DIRECTION_WRITE;
    }
    if (writers == 0)
        return MOST_ROUNDS;
    uint64_t each_bytes = MIN(LEAST_WINDOWS * window, contest->shape.file_bytes);
    uint64_t round_bytes = writers * each_bytes * contest->shape.clients;
    uint64_t affordable = runner_writes_left(runner) / round_bytes;
    return (unsigned)MAX(MIN(affordable, MOST_ROUNDS), LEAST_ROUNDS);
}

static int run_trial(void *state, Point *point, const TrialRequest *request, Sample *ret,
                     Error *error) {
    const Contest *contest = state;
    TrialRequest transfer = *request;
    transfer.bytes = MIN(request->bytes, contest->shape.file_bytes * contest->shape.clients);
    int r = contest->work.run(contest->work.state, point, &transfer, ret, error);
    if (r < 0 || ret->bytes == 0)
        return r;
    ret->speed = transfer_nominal_speed(contest->shape, contest->workload, ret);
    return r;
}

PointWork contest_work(Contest *contest) {
    return (PointWork){.run = run_trial, .state = contest};
}
