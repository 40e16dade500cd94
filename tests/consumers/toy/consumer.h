/* A consumer that the product knows nothing of, with a knob of each kind and an option of its own.
 * It is linked into copies of both programs, whose table of consumers has one more row. */
#pragma once

#include "base/units.h"
#include "model/consumer.h"

enum { METHOD, CHUNK, READERS, PREFETCH };
enum { METHOD_PLAIN, METHOD_MAPPED, METHOD_SPLICED };

extern const Consumer toy_consumer;
