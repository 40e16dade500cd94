#include "client/print/results.h"

#include "client/cli/wrap.h"
#include "client/formats/formats.h"
#include "client/print/study.h"
#include "render/names.h"

static void print_text(const RunList *runs) {
    FOR_EACH(run, *runs) {
        if (run > runs->items)
            putchar('\n');
        if (run_is_study(run)) {
            study_print(&run->study, STYLE_TEXT);
            continue;
        }
        text_print_summary(stdout, &run->result, run);
        if (was_busy(&run->result.warnings))
            puts("\nThe drive was busy, so an earlier result from an idle drive, if there is one,\n"
                 "remains the answer. Sweep again once the drive is idle.");
        /* Directories that were swept together share one setting. */
        if (run + 1 == runs->items + runs->n || run[1].job != run->job)
            text_print_section(stdout, &run->result);
    }
}

int print_runs(Command *command, const RunList *runs, bool as_list, Error *error) {
    if (!command->json) {
        print_text(runs);
        return 0;
    }
    AUTO_JSON json_object *array = json_object_new_array();
    bool studies = runs->n == 0 || run_is_study(runs->items);
    FOR_EACH(run, *runs) {
        int r = studies ? json_append(array, &Study_schema, &run->study)
                        : json_append(array, &Result_schema, &run->result);
        if (r < 0)
            return fail_memory(error);
    }
    return print_list(command, array, studies ? "studies" : "recommendations", as_list, error);
}

void print_plan(const StringList *paths, const Plan *plan) {
    FOR_EACH(path, *paths)
        print_labelled(stdout, "Directory", "%s", *path);
    if (plan->candidates) {
        print_labelled(stdout, "Workload", "%s", WORKLOAD_TEXT(&plan->workload));
        printf("Settings  %u to choose from\n", plan->candidates);
    }
    printf("Time      at most %s\n", DURATION_TEXT(plan->time_usec));
    printf("Space     %s of scratch files%s\n", SIZE_TEXT(plan->space_bytes),
           paths->n > 1 ? " in each directory" : "");
    printf("Memory    at most %s\n", SIZE_TEXT(plan->memory_bytes));
    printf("Writes    at most %s", SIZE_TEXT(plan->max_write_bytes));
    if (plan->write_usec)
        printf(", or what the device writes in %s if that is more",
               DURATION_TEXT(plan->write_usec));
    putchar('\n');
    FOR_EACH(warning, plan->warnings)
        print_labelled(stdout, "Warning", "%s: %s", warning->code, warning->message);
}
