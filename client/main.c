/* tunectl: finds the verb, runs it, and turns its outcome into an exit status. */
#include <signal.h>

#include "client/cli/command.h"
#include "client/cli/consumers.h"
#include "client/cli/help.h"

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

static const Option common_options[] = {
    {"socket", "PATH", "the daemon's socket (or set AIOTUNE_SOCKET)"},
    {"json", NULL, "print exactly one JSON document"},
    {"help", NULL, "print help"},
    {"version", NULL, "print the version"},
    {0},
};

static void add_consumers_verbs(void) {
    const Verb **end = groups[0].verbs;
    FOR_EACH_CONSUMER(consumer) {
        while (*end)
            end++;
        *end = client_of(consumer)->verb;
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

static int run_help(Command *command, Error *error) {
    const Arguments *arguments = &command->arguments;
    if (arguments->operands.n == 0 || streq(arguments->operands.items[0], "help")) {
        help_print_overview(groups, common_options);
        return EXIT_DONE;
    }
    const Verb *verb = NULL;
    int r = find_verb(arguments->operands.items[0], &verb, error);
    if (r < 0)
        return r;
    help_print_verb(verb, common_options);
    return EXIT_DONE;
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
    verb_list_options(verb, common_options, command->options);
    r = arguments_parse(arguments, words + r + 1, command->options, false, error);
    *ret = verb;
    return r < 0 ? fail(error, r, "%s; see tunectl %s --help", error->message, verb->name) : 0;
}

static const char *choose_socket(const Arguments *arguments) {
    const char *named = option_text(arguments, "socket");
    if (named)
        return named;
    const char *inherited = getenv("AIOTUNE_SOCKET");
    return inherited && inherited[0] ? inherited : NULL;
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
        if (verb)
            help_print_verb(verb, common_options);
        else
            help_print_overview(groups, common_options);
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
    if (arguments->operands.n < verb->least_operands)
        return fail(error, EINVAL, "%s needs %s, as in \"%s\"", verb->name, verb->operands,
                    verb->example);
    if (arguments->operands.n > verb->most_operands)
        return fail(error, EINVAL, "\"%s\" is one argument too many; see tunectl %s --help",
                    arguments->operands.items[verb->most_operands], verb->name);

    command->link.socket = choose_socket(arguments);
    return verb->run(command, error);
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
    Command command = {.link.fd = -1};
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
