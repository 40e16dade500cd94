/* Times the rows of a survey: each setting, with each number of ranks, on files of every size. */
#pragma once

#include "consumers/deepspeed/worker/trial.h"

/* The numbers of ranks that are measured: 1, 2, 4 and so on, and the most. */
uint32_t table_count_levels(uint32_t ranks);

typedef struct TableBudget {
    uint64_t end_usec, write_bytes;
} TableBudget;

/* Sets the survey's rows and errors. A row that the budget leaves untimed is left out. */
int table_measure(Training *training, const SettingList *settings, TableBudget budget,
                  Survey *survey, Error *error);

/* As training_time_new_files(), for each row. */
int table_measure_new_files(Training *training, Survey *survey, Error *error);
