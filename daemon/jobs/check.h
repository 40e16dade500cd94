/* A check is measured as a sweep of one setting. This turns that into its verdict. */
#pragma once

#include "daemon/store/store.h"

/* Replaces the run's recommendation with a study that holds it against the device's history. */
int check_conclude(Store *store, const StudyRequest *request, Run *run, Error *error);
