#include "client/calls/answer.h"
#include "client/print/print.h"

static const Option options[] = {
    {"trials", NULL, "list every trial too (--json always does)"},
    {0},
};

static void list_trials(Document *doc, const TrialList *trials) {
    doc_heading(doc, "Trials");
    Table table = table_start("START\tPHASE\tDIRECTION\tSIZE\tRATE\tSETTING");
    FOR_EACH(trial, *trials) {
        double rate = (double)trial->bytes * SEC / (double)MAX(trial->duration_usec, 1);
        TABLE_ADD(&table, PATH("%.3f s", (double)trial->start_usec / SEC),
                  phase_names[trial->phase], direction_names[trial->direction],
                  SIZE_TEXT(trial->bytes), trial->error[0] ? trial->error : RATE_TEXT(rate),
                  SETTING_TEXT(trial->setting));
    }
    doc_table(doc, &table);
}

/* Scratch files are filled with the aio knobs, whichever knobs the sweep searches. */
static const KnobSet *searched_knobs(const TrialList *trials) {
    FOR_EACH(trial, *trials)
        if (trial->phase != PHASE_FILL)
            return trial->setting.knobs;
    return &aio_knobs;
}

static void list_plain_trials(Document *doc, const TrialList *trials) {
    const KnobSet *knobs = searched_knobs(trials);
    Table table = table_start(PATH("start_usec\tphase\tdirection\t%s\tbytes\tduration_usec\terror",
                                   KNOB_HEADINGS(knobs)));
    FOR_EACH(trial, *trials) {
        TABLE_ADD(&table, NUMBER_TEXT(trial->start_usec), phase_names[trial->phase],
                  direction_names[trial->direction]);
        table_add_setting(&table, knobs, trial->setting);
        TABLE_ADD(&table, NUMBER_TEXT(trial->bytes), NUMBER_TEXT(trial->duration_usec),
                  trial->error);
    }
    doc_table(doc, &table);
}

static void describe_run(Document *doc, const RunReply *reply) {
    const Run *run = &reply->run;
    bool is_text = doc->renderer == &text_renderer;
    if (run_is_study(run)) {
        study_describe(doc, &run->study);
    } else if (!is_text) {
        list_plain_trials(doc, &reply->trials);
    } else {
        result_describe(doc, &run->result, run);
        if (run->explanation.reason)
            explanation_describe(doc, &run->explanation, run->result.setting);
    }
    if (is_text && reply->trials.n > 0)
        list_trials(doc, &reply->trials);
}

/* A number that is no run's may be that of a job. */
static int explain_missing_run(Command *command, uint64_t number, int code, Error *error) {
    SCOPED(JobReply) reply = {0};
    if (CALL(&command->link, GetJob, &(JobParameter){number}, &reply, &(Error){0}) < 0)
        return code;
    if (reply.job.runs.n == 0)
        return fail(error, code, "%s; job %ju stored none (see tunectl jobs)", error->message,
                    (uintmax_t)number);
    return fail(error, code, "%s; the result of job %ju is run %ju", error->message,
                (uintmax_t)number, (uintmax_t)reply.job.runs.items[0]);
}

static int get_by_number(Command *command, const RunParameters *parameters, RunReply *ret,
                         Error *error) {
    const Option *choice = option_first_given(&command->arguments, workload_options);
    FOR_EACH_CONSUMER(consumer)
        choice = choice ?: option_first_given(&command->arguments, consumer->options);
    if (choice)
        return fail(error, EINVAL, "--%s goes with a directory, and not with a run's number",
                    choice->name);
    int r = CALL(&command->link, GetRun, parameters, ret, error);
    if (r == varlink_error_code(TUNER_INTERFACE ".NoSuchRun"))
        return explain_missing_run(command, parameters->run, r, error);
    return r;
}

static int run(Command *command, Error *error) {
    const char *typed = command_operand(command, 0);
    RunParameters parameters = {.trials = command->doc.renderer != &text_renderer ||
                                          option_text(&command->arguments, "trials")};
    SCOPED(RunReply) reply = {0};
    int r = parse_count(typed, &parameters.run) == 0
                ? get_by_number(command, &parameters, &reply, error)
                : answer_get_run(command, typed, parameters.trials, &reply, error);
    if (r < 0)
        return r;
    if (command->json)
        print_json(command, &RunReply_schema, &reply);
    else
        describe_run(&command->doc, &reply);
    return EXIT_DONE;
}

const Verb show_verb = {
    .name = "show",
    .operands = "RUN|DIR",
    .summary = "Explain how a setting was chosen, or print any stored run",
    .details = "RUN is a run's number, as in tunectl history, and not a job's. For a directory it "
               "explains the result that recommend gives, and takes the same options to choose "
               "one. As CSV or Markdown, it lists a sweep's trials alone.",
    .example = "tunectl show /mnt/nvme",
    .least_operands = 1,
    .most_operands = 1,
    .options = {options, style_options, workload_options},
    .takes_consumers = true,
    .chooses_result = true,
    .run = run,
};
