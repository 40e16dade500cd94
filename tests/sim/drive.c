#include "tests/sim/drive.h"

#include "base/numbers.h"
#include "base/random.h"
#include "consumers/transfer/worker/trials.h"

const char *const drive_kind_names[] = {
    [DRIVE_HDD] = "hard disk",
    [DRIVE_SATA] = "SATA SSD",
    [DRIVE_CLOUD] = "cloud volume",
    [DRIVE_NVME] = "NVMe",
    [DRIVE_ARRAY] = "array",
    [DRIVE_ONE_WRITER] = "slower with threads",
    [DRIVE_STRIPED] = "RAID stripes",
    [DRIVE_COLLECTING] = "garbage collection",
    [DRIVE_CREDITS] = "burst credits",
    [DRIVE_RIDGE] = "narrow ridge",
    [DRIVE_FITTED_NVME] = "fitted NVMe",
    [DRIVE_FITTED_ARRAY] = "fitted array",
    [DRIVE_MEASURED] = "measured",
};

typedef struct Range {
    double low, high;
} Range;

static double draw(Random *random, Range range) {
    return range.low * pow(range.high / range.low, random_unit(random));
}

static bool chance(Random *random, double p) {
    return random_unit(random) < p;
}

static void draw_noise(Drive *drive, Random *random) {
    drive->neighbour = chance(random, 0.5) ? 2 : 2 * random_unit(random);
    drive->neighbour_usec = draw(random, (Range){100e3, 2e6});
    drive->drift_sd = 0.04 * random_unit(random);
    drive->jitter_sd = draw(random, (Range){0.005, 0.08});
    if (chance(random, 0.5)) {
        drive->stall_every_usec = draw(random, (Range){2e6, 20e6});
        drive->stall_usec = draw(random, (Range){30e3, 300e3});
    }
}

typedef struct Family {
    Range link, latency, channels, command_usec;
} Family;

/* The extremes of 32 NVMe models in github.com/iocost-benchmark/iocost-benchmarks (database/2.2):
 * `rbps`, the median latency of reads, and the inverse of `rseqiops`. It has no count of channels.
 */
#define MEASURED_NVME                                                                      \
    {                                                                                      \
        .link = {165, 7070}, .latency = {65, 465}, .channels = {4, 128}, .command_usec = { \
            1.4,                                                                           \
            110                                                                            \
        }                                                                                  \
    }

#define CLOUD_VOLUME                                                                         \
    {                                                                                        \
        .link = {200, 4000}, .latency = {400, 3000}, .channels = {8, 256}, .command_usec = { \
            5,                                                                               \
            250                                                                              \
        }                                                                                    \
    }

static const Family families[] = {
    [DRIVE_HDD] = {.link = {100, 280},
                   .latency = {150, 600},
                   .channels = {1, 1.5},
                   .command_usec = {30, 200}},
    [DRIVE_SATA] = {.link = {300, 560},
                    .latency = {60, 300},
                    .channels = {2, 16},
                    .command_usec = {8, 40}},
    [DRIVE_CLOUD] = CLOUD_VOLUME,
    [DRIVE_NVME] = {.link = {1500, 14000},
                    .latency = {20, 150},
                    .channels = {4, 128},
                    .command_usec = {0.5, 10}},
    [DRIVE_ARRAY] = {.link = {10000, 50000},
                     .latency = {30, 200},
                     .channels = {64, 1024},
                     .command_usec = {0.2, 3}},
    [DRIVE_ONE_WRITER] = MEASURED_NVME,
    [DRIVE_STRIPED] = MEASURED_NVME,
    [DRIVE_COLLECTING] = MEASURED_NVME,
    [DRIVE_CREDITS] = CLOUD_VOLUME,
};

/* Up to 8 drives, as in github.com/axboe/fio/issues/1496. The chunks lie around mdadm's 512 KiB. */
static void make_striped(Drive *drive, Random *random) {
    drive->members = (double)(2U << random_below(random, 3));
    drive->split_bytes = (double)(64 * KIB << random_below(random, 5));
    drive->channels *= drive->members;
    drive->knee *= drive->members;
    drive->command_usec /= drive->members;
    FOR_EACH_DIRECTION(d)
        drive->link[d] *= drive->members;
}

