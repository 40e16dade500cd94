#include "tests/system/simulated/model.h"

#include <stdio.h>

#include "base/files.h"

#define BYTES_PER_USEC(mibs) ((mibs) * (double)MIB / SEC)

static const Model defaults = {
    .channels = 16,
    .channel_mibs = 1000,
    .command_us = 5,
    .read_us = 100,
    .write_us = 100,
    .read_mibs = 400,
    .write_mibs = 400,
    .flush_us = 3000,
    .jitter = 0.01,
    .seed = 1,
    .slow = 1,
    .most_in_flight = MAX_QUEUE_DEPTH,
    .server_start_us = 500000,
};

/* clang-format off */
#define KEY(name) {#name, offsetof(Model, name)}
static const struct { const char *name; size_t offset; } keys[] = {
    KEY(channels), KEY(channel_mibs), KEY(command_us), KEY(read_us), KEY(write_us),
    KEY(read_mibs), KEY(write_mibs), KEY(knee), KEY(thrash), KEY(cache_mib), KEY(drain_mibs),
    KEY(flush_us), KEY(noise), KEY(jitter), KEY(seed), KEY(slow),
    KEY(eio), KEY(stall), KEY(paced), KEY(real_io),
    KEY(neighbour_mibs), KEY(dirty_mib), KEY(writeback_mibs),
    KEY(most_in_flight), KEY(flattered_block_size), KEY(server_start_us), KEY(level_scans),
};
/* clang-format on */

static void take_word(const char *word, Model *model) {
    for (size_t i = 0; i < LENGTH(keys); i++) {
        size_t length = strlen(keys[i].name);
        if (starts_with(word, keys[i].name) && word[length] == '=') {
            *(double *)((char *)model + keys[i].offset) = strtod(word + length + 1, NULL);
            return;
        }
    }
    fprintf(stderr, "the simulated drive cannot use \"%s\"\n", word);
    abort();
}

Model model_read(const Counters *device) {
    Model model = defaults;
    const char *folder = getenv("AIOTUNE_DRIVES");
    if (!folder)
        return model;
    char text[1024];
    if (file_read_text(PATH("%s/%s", folder, device->names), text, sizeof text) < 0 &&
        file_read_text(PATH("%s/default", folder), text, sizeof text) < 0)
        return model;
    char *rest = NULL;
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        take_word(word, &model);
    return model;
}

Drive model_drive(const Model *model) {
    double channel_speed = BYTES_PER_USEC(model->channel_mibs);
    return (Drive){
        .kind = DRIVE_NVME,
        .link = {[DIRECTION_READ] = BYTES_PER_USEC(model->read_mibs),
                 [DIRECTION_WRITE] = BYTES_PER_USEC(model->write_mibs)},
        .latency = {[DIRECTION_READ] = model->read_us, [DIRECTION_WRITE] = model->write_us},
        .channel_speed = {[DIRECTION_READ] = channel_speed, [DIRECTION_WRITE] = channel_speed},
        .channels = model->channels,
        .command_usec = model->command_us,
        .split_bytes = 512 * KIB,
        .knee = model->knee,
        .thrash = model->thrash,
        /* The host is never the limit. */
        .cores = 64,
        .cpu_request_usec = 1,
        .cpu_speed = 100000,
        .sharpness = 30,
        .seed = (uint64_t)model->seed,
        .reserve_bytes = model->cache_mib * MIB,
        .refill_speed = BYTES_PER_USEC(model->drain_mibs),
        .neighbour = model->noise,
        .neighbour_usec = 400 * MSEC,
        .jitter_sd = model->jitter,
    };
}
