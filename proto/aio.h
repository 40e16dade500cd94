/* The five knobs of an I/O loop on libaio or io_uring, for the engines and some consumers. */
#pragma once

#include "proto/wire.h"

extern const KnobSet aio_knobs;

#define AIO_DEFAULTS aio_from_setting(knobs_defaults(&aio_knobs))

static inline bool setting_is_aio(Setting setting) {
    return setting.knobs == &aio_knobs;
}

/* Zeros, for a setting of other knobs. */
Aio aio_from_setting(Setting setting);
/* No setting, for zeros. */
Setting setting_from_aio(Aio aio);
bool aio_equal(Aio a, Aio b);

/* The bytes that one rank has in flight. */
uint64_t aio_window_bytes(Aio aio);

/* "block 1 MiB, depth 8, 1 thread", and any flag that is not at its default. */
#define AIO_TEXT(aio) SETTING_TEXT(setting_from_aio(aio))
