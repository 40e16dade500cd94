#include "model/mount.h"

Result *mount_own_answer(Mount *mount) {
    Workload workload = workload_from_options(&mount->workload);
    if (workload_has_aio(&workload))
        return &mount->result;
    FOR_EACH(answer, mount->answers)
        if (streq(answer->workload.consumer, workload.consumer))
            return answer;
    return NULL;
}

Section mount_section(const Mount *mount) {
    if (!mount->configured)
        return (Section){0};
    Section section = {.workload = mount->workload, .inputs = mount->inputs};
    TEXT_SET(section.name, mount->name);
    return section;
}

bool mount_reads_files(const Mount *mount) {
    const Consumer *consumer = consumer_find(mount->workload.consumer);
    return consumer && consumer->reads_files && mount->job_options.n > 0;
}
