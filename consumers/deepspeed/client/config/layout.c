#include "consumers/deepspeed/client/config/layout.h"

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "consumers/deepspeed/client/config/check.h"

/* The count that DeepSpeed reads up to 0.16.3. */
static double old_threads(const DsConfig *config, double fallback) {
    return ds_config_count(config, config->aio, aio_key_names[AIO_OLD_THREADS], fallback);
}

LayoutChange layout_change(const DsConfig *config, Aio next) {
    Aio present = ds_config_setting(config);
    if (!config->optimizer.swaps || !present.threads)
        return LAYOUT_KEPT;
    if (layout_block_bytes(present) != layout_block_bytes(next))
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
                       SIZE_TEXT(layout_block_bytes(setting)), setting.threads,
                       PLURAL(setting.threads));
}
