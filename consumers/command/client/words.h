/* How a setting reaches the command. */
#pragma once

#include "proto/knobs.h"

typedef enum Filling { FILL_PLAIN, FILL_FOR_SHELL } Filling;

/* Allocates a copy with each knob's value in place of its {NAME}. Other braces stay. */
char *words_fill_in(const char *text, Setting setting, Filling filling);

void words_set_environment(Setting setting);
