#include "model/figures.h"

#define MAX_GAIN 1e5

/* clang-format off */
DEFINE_SCHEMA(Rate,
    FIELD(Rate, bytes_per_second, AS_INT, .min = 1),
    FIELD(Rate, low, AS_INT),
    FIELD(Rate, high, AS_INT),
    FIELD(Rate, slowest_rank, AS_INT, OPTIONAL),
    FIELD(Rate, after_bytes, AS_INT, OPTIONAL),
    FIELD(Rate, peak, AS_REAL, OPTIONAL),
    FIELD(Rate, peak_margin, AS_REAL, OPTIONAL),
    FIELD(Rate, watched_usec, AS_INT, OPTIONAL));

DEFINE_SCHEMA(Ratio,
    FIELD(Ratio, ratio, AS_REAL),
    FIELD(Ratio, low, AS_REAL),
    FIELD(Ratio, high, AS_REAL));
/* clang-format on */

bool rate_is_sane(Rate rate, bool measured) {
    if (!measured)
        return rate.bytes_per_second == 0;
    return rate.bytes_per_second > 0 && rate.low <= rate.bytes_per_second &&
           rate.bytes_per_second <= rate.high && rate.peak >= 0 && rate.peak <= MAX_GAIN &&
           rate.peak_margin >= 0;
}

bool gain_is_sane(Ratio gain) {
    return gain.low >= 0 && gain.low <= gain.ratio && gain.ratio <= gain.high &&
           gain.ratio <= MAX_GAIN;
}