static void add_quirk(Drive *drive, Random *random) {
    switch (drive->kind) {
    case DRIVE_ONE_WRITER:
        /* The worst is from github.com/spdk/spdk/issues/514: 2 GB/s of sequential writes with one
         * job, and 300 MB/s with four. */
        drive->writer_cost = draw(random, (Range){0.05, 2.8});
        break;
    case DRIVE_STRIPED:
        make_striped(drive, random);
        break;
    case DRIVE_COLLECTING:
        /* In the iocost database, the slowest write of a typical second takes 2.5 to 150 ms. */
        drive->collect_usec = draw(random, (Range){2.5e3, 150e3});
        drive->collect_every_bytes =
            drive->link[DIRECTION_WRITE] * draw(random, (Range){0.2e6, 1e6});
        break;
    case DRIVE_CREDITS:
        /* Amazon's gp2 volumes fall from 3,000 IOPS to 3 for each GiB: a tenth at 100 GiB, and
         * three quarters at 750. A full balance lasts half an hour or more, so this one is nearly
         * spent. */
        drive->reserve_covers_reads = true;
        drive->reserve_bytes = drive->link[DIRECTION_READ] * draw(random, (Range){1e6, 20e6});
        drive->refill_speed = drive->link[DIRECTION_WRITE] * draw(random, (Range){0.1, 0.75});
        break;
    default:
        break;
    }
}

static Drive draw_from(Random *random, DriveKind kind, const Family *family, uint64_t seed) {
    Drive drive = {.kind = kind, .seed = seed};
    drive.link[DIRECTION_READ] = draw(random, family->link);
    drive.link[DIRECTION_WRITE] =
        drive.link[DIRECTION_READ] * draw(random, (Range){drive.kind == DRIVE_HDD ? 0.8 : 0.35, 1});
    drive.channels = round(draw(random, family->channels));
    drive.command_usec = draw(random, family->command_usec);
    FOR_EACH_DIRECTION(d) {
        drive.latency[d] = draw(random, family->latency);
        drive.channel_speed[d] = drive.link[d] / drive.channels * draw(random, (Range){1.1, 4});
    }
    drive.split_bytes = (double)(128 * KIB << random_below(random, 5));
    if (chance(random, 0.35)) {
        drive.knee = drive.channels * draw(random, (Range){1, 8});
        drive.thrash = draw(random, (Range){0.02, 0.3});
    }
    drive.seek_usec = drive.kind == DRIVE_HDD ? draw(random, (Range){3000, 9000}) : 0;
    drive.cores = (double)((drive.kind == DRIVE_ARRAY ? 8U : 2U) << random_below(random, 5));
    drive.cpu_request_usec = draw(random, (Range){1.5, 8});
    drive.cpu_call_usec = draw(random, (Range){0.3, 6});
    drive.cpu_speed = draw(random, (Range){3000, 20000});
    drive.thread_cost = chance(random, 0.5) ? 0 : draw(random, (Range){0.003, 0.06});
    drive.sharpness = draw(random, (Range){3, 30});
    drive.texture = 0.015 * random_unit(random);

    if (drive.kind != DRIVE_HDD && chance(random, 0.3)) {
        drive.reserve_covers_reads = drive.kind == DRIVE_CLOUD;
        drive.reserve_bytes = drive.link[DIRECTION_WRITE] * draw(random, (Range){1e6, 60e6});
        drive.refill_speed = drive.link[DIRECTION_WRITE] * draw(random, (Range){0.12, 0.6});
    }
    draw_noise(&drive, random);
    add_quirk(&drive, random);
    return drive;
}

/* The ranges span four grids of bench/measured: unnamed-x4, unnamed-md-raid0-of-2,
 * intel-ssdpf2kx076t1s and samsung-990-pro-md-raid0-of-4. The others are kept for
 * `bench/grids --holdout`.
 *
 * Latency: 16 reads of 16 KiB take 54 us each on the first, and a lone read of 1 MiB takes 444 us
 * on the third. CPU: one thread of the first two does a million requests a second, and at 14 GB/s
 * in requests of 128 KiB it is 37% busy. On the last, one thread stops at 13.0 GB/s, and two have
 * twice that, which is within 7% of the array's best. So that limit has a sharp corner.
 *
 * The first three slow by at most 4% under a deep queue or with ten threads. The last loses 29%
 * with eight threads, which these kinds leave out. */
