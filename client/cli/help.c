#include "client/cli/help.h"

#include "base/files.h"
#include "client/cli/consumers.h"
#include "client/document/wrap.h"

/* Where the descriptions begin. */
enum { VERB_COLUMN = 14, OPTION_COLUMN = 24 };

static void print_item(const char *name, const char *description, int column) {
    int taken = printf("  %-*s ", column - 3, name);
    print_wrapped(stdout, description, (size_t)taken, (size_t)column);
}

/* Of two options with one name, the parser takes the first. So a verb that lists its own table
 * first can describe a shared option as it acts there. */
static void print_options(const Option *const *tables, bool chooses_result) {
    puts("\nOptions:");
    for (const Option *const *table = tables; *table; table++) {
        for (const Option *option = *table; option->name; option++) {
            if (!option->help || options_find(tables, option->name, strlen(option->name)) != option)
                continue;
            char help[PATH_MAX];
            TEXT_SET(help,
                     chooses_result && option->result_help ? option->result_help : option->help);
            if (option->fallback)
                TEXT_APPEND(help, " (%s)", option->fallback);
            if (option->list_values)
                TEXT_APPEND(help, ": %s", option->list_values((char[PATH_MAX]){0}));
            print_item(PATH("--%s %s", option->name, option->value ?: ""), help, OPTION_COLUMN);
        }
    }
}

/* A newline counts as a space, unless an indented item of a list follows it. */
static void print_details(const char *details) {
    char text[PATH_MAX];
    TEXT_SET(text, details);
    for (char *end = strchr(text, '\n'); end; end = strchr(end + 1, '\n'))
        if (end[1] != ' ')
            *end = ' ';
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        print_wrapped(stdout, line, 0, 2 * strspn(line, " "));
}

void help_print_overview(const VerbGroup *groups, const Option *common_options) {
    puts("Usage: tunectl [OPTION...] VERB ...");
    print_paragraph(stdout, "Finds and remembers the best async I/O settings for a drive.");
    for (const VerbGroup *group = groups; group->title; group++) {
        printf("\n%s:\n", group->title);
        for (const Verb *const *verb = group->verbs; *verb; verb++)
            print_item((*verb)->name, (*verb)->summary, VERB_COLUMN);
    }
    print_options((const Option *[]){common_options, NULL}, false);
    putchar('\n');
    print_paragraph(stdout, "A mount's name works wherever a directory does. A job is work in the "
                            "queue, and a run is a stored result; each has numbers of its own.");
    putchar('\n');
    print_paragraph(stdout, "Exit status: 0 done, 1 failed, 2 wrong usage, 3 no result yet, 4 the "
                            "result is stale, 5 a check found a problem, 6 could not run now.");
    puts("\nExample:\n  tunectl sweep /mnt/nvme\n\nFor one verb: tunectl help VERB");
}

void verb_list_options(const Verb *verb, const Option *common_options,
                       const Option *tables[MAX_OPTION_TABLES]) {
    for (const Option *const *table = verb->options; *table; table++)
        options_add_table(tables, *table);
    if (verb->takes_consumers)
        consumer_add_option_tables(tables);
    FOR_EACH_CONSUMER(consumer) {
        const VerbExtension *extension = client_find_extension(consumer, verb);
        for (size_t i = 0; extension && i < LENGTH(extension->options); i++)
            options_add_table(tables, extension->options[i]);
    }
    options_add_table(tables, common_options);
}

void help_print_verb(const Verb *verb, const Option *common_options) {
    print_paragraph(stdout, "Usage: tunectl %s [OPTION...]%s%s", verb->name,
                    verb->operands ? " " : "", verb->operands ? verb->operands : "");
    print_paragraph(stdout, "%s.", verb->summary);
    if (verb->details) {
        putchar('\n');
        print_details(verb->details);
    }

    FOR_EACH_CONSUMER(consumer) {
        const VerbExtension *extension = client_find_extension(consumer, verb);
        if (extension && extension->details)
            print_details(extension->details);
    }
    const Option *tables[MAX_OPTION_TABLES] = {0};
    verb_list_options(verb, common_options, tables);
    print_options(tables, verb->chooses_result);
    printf("\nExample:\n  %s\n", verb->example);
}
