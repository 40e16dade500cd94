/* One long transfer with the aio knobs, as ds_nvme_tune measures it. */
#include "profiles/aio.h"
#include "profiles/profile.h"

enum { ORDER_KEYS = 5 };

/* What orders the settings, with the weightiest first. A lower key is plainer. */
static void order_keys(Setting setting, uint64_t ret[ORDER_KEYS]) {
    Aio aio = aio_from_setting(setting);
    ret[0] = !setting_is_default(setting);
    ret[1] = aio.threads;
    /* A block above 1 MiB costs DeepSpeed memory: smaller tensors are never swapped out. */
    ret[2] = aio.block_size <= MIB ? MIB - aio.block_size : aio.block_size;
    ret[3] = aio.single_submit + 2U * !aio.overlap_events;
    ret[4] = aio.queue_depth;
}

static int compare(Setting a, Setting b) {
    uint64_t left[ORDER_KEYS];
    uint64_t right[ORDER_KEYS];
    order_keys(a, left);
    order_keys(b, right);
    for (size_t i = 0; i < ORDER_KEYS; i++)
        if (left[i] != right[i])
            return left[i] < right[i] ? -1 : 1;
    return 0;
}

const Profile transfer_profile = {.name = "transfer", .knobs = &aio_knobs, .compare = compare};
