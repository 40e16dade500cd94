/* The arithmetic of the transfer's trials. It does no I/O, so the simulator shares it. */
#pragma once

#include "measure/runner/workload.h"

/* A client is one rank in one directory. */
typedef struct TransferShape {
    uint64_t file_bytes; /* A whole transfer of one client. */
    uint32_t clients;
} TransferShape;

/* The share of the job's time that the fill may take. */
double transfer_fill_time_share(const JobSpec *job);

/* Sets the streams, and the hints that need no state. */
void transfer_describe(TransferShape shape, const Workload *workload, double fill_speed,
                       OpenWorkload *ret);

/* About `wanted_bytes`, but enough to get past the filling of the queue, and never more than a
 * whole transfer. */
uint64_t transfer_trial_bytes(TransferShape shape, Setting setting, double wanted_bytes);

/* The speed of a whole transfer, as a short trial predicts it. */
double transfer_predicted_speed(TransferShape shape, const Sample *sample);

/* What a setting comes to on a file of this size: no block beyond a thread's slice, and no depth
 * beyond its requests. */
Aio aio_in_effect(Aio aio, uint64_t file_bytes);

/* Of settings that are the same in effect, keeps the first. */
void transfer_drop_twins(SettingList *settings, uint64_t file_bytes);

/* As Sample.nominal_speed. */
double transfer_nominal_speed(TransferShape shape, const Workload *workload, const Sample *sample);

/* As OpenWorkload.size_factor. */
double transfer_size_factor(TransferShape shape, const Workload *workload, Setting setting);

/* The file that a check needs for its setting's speed to show. 0 for any other job. */
uint64_t transfer_least_file_bytes(const JobSpec *job);
