/* Looking up a survey's measurements. It allocates nothing, so the daemon may use it too. */
#pragma once

#include "consumers/deepspeed/step/forecast.h"

/* Whether a survey could have measured it. */
bool survey_is_sane(const Survey *survey);

/* The most ranks that it measured. */
uint32_t survey_ranks(const Survey *survey);

/* The rows of a setting with the nearest numbers of ranks on either side, which are one row if that
 * number was measured. Both are NULL unless the survey has both. */
typedef struct RowPair {
    const SurveyRow *fewer, *more;
} RowPair;

RowPair survey_find(const Survey *survey, Aio setting, uint32_t ranks);

StepCurves survey_row_curves(const SurveyRow *row);
