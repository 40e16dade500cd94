#include "consumers/deepspeed/client/verb/layout.h"

#include "base/units.h"
#include "consumers/deepspeed/client/config/aio_section.h"
#include "consumers/deepspeed/step/calls.h"

/* Tensors under this size are not swapped, so all smaller blocks give the same files. */
static uint64_t block_bytes(Aio setting) {
    return MAX(setting.block_size, LEAST_SWAPPED_BYTES);
}

bool layout_is_same(Aio a, Aio b) {
    return block_bytes(a) == block_bytes(b) && a.threads == b.threads;
}

/* The count that DeepSpeed reads up to 0.16.3. */
static double old_threads(const DsConfig *config, double fallback) {
    double count = value_integer(hjson_find(config->aio, aio_keys[AIO_OLD_THREADS].name));
    return count >= 0 ? count : fallback;
}

LayoutChange layout_change(const DsConfig *config, Aio next) {
    Aio present = ds_config_setting(config);
    if (!config->optimizer.swaps || !present.threads)
        return LAYOUT_KEPT;
    if (block_bytes(present) != block_bytes(next))
        return LAYOUT_BLOCK;
    /* A file that has only the newer key was written for a newer release. */
    if (present.threads != next.threads || old_threads(config, present.threads) != next.threads)
        return LAYOUT_THREADS;
    return LAYOUT_KEPT;
}

Aio layout_of(const DsConfig *config) {
    Aio present = ds_config_setting(config);
    return old_threads(config, AIO_DEFAULTS.threads) == present.threads ? present : (Aio){0};
}

const char *layout_format(Aio setting, char buffer[PATH_MAX]) {
    return path_format(buffer, "blocks of %s%s and %u thread%s",
                       setting.block_size <= LEAST_SWAPPED_BYTES ? "up to " : "",
                       SIZE_TEXT(block_bytes(setting)), setting.threads, PLURAL(setting.threads));
}
