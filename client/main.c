/* tunectl: finds the verb, runs it or prints its help, and turns the outcome into an exit status.
 * The manual page and the completions are made from the help: a verb or an option begins a line
 * after exactly two spaces. */
#include <signal.h>

#include "client/cli/consumers.h"

/* Where the help's descriptions begin. */
enum { VERB_COLUMN = 14, OPTION_COLUMN = 24 };

typedef struct VerbGroup {
    const char *title;
    const Verb *verbs[24]; /* Up to a NULL. */
} VerbGroup;

/* The common tasks come first. Consumers' own verbs join those. */
static VerbGroup groups[] = {
    {.title = "Tune a drive", .verbs = {&sweep_verb, &recommend_verb, &show_verb, &mounts_verb}},
    {.title = "Find out why it is slow",
     .verbs = {&check_verb, &doctor_verb, &bench_verb, &compare_verb}},
    {.title = "Work with stored results",
     .verbs = {&history_verb, &diff_verb, &report_verb, &pin_verb, &forget_verb}},
    {.title = "Control the queue of jobs",
     .verbs = {&status_verb, &jobs_verb, &watch_verb, &cancel_verb, &hold_verb, &release_verb}},
    {.title = "Manage hosts",
     .verbs = {&autotune_verb, &register_verb, &unregister_verb, &export_verb, &import_verb,
               &fleet_verb, &facts_verb}},
    {0},
};

static void add_consumers_verbs(void) {
    const Verb **end = groups[0].verbs;
    FOR_EACH_CONSUMER(consumer) {
        for (size_t i = 0; i < LENGTH(client_of(consumer)->verbs); i++) {
            while (*end)
                end++;
            *end = client_of(consumer)->verbs[i];
        }
    }
}

static int find_verb(const char *name, const Verb **ret, Error *error) {
    for (const VerbGroup *group = groups; group->title; group++) {
        for (const Verb *const *verb = group->verbs; *verb; verb++) {
            if (streq((*verb)->name, name)) {
                *ret = *verb;
                return 0;
            }
        }
    }
    return fail(error, EINVAL, "unknown verb \"%s\"; see tunectl --help", name);
}

/* NULL if the consumer adds nothing to this verb. */
static const VerbExtension *find_extension(const Consumer *consumer, const Verb *verb) {
    const ClientOps *client = client_of(consumer);
    for (size_t i = 0; i < LENGTH(client->extensions); i++)
        if (client->extensions[i].verb && streq(client->extensions[i].verb, verb->name))
            return &client->extensions[i];
    return NULL;
}

static void list_options(const Verb *verb, const Option *tables[MAX_OPTION_TABLES]) {
    for (const Option *const *table = verb->options; *table; table++)
        options_add_table(tables, *table);
    if (verb->takes_consumers)
        consumer_add_option_tables(tables);
    FOR_EACH_CONSUMER(consumer) {
        const VerbExtension *extension = find_extension(consumer, verb);
        for (size_t i = 0; extension && i < LENGTH(extension->options); i++)
            options_add_table(tables, extension->options[i]);
    }
    options_add_table(tables, common_options);
}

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
            const char *text =
                chooses_result && option->result_help ? option->result_help : option->help;
            if (!text || options_find(tables, option->name, strlen(option->name)) != option)
                continue;
            char help[PATH_MAX];
            TEXT_SET(help, text);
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

static void print_overview(void) {
    puts("Usage: tunectl [OPTION...] VERB ...");
    print_details("Finds and remembers the best async I/O settings for a drive.");
    for (const VerbGroup *group = groups; group->title; group++) {
        printf("\n%s:\n", group->title);
        for (const Verb *const *verb = group->verbs; *verb; verb++)
            print_item((*verb)->name, (*verb)->summary, VERB_COLUMN);
    }
    print_options((const Option *[]){common_options, NULL}, false);
    putchar('\n');
    print_details("A mount's name works wherever a directory does. A job is work in the queue, and "
                  "a run is a stored result; each has numbers of its own.");
    putchar('\n');
    print_details("Exit status: 0 done, 1 failed, 2 wrong usage, 3 no result yet, 4 the result is "
                  "stale, 5 a check found a problem, 6 could not run now.");
    puts("\nExample:\n  tunectl sweep /mnt/nvme\n\nFor one verb: tunectl help VERB");
}

/* Of the verb, or with NULL of the program. */
static void print_help(const Verb *verb) {
    if (!verb) {
        print_overview();
        return;
    }
    print_details(PATH("Usage: tunectl %s [OPTION...]%s%s", verb->name, verb->operands ? " " : "",
                       verb->operands ?: ""));
    print_details(PATH("%s.", verb->summary));
    if (verb->details) {
        putchar('\n');
        print_details(verb->details);
    }
    FOR_EACH_CONSUMER(consumer) {
        const VerbExtension *extension = find_extension(consumer, verb);
        if (extension && extension->details)
            print_details(extension->details);
    }
    const Option *tables[MAX_OPTION_TABLES] = {0};
    list_options(verb, tables);
    print_options(tables, verb->chooses_result);
    printf("\nExample:\n  %s\n", verb->example);
}

static int run_help(Command *command, Error *error) {
    const char *name = command_operand(command, 0);
    const Verb *verb = NULL;
    int r = name && !streq(name, "help") ? find_verb(name, &verb, error) : 0;
    if (r == 0)
        print_help(verb);
    return r;
}

