/* tunectl: finds the verb, runs it, and turns its outcome into an exit status. */
#include <signal.h>

#include "client/cli/command.h"
#include "client/cli/compat.h"

static const Verb *const verbs[] = {
    &sweep_verb,    &recommend_verb,  &show_verb,   &history_verb, &mounts_verb,
    &register_verb, &unregister_verb, &jobs_verb,   &watch_verb,   &cancel_verb,
    &status_verb,   &autotune_verb,   &hold_verb,   &release_verb, &bench_verb,
    &compare_verb,  &diff_verb,       &check_verb,  &report_verb,  &deepspeed_verb,
    &doctor_verb,   &export_verb,     &import_verb, &fleet_verb,   &facts_verb,
};

static const Option common_options[] = {
    {"socket", "PATH", "talk to the daemon on this socket (or set AIOTUNE_SOCKET)"},
    {"json", NULL, "print exactly one JSON document"},
    {"help", NULL, "print help"},
    {"version", NULL, "print the version"},
    {0},
};

static void print_overview(void) {
    puts("Usage: tunectl [OPTION...] VERB ...\nFinds and remembers the best async I/O settings for "
         "a drive.\n\nVerbs:");
    for (size_t i = 0; i < LENGTH(verbs); i++)
        printf("  %-11s %s\n", verbs[i]->name, verbs[i]->summary);
    puts("\nOptions:");
    options_print(common_options);
    puts("\nExit status: 0 done, 1 failed, 2 wrong usage, 3 no result yet, 4 the result is "
         "stale,\n5 a check found a problem.\n"
         "\nExample:\n  tunectl sweep /mnt/nvme\n\nEach verb has its own --help.");
}

static void print_help(const Verb *verb) {
    printf("Usage: tunectl %s [OPTION...]%s%s\n%s.\n", verb->name, verb->operands ? " " : "",
           verb->operands ? verb->operands : "", verb->summary);
    if (verb->details)
        printf("\n%s\n", verb->details);
    puts("\nOptions:");
    for (const Option *const *table = verb->options; *table; table++)
        options_print(*table);
    options_print(common_options);
    printf("\nExample:\n  %s\n", verb->example);
}

static const Verb *find_verb(const char *name) {
    for (size_t i = 0; i < LENGTH(verbs); i++)
        if (streq(verbs[i]->name, name))
            return verbs[i];
    return NULL;
}

static int parse(Arguments *arguments, char **words, const Verb **ret, Error *error) {
    int r =
        arguments_parse(arguments, words, (const Option *[]){common_options, NULL}, true, error);
    if (r < 0)
        return fail(error, r, "%s; see tunectl --help", error->message);
    if (!words[r])
        return 0;
    const Verb *verb = find_verb(words[r]);
    if (!verb)
        return fail(error, EINVAL, "unknown verb \"%s\"; see tunectl --help", words[r]);
    const Option *tables[1 + LENGTH(verb->options)] = {common_options};
    memcpy(tables + 1, verb->options, sizeof verb->options);
    r = arguments_parse(arguments, words + r + 1, tables, false, error);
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
    int r = parse(arguments, words, &verb, error);
    command->json = option_text(arguments, "json");
    if (r < 0)
        return r;
    if (option_text(arguments, "version")) {
        puts("tunectl " AIOTUNE_VERSION);
        return EXIT_DONE;
    }
    if (option_text(arguments, "help")) {
        if (verb)
            print_help(verb);
        else
            print_overview();
        return EXIT_DONE;
    }
    if (!verb)
        return fail(error, EINVAL,
                    "name a verb, as in \"tunectl sweep /mnt/nvme\"; see tunectl --help");
    r = compat_translate(arguments, error);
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
    print_object(command, object, error);
}

static int exit_status(int result) {
    if (result >= 0)
        return result;
    if (result == -EINVAL)
        return EXIT_USAGE;
    return result == -ENODATA ? EXIT_NO_RESULT : EXIT_FAILED;
}

int main(int argc, char **argv) {
    Command command = {.link.fd = -1};
    Error error;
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
