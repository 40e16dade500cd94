#include "model/figures.h"

#define MAX_GAIN 1e5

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
