/* Simulated drives: a random family with known speeds, from hard disks to 50 GB/s arrays. */
#pragma once

#include "daemon/worker/strategies/sweep.h"

typedef enum DriveKind {
    DRIVE_HDD,
    DRIVE_SATA,
    DRIVE_CLOUD,
    DRIVE_NVME,
    DRIVE_ARRAY,
    DRIVE_KINDS
} DriveKind;
extern const char *const drive_kind_names[];

/* Speeds are in bytes a microsecond, which is MB/s, and times in microseconds. */
typedef struct Drive {
    DriveKind kind;
    double link[DIRECTION_END], latency[DIRECTION_END], channel_speed[DIRECTION_END];
    double channels, command_usec;
    double split_bytes; /* The kernel splits larger requests, and merges smaller ones up to this. */
    double knee, thrash; /* Past `knee` requests, each doubling slows everything by `thrash`. */
    double seek_usec;    /* Between the streams of different threads. */
    double cores, cpu_request_usec, cpu_call_usec, cpu_speed;
    double thread_cost; /* For each doubling of the threads. */
    double sharpness;   /* Of the corner between two limits. */
    double texture;     /* Small, arbitrary likes and dislikes. */
    uint64_t seed;

    /* A store of bytes that is refilled at `refill_speed`: a write cache, or burst credits. */
    double reserve_bytes, refill_speed;
    bool reserve_covers_reads;

    double neighbour,
        neighbour_usec; /* Slows by up to 1 + `neighbour`, redrawn about this often. */
    double drift_sd, jitter_sd;
    double stall_every_usec, stall_usec;
} Drive;

Drive drive_draw(uint64_t seed);

/* Without noise, and with the reserve unspent. */
typedef struct Timing {
    double ramp_usec, speed;
} Timing;
Timing drive_timing(const Drive *drive, Aio setting, Direction direction, uint32_t clients,
                    uint64_t transfer_bytes);

/* Of whole transfers, in bytes a second: the harmonic mean of what the spec measures. */
double drive_rate(const Drive *drive, const SweepSpec *spec, Aio setting, Direction direction);
double drive_score(const Drive *drive, const SweepSpec *spec, Aio setting);
double drive_best_score(const Drive *drive, const SweepSpec *spec);

/* What the noise leaves of a rate in the long run. */
double drive_average_pace(const Drive *drive);
