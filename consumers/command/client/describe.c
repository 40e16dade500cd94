#include "client/cli/output.h"
#include "consumers/command/client/formats.h"
#include "model/drive_knobs.h"

static const char *score_format(ScoreKind kind, double score, char buffer[PATH_MAX]) {
    if (kind != SCORE_TIME)
        return path_format(buffer, score >= 1e4 ? "%.0f" : "%.4g", score);
    return score < 1 ? path_format(buffer, "%.3g ms", 1000 * score)
                     : path_format(buffer, "%.4g s", score);
}

#define SCORE_TEXT(kind, score) score_format((kind), (score), (char[PATH_MAX]){0})

void command_describe(Document *doc, const Result *result) {
    const CommandResult *found = &result->details.command_result;
    const CommandJob *job = &result->inputs.command;
    doc_fact(doc, job->score == SCORE_TIME ? "Time" : "Score", "%s  (95%% interval: %s to %s)",
             SCORE_TEXT(job->score, found->score), SCORE_TEXT(job->score, found->low),
             SCORE_TEXT(job->score, found->high));
    if (found->present_score > 0 && !setting_is_default(result->setting))
        doc_fact(doc, "Before", "%s with %s", SCORE_TEXT(job->score, found->present_score),
                 SETTING_TEXT(job->present));
    if (result->read.bytes_per_second)
        doc_fact(doc, "Read", "%s, from the command's start to its end",
                 RATE_TEXT(result->read.bytes_per_second));
}

static bool is_plain_word(const char *text) {
    return QUOTED(text) == text;
}

static void print_variables(FILE *out, Setting setting) {
    for (size_t k = 0; k < setting.knobs->n; k++) {
        const Knob *knob = &setting.knobs->items[k];
        const char *value = KNOB_PLAIN_TEXT(knob, setting.values[k]);
        if (is_drive_knob(knob->name))
            continue;
        if (is_plain_word(value))
            fprintf(out, "%s=%s\n", knob->name, value);
        else
            env_print_variable(out, knob->name, value);
    }
}

void command_print_variables(FILE *out, const Result *result) {
    print_variables(out, result->setting);
}

void command_advise(Document *doc, const Result *result) {
    if (setting_is_default(result->setting)) {
        doc_paragraph(doc, "No other setting was proven faster, so change nothing.");
        return;
    }
    CLEANUP(draft_done) Draft draft = {0};
    FILE *out = draft_open(&draft);
    print_variables(out, result->setting);
    const char *name = result->inputs.command.name;
    uint32_t owner = 0;
    job_find_owner(&result->workload.job, &owner);
    if (drive_knobs_first(result->setting.knobs))
        fprintf(out,
                "tunectl recommend %s%s%s%s --format udev --output "
                "/etc/udev/rules.d/90-aiotune-%s.rules\n",
                QUOTED(result->device.name), name[0] ? " --name " : "", name[0] ? QUOTED(name) : "",
                owner ? PATH(" --user %u", owner) : "",
                PATH("%08x", (unsigned)text_hash(result->device.id)));
    must_succeed(fflush(out));
    doc_paragraph(
        doc, drive_knobs_first(result->setting.knobs)
                 ? "Nothing was left changed. Use these values, and keep the drive's with a rule:"
                 : "Run the command with these values:");
    doc_code(doc, draft.text);
}
