/* A tuned command's result, for people and for the programs that apply it. */
#pragma once

#include "client/document/document.h"
#include "client/formats/formats.h"

extern const Format udev_format;

void command_describe(Document *doc, const Result *result);
void command_advise(Document *doc, const Result *result);
void command_print_variables(FILE *out, const Result *result);

/* The rules alone, with no heading. `sysfs` is "/sys" outside tests. */
void udev_print_rules(FILE *out, const char *sysfs, const Result *result);
