/* Whether measured figures could be true. */
#pragma once

#include "proto/wire.h"

/* Whether it is there if it was measured, absent if not, and inside its interval. */
bool rate_is_sane(Rate rate, bool measured);

/* Whether it is absent, or inside its interval and not absurd. */
bool gain_is_sane(Ratio gain);
