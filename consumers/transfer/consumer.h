/* The transfer's view of the aio knobs, which other consumers with those knobs may share. */
#pragma once

#include "model/result.h"
#include "proto/aio.h"

/* Whether a default search considers this setting. */
bool transfer_is_shortlisted(Setting setting);

/* Negative if `a` is simpler than `b`. */
int transfer_compare(Setting a, Setting b);

/* DeepSpeed pads a tensor to this much for each thread, so a slice may be no better aligned. */
enum { DEEPSPEED_ALIGNMENT = 1024 };

/* The most of fs.aio-max-nr that DeepSpeed takes with this setting, or with this result's. */
uint64_t aio_events(Aio aio, uint32_t ranks);
uint64_t transfer_aio_events(const Result *result);

extern const Consumer transfer_consumer;
