/* Writes the published files, and no file that the daemon did not make. These calls may block. */
#pragma once

#include "model/mount.h"

/* A mount's answer, which goes into NAME.json. */
typedef struct AnswerFile {
    char name[NAME_SIZE + CONSUMER_NAME_SIZE];
    char *text;
} AnswerFile;
typedef LIST(AnswerFile) AnswerFileList;

/* Writes these answers, and removes the others that were written there before. Each file that
 * cannot be brought up to date adds a message to `failures`. */
void write_answer_files(const char *directory, const AnswerFileList *files, StringList *failures);

void write_metrics_file(const char *path, const char *text, StringList *failures);