static Drive draw_fitted(Random *random, double member_speed, uint32_t members, uint64_t seed) {
    Drive drive = {.kind = members > 1 ? DRIVE_FITTED_ARRAY : DRIVE_FITTED_NVME, .seed = seed};
    drive.link[DIRECTION_READ] = member_speed * members;
    drive.link[DIRECTION_WRITE] = drive.link[DIRECTION_READ] * draw(random, (Range){0.9, 0.97});
    drive.members = members > 1 ? members : 0;
    drive.split_bytes = 512 * KIB; /* mdadm's default chunk. */
    drive.channels = 64 * members;
    drive.command_usec = 0.55 / members;
    double latency = draw(random, (Range){40, 200});
    double channel_speed = member_speed * draw(random, (Range){0.35, 1});
    FOR_EACH_DIRECTION(d) {
        drive.latency[d] = latency;
        drive.channel_speed[d] = channel_speed;
    }
    drive.cores = (double)(16U << random_below(random, 4));
    drive.cpu_request_usec = draw(random, (Range){0.6, 1});
    drive.cpu_call_usec = draw(random, (Range){0.2, 0.5});
    drive.cpu_speed = draw(random, (Range){13000, 55000});
    drive.cpu_is_sharp = true;
    drive.thread_cost = 0.008 * random_unit(random);
    drive.sharpness = draw(random, (Range){2.5, 6});
    drive.texture = 0.015 * random_unit(random);
    draw_noise(&drive, random);
    return drive;
}

static Random random_for(uint64_t seed) {
    return (Random){seed * 0x2545F4914F6CDD1D};
}

Drive drive_draw(uint64_t seed) {
    static const DriveKind mix[] = {DRIVE_HDD,  DRIVE_SATA, DRIVE_CLOUD, DRIVE_CLOUD, DRIVE_NVME,
                                    DRIVE_NVME, DRIVE_NVME, DRIVE_NVME,  DRIVE_ARRAY, DRIVE_ARRAY};
    Random random = random_for(seed);
    DriveKind kind = mix[random_below(&random, LENGTH(mix))];
    return draw_from(&random, kind, &families[kind], seed);
}

Drive drive_draw_quirky(uint64_t seed) {
    Random random = random_for(seed);
    DriveKind kind = (DriveKind)(DRIVE_ONE_WRITER + seed % (DRIVE_CREDITS + 1 - DRIVE_ONE_WRITER));
    return draw_from(&random, kind, &families[kind], seed);
}

Drive drive_draw_fitted(uint64_t seed) {
    enum { MOST_MEMBERS = 8, FASTEST_ARRAY = 50000 };
    Random random = random_for(seed);
    uint32_t members = seed % 2 ? 1 : 2 + (uint32_t)random_below(&random, MOST_MEMBERS - 1);
    /* From a full link of PCIe 3.0 x4 to one of 4.0 x4. */
    double member_speed = draw(&random, (Range){3300, 7350});
    return draw_fitted(&random, fmin(member_speed, (double)FASTEST_ARRAY / members), members, seed);
}

/* Its channels just fill its link, and it slows once a few more requests are outstanding. */
Drive drive_draw_ridge(uint64_t seed) {
    static const Family family = {
        .link = {400, 3000}, .latency = {200, 2000}, .channels = {4, 96}, .command_usec = {5, 60}};
    Random random = random_for(seed);
    Drive drive = draw_from(&random, DRIVE_RIDGE, &family, seed);
    drive.split_bytes = 512 * KIB;
    FOR_EACH_DIRECTION(d)
        drive.channel_speed[d] = drive.link[d] / drive.channels * 1.2;
    drive.knee = drive.channels * draw(&random, (Range){1.1, 1.6});
    drive.thrash = draw(&random, (Range){0.15, 0.5});
    drive.thread_cost = 0;
    drive.reserve_bytes = 0;
    drive.neighbour = 2;
    return drive;
}

Drive drive_draw_like(DriveKind kind, double read_speed, uint32_t members, uint64_t seed) {
    Random random = random_for(seed);
    if (kind >= DRIVE_FITTED_NVME)
        return draw_fitted(&random, read_speed / members, members, seed);
    Family family = families[kind];
    family.link = (Range){read_speed, read_speed};
    return draw_from(&random, kind, &family, seed);
}

Drive drive_from_grid(const MeasuredGrid *grid, uint64_t seed) {
    Random random = random_for(seed);
    Drive drive = {.kind = DRIVE_MEASURED, .grid = grid, .seed = seed};
    draw_noise(&drive, &random);
    return drive;
}

