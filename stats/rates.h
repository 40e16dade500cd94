/* Holds one drive's rate against that of another of its kind. */
#pragma once

#include "model/figures.h"

/* Of the expected rate. Drives of one kind differ by less. */
#define LEAST_SHARE 0.85

/* The rate as a share of the expected one, with its interval. */
Ratio share_of(Rate rate, Rate expected);

/* Whether it lies further below than drives of one kind differ, and beyond doubt. */
bool falls_short(Rate rate, Rate expected);

/* Whether a drive with this rate is enough like the known one to take over its result. */
bool rates_agree(Rate rate, Rate known);
