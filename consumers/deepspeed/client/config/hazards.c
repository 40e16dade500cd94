#include "consumers/deepspeed/client/config/hazards.h"

#include "base/text.h"
#include "base/units.h"
#include "consumers/deepspeed/client/config/memory.h"
#include "consumers/deepspeed/step/load.h"

bool launch_is_misaligned(Launch launch, uint32_t sector_bytes) {
    if (sector_bytes == 0)
        return false;
    if (launch.setting.block_size % sector_bytes)
        return true;
    if (training_is_set(launch.job))
        return step_is_refused(launch.job, launch.ranks, launch.setting, sector_bytes);
    return sector_bytes > DEEPSPEED_ALIGNMENT && launch.setting.threads > 1;
}

static void report_misaligned(Launch launch, const Device *device, const char *fix,
                              Findings *findings) {
    FindingKind kind = {
        .severity = SEVERITY_PROBLEM, .code = "alignment", .consequence = CONSEQUENCE_CRASH};
    Launch one_thread = launch;
    one_thread.setting.threads = 1;
    const char *cause = "DeepSpeed pads a tensor only to 1 KiB for each thread, so the drive "
                        "refuses some swaps with EINVAL; use 1 thread";
    if (launch.setting.block_size % device->sector_size) {
        cause = "block_size is no multiple of that";
    } else if (launch_is_misaligned(one_thread, device->sector_size)) {
        cause = "the drive refuses some of this model's swaps with EINVAL, even with 1 thread; use "
                "other ranks, or a drive with 512-byte sectors";
        fix = NULL;
    }
    findings_report(findings, kind, fix, "%s has sectors of %s, and %s", device->name,
                    SIZE_TEXT(device->sector_size), cause);
}

void hazards_check_sectors(Launch launch, const Device *device, const char *fix,
                           Findings *findings) {
    /* On any drive, the check of the aio section has reported these. */
    if (!launch.setting.threads || launch.setting.block_size % MIN_BLOCK_SIZE)
        return;
    if (launch_is_misaligned(launch, device->sector_size))
        report_misaligned(launch, device, fix, findings);
    else if (device->sector_size > DEEPSPEED_ALIGNMENT && !training_is_set(launch.job))
        findings_add(findings, SEVERITY_NOTE, "alignment", NULL,
                     "%s has sectors of %s, and DeepSpeed pads a tensor only to 1 KiB. Most models "
                     "run with 1 thread, but some fail with EINVAL; --model tells which",
                     device->name, SIZE_TEXT(device->sector_size));
}

static void check_buffers_suffice(Launch launch, Findings *findings) {
    const TrainingJob *job = launch.job;
    FindingKind kind = {
        .severity = SEVERITY_PROBLEM, .code = "few_buffers", .consequence = CONSEQUENCE_CRASH};
    uint32_t needed = training_buffers_needed(job, launch.ranks);
    if (job->optimizer.state_files && job->optimizer.buffer_count < needed &&
        !findings_have(findings, kind.code))
        findings_report(findings, kind, NULL,
                        "offload_optimizer has a buffer_count of %u, and this job needs %u",
                        job->optimizer.buffer_count, needed);

    kind.code = "small_buffers";
    uint64_t largest = training_partitions(job, launch.ranks).largest_tensor;
    if (job->parameters.element_bytes && job->parameters.buffer_size < largest)
        findings_report(findings, kind, NULL,
                        "offload_param has a buffer_size of %ju, and a rank's share of the largest "
                        "tensor has %ju elements",
                        (uintmax_t)job->parameters.buffer_size, (uintmax_t)largest);
}

void hazards_check_buffers(Launch launch, const DsConfig *config, Findings *findings) {
    LockedMemory locked = locked_memory_of_config(config, launch.ranks);
    if (training_is_set(launch.job)) {
        check_buffers_suffice(launch, findings);
        if (!ds_config_uses_gds(config))
            locked = locked_memory_exactly(training_locked_bytes(launch.job, launch.ranks));
    }
    locked_memory_check(&locked, launch.ranks, findings);
}