Drive drive_without_neighbours(Drive drive) {
    drive.neighbour = 0;
    drive.stall_usec = 0;
    return drive;
}

Drive drive_without_noise(Drive drive) {
    drive = drive_without_neighbours(drive);
    drive.drift_sd = 0;
    drive.jitter_sd = 0;
    return drive;
}

Drive drive_made_quiet(Drive drive) {
    drive = drive_without_neighbours(drive);
    drive.drift_sd = fmin(drive.drift_sd, 0.01);
    drive.jitter_sd = fmin(drive.jitter_sd, 0.01);
    return drive;
}

/* A small, arbitrary like or dislike, which is the same each time that it is asked for. */
static double like(const Drive *drive, uint64_t what) {
    Random random = {drive->seed * 1000003 + what};
    return drive->texture * (2 * random_unit(&random) - 1);
}

/* One stream goes round the members of a stripe in turn. Several collide at random. */
static double share_of_members_busy(const Drive *drive, double streams, double window) {
    if (drive->members == 0)
        return 1;
    double each = fmin(fmax(window / drive->split_bytes, 1) / drive->members, 1);
    return 1 - pow(1 - each, streams);
}

Timing drive_timing(const Drive *drive, Aio setting, Direction d, uint32_t clients,
                    uint64_t transfer_bytes) {
    Aio s = aio_in_effect(setting, transfer_bytes);
    if (drive->grid) {
        /* A measured rate includes the time that its queue took to fill. */
        s.threads *= clients;
        return (Timing){.speed = measured_speed(drive->grid, s, d)};
    }
    double streams = (double)s.threads * clients;
    double block = s.block_size;
    double window = block * s.queue_depth;
    /* A running queue refills in small batches; one that waits sends its whole depth. */
    double batch = s.overlap_events ? fmax(1, sqrt(s.queue_depth) / 2) : s.queue_depth;
    if (s.single_submit)
        batch = 1;
    double request = fmin(block * batch, drive->split_bytes);
    double requests = streams * window / request;

    double slowdown =
        1 + (drive->knee > 0 ? drive->thrash * log2(fmax(requests / drive->knee, 1)) : 0);
    double service =
        (drive->command_usec + drive->latency[d] + request / drive->channel_speed[d]) * slowdown;
    double cpu_per_byte =
        (drive->cpu_request_usec + drive->cpu_call_usec / batch) / block + 1 / drive->cpu_speed;
    double latency = service + block * cpu_per_byte;
    double queue_limit = streams * window / latency;
    double cpu_limit = fmin(streams, drive->cores) / cpu_per_byte;
    double link = 1 / (slowdown / drive->link[d] +
                       (streams > 1 ? drive->seek_usec / fmin(window, 8.0 * MIB) : 0));

    link *= share_of_members_busy(drive, streams, window);
    if (d == DIRECTION_WRITE)
        link /= 1 + drive->writer_cost * log2(streams);

    /* The link, the controller, the channels, the cores, and the latency that the queue hides. */
    double limits[] = {
        link,
        request / (drive->command_usec * slowdown),
        drive->channels * request / service * (drive->kind == DRIVE_HDD ? 4 : 1),
        drive->cpu_is_sharp ? INFINITY : cpu_limit,
        queue_limit,
    };
    double sum = 0;
    for (size_t i = 0; i < LENGTH(limits); i++)
        sum += pow(link / limits[i], drive->sharpness);
    double speed = fmin(link * pow(sum, -1 / drive->sharpness), cpu_limit);
    /* Between batches the device idles, unless other threads keep it busy. */
    if (!s.overlap_events)
        speed = 1 / (1 / speed +
                     latency / (streams * window) * (1 - speed / queue_limit) / sqrt(streams));

    speed /= 1 + drive->thread_cost * log2(s.threads);
    speed *=
        exp(like(drive, 16 * (uint64_t)log2(block) + d) + like(drive, 1000 + 16 * s.threads + d));
    return (Timing){.ramp_usec =
                        latency * fmax(1 - speed / queue_limit, 0) + 20 * log2(1 + streams),
                    .speed = speed};
}

double drive_noise_factor(const Drive *drive) {
    double factor =
        drive->neighbour > 0 ? (1 - 1 / (1 + drive->neighbour)) / log(1 + drive->neighbour) : 1;
    return drive->stall_usec > 0
               ? factor * drive->stall_every_usec / (drive->stall_every_usec + drive->stall_usec)
               : factor;
}
