/* A consumer is a program that settings are tuned for. All that is particular to one lies in its
 * folder under consumers/, and the rest of the source reaches it through three tables of functions:
 * this one in both programs, WorkloadOps in a worker, and ClientOps in tunectl. On the wire and in
 * messages, its name is a "profile". */
#pragma once

#include "model/options.h"

typedef struct Present Present;

/* All but the name, the program and the knobs are optional. */
typedef struct Consumer {
    const char *name;    /* As in `tunectl sweep --for NAME`. */
    const char *program; /* What takes the settings, as in "NAME's defaults". */
    const KnobSet *knobs;
    const KnobSet *const *older_knobs; /* Those of its older versions, up to a NULL. */
    /* Negative if `a` is simpler than `b`. Without it, the defaults come first, then the lowest
     * values of the knobs that have a cost, and then the fewest knobs changed. */
    int (*compare)(Setting a, Setting b);

    /* For a consumer whose users declare the knobs: those of this job. `knobs` is then empty. */
    const KnobSet *(*knobs_of)(const Inputs *inputs);
    /* The client that asked for the job runs its trials, and the worker only orders them. Nobody
     * else saw the figures, so the result belongs to that user and says nothing of the drive. */
    bool runs_in_client;

    bool has_ranks;        /* Its workload runs as many clients at once as Workload.ranks says. */
    const char *rank_noun; /* Its word for a rank, if a rank is no process of the node's job. */
    /* Its word for a result with no job, if such a result advises for any of its jobs. */
    const char *jobless_name;
    const char *job_noun;    /* Its word for what its options describe. */
    const char *job_options; /* The options that name such a job, for a message. */

    /* Each is an option of the verbs and a key of [mount], and stands for --for NAME too. */
    const Option *options;
    /* Without it, the options travel as they were typed, in Inputs.options. It reads no file. */
    int (*read_options)(const Arguments *arguments, WorkloadOptions *workload, Inputs *inputs,
                        Error *error);
    /* The options name files, which ClientOps.read_files makes the inputs from. */
    bool reads_files;
    /* Returns whether the inputs hold a job of its own kind, and then names that. */
    bool (*identify)(const Inputs *inputs, WorkloadJob *ret);
    /* -EINVAL unless the inputs suit the workload, which may be another consumer's. */
    int (*check_inputs)(const Workload *workload, const Inputs *inputs, Error *error);

    /* The budgets of a check, if opening its workload takes more than the usual ones. */
    uint64_t check_usec, check_write_bytes;

    /* The name of a field of its own that no sweep could have given, or NULL. It is asked of other
     * consumers' results too. */
    const char *(*find_fault)(const Result *result);
    /* For a consumer whose workload runs an installed program: the one that gave this result. */
    const Program *(*program_of)(const Result *result);
    /* The most of fs.aio-max-nr that it takes with this result. */
    uint64_t (*aio_events)(const Result *result);
    /* Adds its own reasons why the result is stale. */
    int (*note_changes)(Result *result, const Present *present);
    /* Its knobs may be among the queue settings, so note_changes() judges those too. */
    bool judges_queue;
    /* Corrects its figures by what a sustained sweep of the same device found. */
    void (*use_sustained)(Result *result, const Sustained *sustained);
    /* Whether a sweep with these inputs may find a better setting for the same job. */
    bool (*is_outdated)(const Result *result, const Inputs *inputs);
} Consumer;

/* The rows of consumers/consumers.def, up to a NULL. The first is that of a workload that names
 * none. */
extern const Consumer *const consumers[];
#define FOR_EACH_CONSUMER(consumer) \
    for (const Consumer *const *row_ = consumers, *consumer = *row_; consumer; consumer = *++row_)

/* NULL if there is none of this name. The empty name stands for the first. */
const Consumer *consumer_find(const char *name);
/* Never NULL: an unknown consumer has no knobs and no functions. */
const Consumer *consumer_of(const Workload *workload);
/* Its row, which is the same in all three tables. */
size_t consumer_index(const Consumer *consumer);
/* "first, second, third". */
const char *consumer_list_names(char buffer[PATH_MAX]);
/* -EINVAL, with a list of the consumers, if there is none of this name. */
int consumer_check(const char *name, Error *error);

static inline const char *consumer_job_noun(const Consumer *consumer) {
    return consumer->job_noun ?: "job";
}

/* The knob set of this name, of any consumer. NULL if there is none. */
const KnobSet *consumer_find_knobs(const char *name);
bool consumer_has_knobs(const Consumer *consumer, const KnobSet *knobs);
/* The program that takes these knobs. */
const char *knobs_program(const KnobSet *knobs);

/* Sorts the settings from the simplest, and drops those that are there twice. */
void consumer_sort(const Consumer *consumer, SettingList *settings);

/* Appends each consumer's table of options to an array that ends in a NULL. */
void consumer_add_option_tables(const Option *tables[MAX_OPTION_TABLES]);
/* The consumer's option that this key of [mount] stands for, or NULL. '_' and '-' count as the
 * same. */
const Option *consumer_find_option(const char *name, size_t length);
/* Sets the workload's consumer if an option of one was given, and reads its options. */
int consumer_read_options(const Arguments *arguments, WorkloadOptions *workload, Inputs *inputs,
                          Error *error);
/* As a digest in WorkloadOptions: the options were given, with their default values. */
#define DEFAULT_JOB "default"
/* Narrows the workload to the job that the inputs hold, if there is one. */
void consumer_identify(const Inputs *inputs, WorkloadOptions *workload);
