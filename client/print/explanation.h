/* How a sweep chose its setting, for the terminal. */
#pragma once

#include "model/result.h"

/* One sentence. */
const char *explanation_summary(const Explanation *explanation);

/* What marks a row of the leaders, such as "recommended, defaults". */
enum { LEADER_NOTES_SIZE = 64 };
const char *leader_notes(const Leader *leader, Setting recommended, char buffer[LEADER_NOTES_SIZE]);
#define LEADER_NOTES(leader, recommended) \
    leader_notes((leader), (recommended), (char[LEADER_NOTES_SIZE]){0})

void explanation_print(const Explanation *explanation, Setting recommended);
