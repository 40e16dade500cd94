/* Whether a drive has become slower than its level. A check's worker asks this to know when it has
 * measured enough, and the daemon to give the verdict. docs/method.md explains the rule. */
#pragma once

#include "model/figures.h"

/* The longest that a check measures for, however noisy the drive is. */
#define LONGEST_WATCH_USEC (60 * SEC)

/* Of a drive's own level. A smaller loss is not worth draining a node for. */
#define LEAST_OWN_SHARE 0.92

typedef enum Loss { LOSS_NONE, LOSS_SUSPECTED, LOSS_PROVEN } Loss;

/* Holds the last of the readings against the level. Those before it, oldest first, add their
 * evidence as far back as each looked slow too. The drive must fall below `least_share` of the
 * level. */
Loss loss_judge(Rate level, double least_share, const Rate *readings, size_t n);

/* The reading as a share of the level, by the figure that `loss` rests on. */
Ratio loss_share(Rate level, Rate reading, Loss loss);
