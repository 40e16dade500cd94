/* Simulated drives: a random family with known speeds, from hard disks to 50 GB/s arrays. */
#pragma once

#include "model/result.h"
#include "proto/aio.h"
#include "tests/sim/grid.h"

typedef enum DriveKind {
    DRIVE_HDD,
    DRIVE_SATA,
    DRIVE_CLOUD,
    DRIVE_NVME,
    DRIVE_ARRAY,

    /* Kinds with a quirk, which the search was not developed on. */
    DRIVE_ONE_WRITER,
    DRIVE_STRIPED,
    DRIVE_COLLECTING,
    DRIVE_CREDITS,

    DRIVE_RIDGE, /* Only a narrow range of depths is good. */

    /* Kinds whose ranges come from the grids in bench/measured. */
    DRIVE_FITTED_NVME,
    DRIVE_FITTED_ARRAY,

    DRIVE_MEASURED, /* Its speeds are those of one grid. */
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
    double writer_cost; /* The same, for the link's writes alone. */
    double members;     /* Of a stripe, whose chunk is `split_bytes`. 0: it is no stripe. */
    double sharpness;   /* Of the corner between two limits. */
    bool cpu_is_sharp;  /* The cores' limit has no such corner. */
    double texture;     /* Small, arbitrary likes and dislikes. */
    uint64_t seed;
    const MeasuredGrid *grid; /* Takes the place of all the speeds above. */

    /* A store of bytes that is refilled at `refill_speed`: a write cache, or burst credits. */
    double reserve_bytes, refill_speed;
    bool reserve_covers_reads;

    /* Garbage collection stalls the drive for about this long, after about this many bytes. */
    double collect_usec, collect_every_bytes;

    /* Another tenant slows it by up to 1 + `neighbour`, redrawn about every `neighbour_usec`. */
    double neighbour, neighbour_usec;
    double drift_sd, jitter_sd;
    double stall_every_usec, stall_usec;
} Drive;

Drive drive_draw(uint64_t seed);
Drive drive_draw_quirky(uint64_t seed);
Drive drive_draw_fitted(uint64_t seed);
Drive drive_draw_ridge(uint64_t seed);

/* One of a kind, whose link reads at this speed. Only the fitted kinds heed `members`. */
Drive drive_draw_like(DriveKind kind, double read_speed, uint32_t members, uint64_t seed);

/* Only the noise is drawn. The grid must outlive the drive. */
Drive drive_from_grid(const MeasuredGrid *grid, uint64_t seed);

/* Keeps the drift and the jitter, which a drive has even when nothing else uses it. */
Drive drive_without_neighbours(Drive drive);
Drive drive_without_noise(Drive drive);

/* With no neighbour, and with trials that repeat within about 1%. */
Drive drive_made_quiet(Drive drive);

/* Without noise, and with the reserve unspent. */
typedef struct Timing {
    double ramp_usec, speed;
} Timing;
Timing drive_timing(const Drive *drive, Aio setting, Direction direction, uint32_t clients,
                    uint64_t transfer_bytes);

/* What the noise leaves of a rate in the long run. */
double drive_noise_factor(const Drive *drive);
