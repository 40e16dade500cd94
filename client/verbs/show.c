#include "base/files.h"
#include "client/cli/command.h"
#include "client/formats/formats.h"
#include "client/print/heat_map.h"
#include "client/print/study.h"

static const Option options[] = {
    {"trials", NULL, "list every trial too (--json always does)"},
    {0},
};

static void print_reason(const Explanation *explanation) {
    static const char *const reasons[] = {
        [REASON_FASTEST] =
            "It was the fastest, and no more modest setting was shown to tie with it.",
        [REASON_TIE] =
            "It ties with the fastest, within 2%, and is the most modest setting that does.",
        [REASON_STANDING] =
            "It was the standing recommendation, and no rival was shown to beat it by over 2%.",
        [REASON_DEFAULTS] =
            "The search's pick lost to the defaults in fresh trials, so they stand.",
        [REASON_KNOWN] =
            "It is the result of another drive of the same model, and gave the same rates here.",
        [REASON_IMPORTED] = "It was imported from another host, and nothing was measured here.",
    };
    printf("\n%s\n", reasons[explanation->reason]);
    if (explanation->reason < REASON_KNOWN)
        printf("%u of %u settings were tried, until %s.\n", explanation->tried,
               explanation->candidates,
               explanation->ending == ENDING_DECIDED ? "more trials could not change the answer"
                                                     : "the search's budget was spent");
}

static void print_leaders(const Explanation *explanation, Aio pick) {
    puts("\nLeaders");
    Table table = table_start("SETTING\tOF THE LEADER\t95% INTERVAL\tTRIALS\t");
    FOR_EACH(leader, explanation->leaders) {
        bool is_best = leader->of_best.low == leader->of_best.high;
        char notes[64] = "";
        TEXT_APPEND(notes, "%s%s%s",
                    is_best        ? ", leader"
                    : leader->tied ? ", ties"
                                   : "",
                    aio_equal(leader->aio, pick) ? ", recommended" : "",
                    aio_equal(leader->aio, DEEPSPEED_DEFAULTS) ? ", defaults" : "");
        table_add(&table, "%s", AIO_TEXT(leader->aio));
        table_add(&table, "%5.1f%%", 100 * leader->of_best.ratio);
        table_add(&table, "%s",
                  is_best ? ""
                          : PATH("%.0f%% to %.0f%%", 100 * leader->of_best.low,
                                 100 * leader->of_best.high));
        table_add(&table, "%u", leader->trials);
        table_add(&table, "%s", notes[0] ? notes + 2 : "");
    }
    table_finish(&table, "  ");
}

static void print_cell(const Cell *cell, Aio pick, bool colour) {
    if (!cell || cell_is_vague(cell)) {
        fputs(cell ? "     ? " : "     . ", stdout);
        return;
    }
    double share = cell_share(cell);
    if (colour)
        printf("\033[30;48;5;%dm", share >= 0.98   ? 71
                                   : share >= 0.93 ? 149
                                   : share >= 0.8  ? 228
                                   : share >= 0.5  ? 215
                                                   : 167);
    printf("%6s%c%s", PATH("%s%.0f", cell->trials ? "" : "~", 100 * share),
           cell->block_size == pick.block_size && cell->queue_depth == pick.queue_depth ? '*' : ' ',
           colour ? "\033[m" : "");
}

static void print_heat_map(const Explanation *explanation, Aio pick) {
    bool colour = isatty(STDOUT_FILENO) && !getenv("NO_COLOR");
    printf("\nBlock size against depth, in %% of the leader, with %u thread%s and the pick's "
           "flags\n%10s",
           pick.threads, pick.threads == 1 ? "" : "s", "");
    for (uint32_t depth = 0; (depth = heat_map_next(explanation, true, depth));)
        printf("%6u ", depth);
    putchar('\n');
    for (uint32_t block = 0; (block = heat_map_next(explanation, false, block));) {
        printf("%9s ", SIZE_TEXT(block));
        for (uint32_t depth = 0; (depth = heat_map_next(explanation, true, depth));)
            print_cell(heat_map_cell(explanation, block, depth), pick, colour);
        putchar('\n');
    }
    puts("  * the search's pick   ~ inferred from its neighbours   ? unknown   . no candidate");
}

static void print_effects(const Explanation *explanation) {
    static const char *const verdicts[] = {"", "matters", "no measurable difference", "not tested"};
    puts("\nOne step away from the pick");
    Table table = table_start("KNOB\tVERDICT\tCHANGE\t95% INTERVAL\tWITH");
    FOR_EACH(effect, explanation->effects) {
        bool tested = effect->verdict != VERDICT_UNTESTED;
        table_add(&table, "%s", effect->knob);
        table_add(&table, "%s", verdicts[effect->verdict]);
        table_add(&table, "%s", tested ? PATH("%+.1f%%", 100 * (effect->of_pick.ratio - 1)) : "");
        table_add(&table, "%s",
                  tested ? PATH("%+.0f%% to %+.0f%%", 100 * (effect->of_pick.low - 1),
                                100 * (effect->of_pick.high - 1))
                         : "");
        table_add(&table, "%s", tested ? AIO_TEXT(effect->changed_to) : "");
    }
    table_finish(&table, "  ");
}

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
        table_add(&table, "%s", AIO_TEXT(trial->aio));
    }
    table_finish(&table, "  ");
}

static void print_plain_trials(const TrialList *trials, TableStyle style) {
    Table table = table_start("start_usec\tphase\tdirection\t" SETTING_HEADINGS
                              "\tbytes\tduration_usec\terror");
    FOR_EACH(trial, *trials) {
        table_add(&table, "%ju", (uintmax_t)trial->start_usec);
        table_add(&table, "%s", phase_names[trial->phase]);
        table_add(&table, "%s", direction_names[trial->direction]);
        table_add_setting(&table, trial->aio);
        table_add(&table, "%ju", (uintmax_t)trial->bytes);
        table_add(&table, "%ju", (uintmax_t)trial->duration_usec);
        table_add(&table, "%s", trial->error);
    }
    table_finish_as(&table, style);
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
    if (r < 0 || command->json)
        return r < 0 ? r : print_json(command, &RunReply_schema, &reply, error);

    if (run_is_study(&reply.run)) {
        study_print(&reply.run.study, style);
        if (style == STYLE_TEXT && parameters.trials)
            print_trials(&reply.trials);
        return EXIT_DONE;
    }
    if (style != STYLE_TEXT) {
        print_plain_trials(&reply.trials, style);
        return EXIT_DONE;
    }
    const Explanation *explanation = &reply.run.explanation;
    Aio pick = reply.run.recommendation.aio;
    text_print_summary(stdout, &reply.run.recommendation, &reply.run.cost);
    if (explanation->reason)
        print_reason(explanation);
    if (explanation->leaders.n > 0) {
        print_leaders(explanation, pick);
        print_heat_map(explanation, explanation_pick(explanation, pick));
        print_effects(explanation);
    }
    if (parameters.trials)
        print_trials(&reply.trials);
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
