#include "client/cli/help.h"

#include "base/files.h"
#include "client/cli/wrap.h"

/* Where the descriptions begin. */
enum { VERB_COLUMN = 14, OPTION_COLUMN = 24 };

static void print_item(const char *name, const char *description, int column) {
    int taken = printf("  %-*s ", column - 3, name);
    print_wrapped(stdout, description, (size_t)taken, (size_t)column);
}

/* Of two options with one name, the parser takes the first. So a verb that lists its own table
 * first can describe a shared option as it acts there. */
static void print_options(const Option *const *tables) {
    puts("\nOptions:");
    for (const Option *const *table = tables; *table; table++) {
        for (const Option *option = *table; option->name; option++) {
            if (!option->help || options_find(tables, option->name, strlen(option->name)) != option)
                continue;
            const char *value = option->value ? option->value : "";
            print_item(PATH("--%s %s", option->name, value), option->help, OPTION_COLUMN);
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
    print_options((const Option *[]){common_options, NULL});
    putchar('\n');
    print_paragraph(stdout, "A mount's name works wherever a directory does. A job is work in the "
                            "queue, and a run is a stored result; each has numbers of its own.");
    putchar('\n');
    print_paragraph(stdout, "Exit status: 0 done, 1 failed, 2 wrong usage, 3 no result yet, 4 the "
                            "result is stale, 5 a check found a problem, 6 could not run now.");
    puts("\nExample:\n  tunectl sweep /mnt/nvme\n\nFor one verb: tunectl help VERB");
}

void help_print_verb(const Verb *verb, const Option *common_options) {
    print_paragraph(stdout, "Usage: tunectl %s [OPTION...]%s%s", verb->name,
                    verb->operands ? " " : "", verb->operands ? verb->operands : "");
    print_paragraph(stdout, "%s.", verb->summary);
    if (verb->details) {
        putchar('\n');
        print_details(verb->details);
    }

    const Option *tables[LENGTH(verb->options) + 1] = {0};
    size_t n = 0;
    for (; verb->options[n]; n++)
        tables[n] = verb->options[n];
    tables[n] = common_options;
    print_options(tables);
    printf("\nExample:\n  %s\n", verb->example);
}
