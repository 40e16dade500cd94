#include "base/files.h"
#include "client/cli/command.h"
#include "client/formats/formats.h"
#include "client/print/explanation.h"
#include "client/print/study.h"

static const Option options[] = {
    {"trials", NULL, "list every trial too (--json always does)"},
    {0},
};

static void print_trials(const TrialList *trials) {
    puts("\nTrials");
    Table table = table_start("AT\tPHASE\tDIRECTION\tSIZE\tRATE\tSETTING");
    FOR_EACH(trial, *trials) {
        table_add(&table, "%.3f s", (double)trial->start_usec / SEC);
        table_add(&table, "%s", phase_names[trial->phase]);
        table_add(&table, "%s", direction_names[trial->direction]);
        table_add(&table, "%s", SIZE_TEXT(trial->bytes));
        table_add(&table, "%s",
                  trial->error[0] ? trial->error
                                  : RATE_TEXT((double)trial->bytes * SEC /
                                              (double)MAX(trial->duration_usec, 1)));
        table_add(&table, "%s", SETTING_TEXT(trial->setting));
    }
    table_finish(&table, "  ");
}

/* Scratch files are filled with the aio knobs, whichever knobs the sweep searches. */
static const KnobSet *searched_knobs(const TrialList *trials) {
    FOR_EACH(trial, *trials)
        if (trial->phase != PHASE_FILL)
            return trial->setting.knobs;
    return &aio_knobs;
}

static void print_plain_trials(const TrialList *trials, TableStyle style) {
    const KnobSet *knobs = searched_knobs(trials);
    Table table = table_start(PATH("start_usec\tphase\tdirection\t%s\tbytes\tduration_usec\terror",
                                   KNOB_HEADINGS(knobs)));
    FOR_EACH(trial, *trials) {
        table_add(&table, "%ju", (uintmax_t)trial->start_usec);
        table_add(&table, "%s", phase_names[trial->phase]);
        table_add(&table, "%s", direction_names[trial->direction]);
        table_add_setting(&table, knobs, trial->setting);
        table_add(&table, "%ju", (uintmax_t)trial->bytes);
        table_add(&table, "%ju", (uintmax_t)trial->duration_usec);
        table_add(&table, "%s", trial->error);
    }
    table_finish_as(&table, style);
}

static void print_run(const RunReply *reply, TableStyle style) {
    const Run *run = &reply->run;
    if (run_is_study(run)) {
        study_print(&run->study, style);
    } else if (style != STYLE_TEXT) {
        print_plain_trials(&reply->trials, style);
    } else {
        text_print_summary(stdout, &run->recommendation, &run->cost);
        if (run->explanation.reason)
            explanation_print(&run->explanation, run->recommendation.setting);
    }
    if (style == STYLE_TEXT && reply->trials.n > 0)
        print_trials(&reply->trials);
}

static int run(Command *command, Error *error) {
    TableStyle style = STYLE_TEXT;
    int r = style_options_read(command, &style, error);
    RunParameters parameters = {.trials = command->json || style != STYLE_TEXT ||
                                          option_text(&command->arguments, "trials")};
    SCOPED(RunReply) reply = {0};
    if (r == 0)
        r = operand_id(&command->arguments, "run", &parameters.run, error);
    if (r == 0)
        r = CALL(&command->link, "GetRun", RunParameters, &parameters, RunReply, &reply, error);
    if (r < 0)
        return r;
    if (command->json)
        return print_json(command, &RunReply_schema, &reply, error);
    print_run(&reply, style);
    return EXIT_DONE;
}

const Verb show_verb = {
    .name = "show",
    .operands = "RUN",
    .summary = "Explain how a sweep chose its setting, or print another run's result",
    .details = "As CSV or Markdown, it lists a sweep's trials alone.",
    .example = "tunectl show 12",
    .least_operands = 1,
    .most_operands = 1,
    .options = {options, style_options},
    .run = run,
};
