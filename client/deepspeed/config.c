#include "client/deepspeed/config.h"

#include <stdio.h>

#include "base/text.h"

const char *const aio_key_names[] = {
    "block_size",    "queue_depth",    "thread_count", "intra_op_parallelism",
    "single_submit", "overlap_events", "use_gds"};

const char *aio_value_format(Aio setting, AioKey key, char *buffer) {
    if (key >= AIO_SINGLE_SUBMIT)
        return bool_text(key == AIO_SINGLE_SUBMIT ? setting.single_submit : setting.overlap_events);
    snprintf(buffer, 16, "%u",
             key == AIO_BLOCK_SIZE    ? setting.block_size
             : key == AIO_QUEUE_DEPTH ? setting.queue_depth
                                      : setting.threads);
    return buffer;
}

const Member *config_next_misplaced(const Hjson *config, const Member *after) {
    const Member *zero = hjson_find(config, config->members.items, "zero_optimization");
    FOR_EACH(member, config->members)
        if (zero && member > zero && member->at < zero->end &&
            (!after || member->at >= after->end) && streq(member->key, "aio"))
            return member;
    return NULL;
}

int config_nvme_paths(const Hjson *config, StringList *ret) {
    static const char *const offloads[] = {"offload_param", "offload_optimizer"};
    const Member *zero = hjson_find(config, config->members.items, "zero_optimization");
    for (int any_device = 0; any_device < 2 && ret->n == 0; any_device++) {
        for (size_t i = 0; i < LENGTH(offloads); i++) {
            char device[PATH_MAX], path[PATH_MAX];
            const Member *offload = hjson_find(config, zero, offloads[i]);
            bool to_nvme = hjson_string(config, hjson_find(config, offload, "device"), device) &&
                           streq(device, "nvme");
            if ((to_nvme || any_device) &&
                hjson_string(config, hjson_find(config, offload, "nvme_path"), path) &&
                !string_list_has(ret, path) && string_list_add(ret, path) < 0)
                return -ENOMEM;
        }
    }
    return 0;
}
