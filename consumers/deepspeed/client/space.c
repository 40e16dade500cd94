/* Holds a job's swap files against the free space. */
#include <fts.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "consumers/deepspeed/client/client.h"
#include "consumers/deepspeed/step/needs.h"

/* What the job will put under one nvme_path. */
typedef struct Claim {
    SwapPath path;
    uint64_t bytes;
} Claim;

/* A new run writes over the files of the last one, so their space is its own. */
static uint64_t earlier_files_bytes(const SwapPath *path) {
    char *roots[] = {(char *)PATH("%s/zero_stage_3", path->whole), NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR, NULL);
    uint64_t bytes = 0;
    if (!walk)
        return 0;
    for (const FTSENT *entry = fts_read(walk); entry; entry = fts_read(walk))
        if (entry->fts_info == FTS_F)
            bytes += (uint64_t)entry->fts_statp->st_blocks * S_BLKSIZE;
    fts_close(walk);
    return bytes;
}

static bool find_claim(const Offload *offload, uint64_t bytes, Claim *ret) {
    ret->bytes = bytes;
    return offload->swaps && offload->nvme_path &&
           swap_path_resolve(offload->nvme_path, &ret->path, &(Error){0}) == 0 &&
           swap_path_check_mounted(&ret->path, &(Error){0}) == 0;
}

/* The claims are all on one filesystem. */
static void check_claims(const Claim *claims, size_t n, uint32_t ranks, Findings *findings) {
    struct statvfs status;
    if (n == 0 || statvfs(claims[0].path.directory, &status) < 0)
        return;
    double room = (double)status.f_bavail * (double)status.f_frsize;
    double needed = 0;
    for (size_t i = 0; i < n; i++) {
        needed += (double)claims[i].bytes * ranks;
        if (i == 0 || !streq(claims[i].path.whole, claims[0].path.whole))
            room += (double)earlier_files_bytes(&claims[i].path);
    }
    if (needed > room)
        findings_report(findings, crash_finding("no_space"), NULL,
                        "its swap files need %s of space, and %s has %s free for them",
                        SIZE_TEXT(needed), claims[0].path.directory, SIZE_TEXT(room));
}

void space_check(const DsConfig *config, const TrainingJob *job, uint32_t ranks,
                 Findings *findings) {
    if (!training_is_set(job))
        return;
    SwapSpace space = training_swap_space(job, ranks);
    Claim claims[2];
    size_t n = find_claim(&config->optimizer, space.optimizer_bytes, &claims[0]);
    n += find_claim(&config->parameters, space.parameter_bytes, &claims[n]);
    if (n == 2 && claims[0].path.device != claims[1].path.device)
        check_claims(&claims[--n], 1, ranks, findings);
    check_claims(claims, n, ranks, findings);
}
