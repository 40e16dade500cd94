/* What a kind of benchmark has to work with: budgets, scratch files, rounds, and its result. */
#pragma once

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/worker/engines/pool.h"
#include "daemon/worker/engines/scratch.h"
#include "daemon/worker/runner/plan.h"
#include "daemon/worker/runner/traffic.h"
#include "daemon/worker/strategies/rounds.h"
#include "daemon/worker/worker.h"

typedef struct Lab Lab;

/* Runs one trial of a point. The allowance's deadline is on now_usec(). */
typedef int (*TrialFunction)(Lab *lab, Point *point, Allowance allowance, Sample *ret,
                             Error *error);

typedef struct Kind {
    Needs (*needs)(const StudyRequest *request, const Workload *workload);
    /* Measures, and builds the tables and the advice. */
    int (*run)(Lab *lab, Error *error);
    bool buffered; /* Its I/O cannot be held against the device's counters. */
} Kind;

/* NULL if there is no such kind. */
const Kind *kind_find(const char *wanted);

struct Lab {
    const Assignment *assignment;
    const StudyRequest *request;
    Plan plan; /* transfer_bytes is the size of a scratch file. */
    Run run;
    Builder out;
    LIST(Point) points;
    Random random;
    Pool *pools[2];
    uint64_t file_bytes; /* What the last fill reached. */
    void *state;         /* The kind's own. */

    /* The rest is lab.c's. */
    Report *report;
    TrialFunction trial;
    Traffic traffic[2];
    size_t location_of_pool[2];
    uint64_t end_usec;
};

/* Earlier points may move. A failure shows in lab_rounds(). */
void lab_add(Lab *lab, Point point);

/* Opens pools[index] in a location's directory, for settings up to `largest`, and fills its files.
 */
int lab_open_pool(Lab *lab, size_t index, size_t location, Engine engine, Aio largest,
                  Error *error);

/* Opens a scratch file for I/O of the kind's own, and fills and flushes as much of it as time
 * allows. */
int lab_fill_scratch(Lab *lab, Scratch *ret, Error *error);

/* A trial on a pool. As a TrialFunction, on the first. */
int lab_pool_trial(Lab *lab, size_t index, Point *point, Allowance allowance, uint64_t most_bytes,
                   Sample *ret, Error *error);
int lab_transfer(Lab *lab, Point *point, Allowance allowance, Sample *ret, Error *error);

int lab_rounds(Lab *lab, unsigned count, TrialFunction trial, Error *error);

/* Starts the point's row. Returns false, with a note in the row, if it has no figures. */
bool lab_row(Lab *lab, const Point *point, const char *series, const char *label, uint64_t x);

static inline void lab_figure(Lab *lab, const char *name, const Point *point, Metric metric) {
    build_figure(&lab->out, name, point_figure(point, metric));
}

#define ADVISE(lab, ...) TEXT_APPEND((lab)->run.study.advice, __VA_ARGS__)
