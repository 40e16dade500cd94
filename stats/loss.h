/* Whether something is slow: one setting or drive against another, or a drive against its level.
 * docs/check.md explains the rules. */
#pragma once

#include "model/run.h"

/* Of the rate of a drive's kind. Drives of one kind differ by less. */
#define LEAST_SHARE 0.85

/* Whether the ratio is below `limit`, and its whole interval is below `sure_limit`. */
bool is_slower(Ratio ratio, double limit, double sure_limit);

/* The same, for a ratio above both limits. */
bool is_faster(Ratio ratio, double limit, double sure_limit);

/* The verdict of a comparison. */
Contrast contrast_of(Ratio ratio);

/* The rate as a share of the expected one, with its interval. */
Ratio share_of(Rate rate, Rate expected);

/* Whether it lies further below than drives of one kind differ, and beyond doubt. */
bool falls_short(Rate rate, Rate expected);

/* Whether a drive with this rate is enough like the known one to take over its result. */
bool rates_agree(Rate rate, Rate known);

/* The longest that a check measures for, however noisy the drive is. */
#define LONGEST_WATCH_USEC (60 * SEC)

/* Of a drive's own level. A smaller loss is not worth draining a node for. */
#define LEAST_OWN_SHARE 0.92

typedef enum Loss { LOSS_NONE, LOSS_SUSPECTED, LOSS_PROVEN } Loss;

/* Holds the last of the readings against the level. Those before it, oldest first, add their
 * evidence as far back as each looked slow too. The drive must fall below `least_share` of the
 * level. A check's worker asks this to know when it has measured enough, and the daemon to give the
 * verdict. */
Loss loss_judge(Rate level, double least_share, const Rate *readings, size_t n);

/* The reading as a share of the level, by the figure that `loss` rests on. */
Ratio loss_share(Rate level, Rate reading, Loss loss);
