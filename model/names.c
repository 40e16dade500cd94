#include "model/names.h"

#include "base/units.h"

const char *workload_format(const Workload *workload, char *buffer) {
    if (workload->consumer[0])
        text_copy(buffer, WORKLOAD_TEXT_SIZE, workload->consumer);
    else
        snprintf(buffer, WORKLOAD_TEXT_SIZE, "%s, %s transfers", engine_names[workload->engine],
                 SIZE_TEXT(workload->io_size));
    if (workload_is_for_any_job(workload))
        text_append(buffer, WORKLOAD_TEXT_SIZE, ", %s", consumer_of(workload)->jobless_name);
    if (workload->job.label[0])
        text_append(buffer, WORKLOAD_TEXT_SIZE, ", %s", PRINTABLE(workload->job.label));
    uint32_t owner = 0;
    if (job_find_owner(&workload->job, &owner) && owner != 0)
        text_append(buffer, WORKLOAD_TEXT_SIZE, ", uid %u", owner);
    if (workload->ranks > 1)
        text_append(buffer, WORKLOAD_TEXT_SIZE, ", %u %ss", workload->ranks,
                    consumer_of(workload)->rank_noun ?: "rank");
    if (workload->read != workload->write)
        text_append(buffer, WORKLOAD_TEXT_SIZE, ", %s only", workload->read ? "reads" : "writes");
    if (workload->mode != MODE_SEARCH)
        text_append(buffer, WORKLOAD_TEXT_SIZE, ", %s", mode_names[workload->mode]);
    return buffer;
}

const char *device_kind_format(const Device *device, char *buffer) {
    text_copy(buffer, KIND_TEXT_SIZE, device->model);
    if (device->layout[0])
        text_append(buffer, KIND_TEXT_SIZE, ", %s", device->layout);
    if (device->size_bytes)
        text_append(buffer, KIND_TEXT_SIZE, ", %s", SIZE_TEXT(device->size_bytes));
    return buffer;
}
