/* The parts of DeepSpeed's ClientOps, and what they share with its verb: the checks of the host. */
#pragma once

#include "client/cli/consumers.h"
#include "consumers/deepspeed/client/config/config.h"

extern const Verb deepspeed_verb, record_verb;

void deepspeed_describe(Document *doc, const Result *result);
int deepspeed_forecast(const Export *export, const Subject *subject, Result *ret, Error *error);

void deepspeed_advise(Document *doc, const Result *result);
int deepspeed_examine(const Arguments *arguments, const ResultList *answers, Findings *findings,
                      Error *error);

static inline FindingKind crash_finding(const char *code) {
    return (FindingKind){
        .severity = SEVERITY_PROBLEM, .code = code, .consequence = CONSEQUENCE_CRASH};
}

/* Whether DeepSpeed would need more than fs.aio-max-nr, while other programs hold `used`. */
void limits_check_aio(Aio setting, uint32_t ranks, uint64_t used, Findings *findings);

/* Whether the swap buffers are enough for the model, and whether they can be locked here. `job` is
 * empty if the model is not known. */
void limits_check_buffers(const DsConfig *config, const TrainingJob *job, uint32_t ranks,
                          Findings *findings);
void limits_check_memory(const DsConfig *config, const TrainingJob *job, uint32_t ranks,
                         Findings *findings);

/* Whether the job's swap files fit on the drives of its nvme_paths. */
void space_check(const DsConfig *config, const TrainingJob *job, uint32_t ranks,
                 Findings *findings);

/* Which drive an nvme_path is on. DeepSpeed creates the path, so it often does not exist yet. */
typedef struct SwapPath {
    char whole[PATH_MAX];     /* Absolute, with the links in the part that exists resolved. */
    char directory[PATH_MAX]; /* The nearest directory that exists. */
    dev_t device;             /* Of that directory. */
} SwapPath;

/* -ENOTDIR if DeepSpeed cannot create it. -ENOENT if its drive cannot be told from here. */
int swap_path_resolve(const char *nvme_path, SwapPath *ret, Error *error);

/* -ENOMEDIUM if fstab puts the path on a mount that is not mounted. -ENOENT if the path would be
 * made in a place for mount points, such as /mnt, as happens with another host's drive. */
int swap_path_check_mounted(const SwapPath *path, Error *error);
