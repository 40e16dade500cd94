#include "stats/rates.h"

#include "base/numbers.h"

Ratio share_of(Rate rate, Rate expected) {
    return (Ratio){.ratio =
                       (double)rate.bytes_per_second / (double)MAX(expected.bytes_per_second, 1),
                   .low = (double)rate.low / (double)MAX(expected.high, 1),
                   .high = (double)rate.high / (double)MAX(expected.low, 1)};
}

bool falls_short(Rate rate, Rate expected) {
    if (rate.bytes_per_second == 0 || expected.bytes_per_second == 0)
        return false;
    Ratio share = share_of(rate, expected);
    return share.ratio < LEAST_SHARE && share.high < 1;
}

bool rates_agree(Rate rate, Rate known) {
    if (known.bytes_per_second == 0)
        return true;
    double ratio = share_of(rate, known).ratio;
    /* A drive that may be slow gets a sweep, which can tell. */
    if (ratio < LEAST_SHARE)
        return false;
    /* A much faster drive is unlike the known one too. But a stall may have lowered the known rate,
     * and then its interval reaches up to the true one. */
    return ratio <= 1 / LEAST_SHARE || rate.bytes_per_second <= known.high;
}
