/* pin and forget, which change what a drive's answer is. */
#include "client/calls/answer.h"
#include "client/calls/follow.h"
#include "client/cli/paths.h"

static const Option pin_options[] = {
    {"clear", NULL, "end the pins of this drive, so that its newest results answer again"},
    {0},
};

static int explain_refusal(int result, Error *error) {
    if (result != -EPERM)
        return result;
    return fail(error, EPERM,
                "permission denied: only root and the daemon's own user may pin or forget a run");
}

/* The answer for the run's workload, else the one that its consumer gets instead, else zeros. */
static int find_answer(Command *command, const Run *run, Result *ret, Error *error) {
    const Workload *workload = &run->result.workload;
    Query query = {.path = (char *)RUN_FIELD(run, device).id};
    Result_clear(ret);
    int r = -ENODATA;
    if (!run_is_study(run)) {
        query.workload = workload_to_options(workload);
        result_name_program(&run->result, &query.inputs);
        r = answer_ask(command, &query, ret, error);
    }
    if (r == -ENODATA) {
        query = (Query){.path = query.path};
        TEXT_SET(query.workload.consumer, workload_has_aio(workload) ? "" : workload->consumer);
        r = answer_ask(command, &query, ret, error);
    }
    return r == -ENODATA ? 0 : r;
}

static void describe_answer(Document *doc, const Run *run, const Result *answer) {
    if (!answer->run) {
        doc_paragraph(doc, "%s has no answer now; run tunectl sweep.", RUN_FIELD(run, device).name);
        return;
    }
    if (!run_is_study(run) && !workload_equal(&answer->workload, run_workload(run)))
        doc_paragraph(doc, "No result is left for %s.", WORKLOAD_TEXT(run_workload(run)));
    doc_paragraph(doc, "The answer for %s is now run %ju%s.", answer->device.name,
                  (uintmax_t)answer->run, answer->pinned ? ", which is pinned" : "");
    doc_fact(doc, "Workload", "%s", WORKLOAD_TEXT(&answer->workload));
    doc_fact(doc, "Setting", "%s", SETTING_TEXT(answer->setting));
    FOR_EACH(reason, answer->stale_reasons)
        doc_fact(doc, "Stale", "%s", *reason);
}

/* `done` is what happened to the run, as in "pinned". */
static int tell(Command *command, const Run *run, const char *done, Edited *outcome, Error *error) {
    *LIST_ADD(outcome->runs) = RUN_FIELD(run, run);
    int r = find_answer(command, run, &outcome->result, error);
    if (r < 0)
        return r;
    command->doc.compact = true;
    doc_paragraph(&command->doc, "Run %ju is %s.", (uintmax_t)RUN_FIELD(run, run), done);
    describe_answer(&command->doc, run, &outcome->result);
    return 0;
}

static int edit_run(Command *command, const char *method, const char *done, Error *error) {
    RunParameter parameter = {0};
    SCOPED(Run) before = {0};
    SCOPED(Edited) outcome = {0};
    int r = command_operand_id(command, 0, "run", &parameter.run, error);
    if (r == 0)
        r = fetch_run(command, parameter.run, &before, error);
    if (r == 0)
        r = link_call(&command->link, method, &RunParameter_schema, &parameter, &Nothing_schema,
                      &(Nothing){0}, error);
    if (r == 0)
        r = tell(command, &before, done, &outcome, error);
    if (r == 0)
        print_json(command, &Edited_schema, &outcome);
    return explain_refusal(r, error);
}

static int clear_pins(Command *command, Error *error) {
    const char *typed = command_operand(command, 0);
    char path[PATH_MAX];
    UnpinRequest request = {.path = path};
    SCOPED(UnpinReply) reply = {0};
    SCOPED(Edited) outcome = {0};
    int r = resolve_target(typed, path, &request.device_number, error);
    if (r == 0)
        r = CALL(&command->link, Unpin, &request, &reply, error);
    if (r == 0 && reply.runs.n == 0)
        notice("%s has no pinned run", typed);
    for (size_t i = 0; r == 0 && i < reply.runs.n; i++) {
        SCOPED(Run) unpinned = {0};
        r = fetch_run(command, reply.runs.items[i], &unpinned, error);
        if (r == 0)
            r = tell(command, &unpinned, "no longer pinned", &outcome, error);
    }
    if (r == 0)
        print_json(command, &Edited_schema, &outcome);
    return explain_refusal(r, error);
}

static int pin(Command *command, Error *error) {
    if (option_text(&command->arguments, "clear"))
        return clear_pins(command, error);
    return edit_run(command, "Pin", "pinned", error);
}

static int forget(Command *command, Error *error) {
    return edit_run(command, "Forget", "forgotten", error);
}

const Verb pin_verb = {
    .name = "pin",
    .operands = "RUN | --clear PATH",
    .summary = "Keep a run as its drive's answer, whatever is measured later",
    .details = "RUN is the number of a sweep or an import, as tunectl history lists it. A drive "
               "has at most one pin for each workload. A pinned answer is still marked when it "
               "goes stale. PATH may be a mount's name, or a device.",
    .example = "tunectl pin 12",
    .least_operands = 1,
    .most_operands = 1,
    .options = {pin_options},
    .run = pin,
};

const Verb forget_verb = {
    .name = "forget",
    .operands = "RUN",
    .summary = "Delete a run, and say what the drive's answer is now",
    .details = "RUN is a number from tunectl history, not a job's. The run no longer answers or "
               "counts in a check's history, and cannot be brought back.",
    .example = "tunectl forget 12",
    .least_operands = 1,
    .most_operands = 1,
    .run = forget,
};
