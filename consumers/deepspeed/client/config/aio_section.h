/* The aio section. DeepSpeed's parser passes its values on unchecked, so a fault in one shows only
 * when the job opens its first file. */
#pragma once

#include "consumers/deepspeed/client/config/checker.h"
#include "consumers/deepspeed/client/config/keys.h"

/* The thread count is thread_count up to DeepSpeed 0.16.3 and intra_op_parallelism after it, and
 * each release ignores the other. */
typedef enum AioKey {
    AIO_BLOCK_SIZE,
    AIO_QUEUE_DEPTH,
    AIO_OLD_THREADS,
    AIO_NEW_THREADS,
    AIO_SINGLE_SUBMIT,
    AIO_OVERLAP_EVENTS,
    AIO_USE_GDS,
} AioKey;
extern const Key aio_keys[];

/* As JSON, for the keys before AIO_USE_GDS. */
const char *aio_value_format(Aio setting, AioKey key, char buffer[PATH_MAX]);
#define AIO_VALUE_TEXT(setting, key) aio_value_format((setting), (key), (char[PATH_MAX]){0})

/* `section` may be NULL. Returns the setting that it gives, or zeros if DeepSpeed would fail. */
Aio aio_section_check(const Checker *c, const Member *section);

/* The same for the config's own section, without the findings. */
Aio ds_config_setting(const DsConfig *config);