/* It takes a second word, for a verb that has actions. */
static const Verb help_verb = {
    .name = "help",
    .operands = "[VERB]",
    .summary = "List the verbs, or describe one",
    .example = "tunectl help sweep",
    .most_operands = 2,
    .run = run_help,
};

static int parse(Command *command, char **words, const Verb **ret, Error *error) {
    Arguments *arguments = &command->arguments;
    int r =
        arguments_parse(arguments, words, (const Option *[]){common_options, NULL}, true, error);
    if (r < 0)
        return fail(error, r, "%s; see tunectl --help", error->message);
    if (!words[r])
        return 0;
    const Verb *verb = &help_verb;
    if (!streq(words[r], verb->name) && find_verb(words[r], &verb, error) < 0)
        return -EINVAL;
    list_options(verb, command->options);
    r = arguments_parse(arguments, words + r + 1, command->options, false, error);
    *ret = verb;
    return r < 0 ? fail(error, r, "%s; see tunectl %s --help", error->message, verb->name) : 0;
}

static int choose_renderer(Command *command, Error *error) {
    static const Renderer silent_renderer;
    static const char *const names[] = {"", "text", "csv", "markdown", NULL};
    static const Renderer *const renderers[] = {&text_renderer, &text_renderer, &csv_renderer,
                                                &markdown_renderer};
    unsigned chosen = 0;
    int r = 0;
    if (options_find(command->options, "format", strlen("format")) == style_options) {
        if (command->json && option_text(&command->arguments, "format"))
            return fail(error, EINVAL, "--json does not go with --format");
        r = option_choice(&command->arguments, "format", names, &chosen, error);
    }
    command->doc.renderer = command->json ? &silent_renderer : renderers[chosen];
    return r;
}

static int read_shared_options(Command *command, Error *error) {
    const char *inherited = getenv("AIOTUNE_SOCKET");
    command->link.socket = option_text(&command->arguments, "socket");
    if (!command->link.socket && inherited && inherited[0])
        command->link.socket = inherited;

    command->label = option_text(&command->arguments, "label") ?: "";
    if (strlen(command->label) >= LABEL_SIZE)
        return fail(error, EINVAL, "--label: it has %zu bytes, and the limit is %d",
                    strlen(command->label), LABEL_SIZE - 1);
    return choose_renderer(command, error);
}

static int run(Command *command, char **words, Error *error) {
    Arguments *arguments = &command->arguments;
    const Verb *verb = NULL;
    int r = parse(command, words, &verb, error);
    command->json = option_text(arguments, "json");
    if (r < 0)
        return r;
    if (option_text(arguments, "version")) {
        puts("tunectl " AIOTUNE_VERSION);
        return EXIT_DONE;
    }
    if (option_text(arguments, "help")) {
        print_help(verb);
        return EXIT_DONE;
    }
    if (!verb)
        return fail(error, EINVAL,
                    "name a verb, as in \"tunectl sweep /mnt/nvme\"; see tunectl --help");
    FOR_EACH_CONSUMER(consumer)
        if (r == 0 && client_of(consumer)->translate)
            r = client_of(consumer)->translate(arguments, error);
    if (r < 0)
        return r;
    if (verb->runs_program && arguments->operands.n > arguments->n_after_dashes) {
        arguments->operands.n -= arguments->n_after_dashes;
        command->program.items = arguments->operands.items + arguments->operands.n;
        command->program.n = arguments->n_after_dashes;
    }
    if (arguments->operands.n < verb->least_operands)
        return fail(error, EINVAL, "%s needs %s, as in \"%s\"", verb->name, verb->operands,
                    verb->example);
    if (arguments->operands.n > verb->most_operands)
        return fail(error, EINVAL, "\"%s\" is one argument too many%s; see tunectl %s --help",
                    arguments->operands.items[verb->most_operands],
                    verb->runs_program ? " (a command goes after --)" : "", verb->name);

    r = read_shared_options(command, error);
    return r < 0 ? r : verb->run(command, error);
}

static void print_failure(Command *command, int code, Error *error) {
    notice("%s", error->message);
    if (!command->json || command->printed_json)
        return;
    json_object *object = schema_encode(&ErrorMessage_schema, &(ErrorMessage){error->message});
    json_add(object, "error", json_object_new_string(varlink_error_name(code)));
    print_object(command, object);
}

static int exit_status(int result) {
    if (result >= 0)
        return result;
    if (result == -EINVAL)
        return EXIT_USAGE;
    if (result == -EBUSY)
        return EXIT_NOT_NOW;
    return result == -ENODATA ? EXIT_NO_RESULT : EXIT_FAILED;
}

int main(int argc, char **argv) {
    Command command = {.link.fd = -1, .doc.out = stdout};
    Error error;
    add_consumers_verbs();
    int r = run(&command, argv + MIN(argc, 1), &error);
    if (r >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
        r = fail(&error, EIO, "cannot write the output: %s", strerror(errno));
    if (r < 0)
        print_failure(&command, r, &error);
    link_close(&command.link);
    arguments_done(&command.arguments);

    /* So that a shell loop around us stops too. */
    if (command.interrupted) {
        fflush(stdout);
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
    return exit_status(r);
}
