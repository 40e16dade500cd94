#include "tests/sim/drive.h"

#include "base/random.h"
#include "stats/estimate.h"

const char *const drive_kind_names[] = {"hard disk", "SATA SSD", "cloud volume", "NVMe", "array"};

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

Drive drive_draw(uint64_t seed) {
    static const struct {
        Range link, latency, channels, command_usec;
    } kinds[] = {
        [DRIVE_HDD] = {{100, 280}, {150, 600}, {1, 1.5}, {30, 200}},
        [DRIVE_SATA] = {{300, 560}, {60, 300}, {2, 16}, {8, 40}},
        [DRIVE_CLOUD] = {{200, 4000}, {400, 3000}, {8, 256}, {5, 250}},
        [DRIVE_NVME] = {{1500, 14000}, {20, 150}, {4, 128}, {0.5, 10}},
        [DRIVE_ARRAY] = {{10000, 50000}, {30, 200}, {64, 1024}, {0.2, 3}},
    };
    static const DriveKind mix[] = {DRIVE_HDD,  DRIVE_SATA, DRIVE_CLOUD, DRIVE_CLOUD, DRIVE_NVME,
                                    DRIVE_NVME, DRIVE_NVME, DRIVE_NVME,  DRIVE_ARRAY, DRIVE_ARRAY};
    Random source = {seed * 0x2545F4914F6CDD1D}, *random = &source;
    Drive drive = {.kind = mix[random_below(random, LENGTH(mix))], .seed = seed};

    drive.link[DIRECTION_READ] = draw(random, kinds[drive.kind].link);
    drive.link[DIRECTION_WRITE] =
        drive.link[DIRECTION_READ] * draw(random, (Range){drive.kind == DRIVE_HDD ? 0.8 : 0.35, 1});
    drive.channels = round(draw(random, kinds[drive.kind].channels));
    drive.command_usec = draw(random, kinds[drive.kind].command_usec);
    FOR_EACH_DIRECTION(d) {
        drive.latency[d] = draw(random, kinds[drive.kind].latency);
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
    return drive;
}

static double like(const Drive *drive, uint64_t what) {
    Random random = {drive->seed * 1000003 + what};
    return drive->texture * (2 * random_unit(&random) - 1);
}

Timing drive_timing(const Drive *drive, Aio setting, Direction d, uint32_t clients,
                    uint64_t transfer_bytes) {
    Aio s = aio_in_effect(setting, transfer_bytes);
    double streams = (double)s.threads * clients, block = s.block_size,
           window = block * s.queue_depth;
    /* A running queue refills in small batches; one that waits sends its whole depth. */
    double batch = s.single_submit    ? 1
                   : s.overlap_events ? fmax(1, sqrt(s.queue_depth) / 2)
                                      : s.queue_depth;
    double request = fmin(block * batch, drive->split_bytes), requests = streams * window / request;

    double slowdown =
        1 + (drive->knee > 0 ? drive->thrash * log2(fmax(requests / drive->knee, 1)) : 0);
    double service =
        (drive->command_usec + drive->latency[d] + request / drive->channel_speed[d]) * slowdown;
    double cpu_per_byte =
        (drive->cpu_request_usec + drive->cpu_call_usec / batch) / block + 1 / drive->cpu_speed;
    double latency = service + block * cpu_per_byte;
    double link = 1 / (slowdown / drive->link[d] +
                       (streams > 1 ? drive->seek_usec / fmin(window, 8.0 * MIB) : 0));

    double limits[] = {
        link,
        request / (drive->command_usec * slowdown),
        drive->channels * request / service * (drive->kind == DRIVE_HDD ? 4 : 1),
        fmin(streams, drive->cores) / cpu_per_byte,
        streams * window / latency,
    };
    double sum = 0;
    for (size_t i = 0; i < LENGTH(limits); i++)
        sum += pow(link / limits[i], drive->sharpness);
    double speed = link * pow(sum, -1 / drive->sharpness);
    /* Between batches the device idles, unless other threads keep it busy. */
    if (!s.overlap_events)
        speed = 1 / (1 / speed +
                     latency / (streams * window) * (1 - speed / limits[4]) / sqrt(streams));

    speed /= 1 + drive->thread_cost * log2(s.threads);
    speed *=
        exp(like(drive, 16 * (uint64_t)log2(block) + d) + like(drive, 1000 + 16 * s.threads + d));
    return (Timing){latency * fmax(1 - speed / limits[4], 0) + 20 * log2(1 + streams), speed};
}

double drive_rate(const Drive *drive, const SweepSpec *spec, Aio setting, Direction direction) {
    Timing timing = drive_timing(drive, setting, direction, spec->clients, spec->transfer_bytes);
    double bytes = (double)(spec->transfer_bytes * spec->clients);
    if (spec->approach == APPROACH_SUSTAINED && drive->reserve_bytes > 0 &&
        (direction == DIRECTION_WRITE || drive->reserve_covers_reads))
        timing.speed = fmin(timing.speed, drive->refill_speed);
    return bytes / (timing.ramp_usec + bytes / timing.speed) * SEC;
}

double drive_score(const Drive *drive, const SweepSpec *spec, Aio setting) {
    double n = 0, time = 0;
    FOR_EACH_DIRECTION(d) {
        n += spec->measures[d];
        time += spec->measures[d] ? 1 / drive_rate(drive, spec, setting, d) : 0;
    }
    return n / time;
}

double drive_best_score(const Drive *drive, const SweepSpec *spec) {
    double best = 0;
    FOR_EACH(setting, spec->space)
        best = fmax(best, drive_score(drive, spec, *setting));
    return best;
}

double drive_average_pace(const Drive *drive) {
    double pace =
        drive->neighbour > 0 ? (1 - 1 / (1 + drive->neighbour)) / log(1 + drive->neighbour) : 1;
    return drive->stall_usec > 0
               ? pace * drive->stall_every_usec / (drive->stall_every_usec + drive->stall_usec)
               : pace;
}
