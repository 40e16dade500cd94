/* Configuration management needs valid JSON, quickly, whatever state the daemon is in. */
#include <signal.h>

#include "base/files.h"
#include "client/cli/command.h"

enum { PATIENCE_SECONDS = 2 };

static const Option options[] = {
    {"wrap", NULL, "put it all under the key \"aiotune\", as Facter needs"},
    {0},
};

static char facts_on_timeout[256];

static void on_alarm(int number) {
    (void)number;
    _exit(write(STDOUT_FILENO, facts_on_timeout, strlen(facts_on_timeout)) < 0);
}

static json_object *make_mounts(const MountListing *list) {
    json_object *mounts = must(json_object_new_object());
    FOR_EACH(mount, list->mounts) {
        /* A job comes and goes, and a fact should change only with the answer. */
        mount->job = 0;
        must_succeed(json_add(mounts, mount->name, schema_encode(&Mount_schema, mount)));
    }
    return mounts;
}

static json_object *make_facts(const MountListing *list, const char *trouble, bool wrap) {
    json_object *facts = json_object_new_object();
    must_succeed(json_add(facts, "available", json_object_new_boolean(!trouble)));
    if (trouble)
        must_succeed(json_add(facts, "message", json_object_new_string(PRINTABLE(trouble))));
    else
        must_succeed(
            json_add(facts, "generation", json_object_new_int64((int64_t)list->generation)));
    must_succeed(json_add(facts, "mounts", make_mounts(list)));
    if (!wrap)
        return facts;
    json_object *outer = json_object_new_object();
    must_succeed(json_add(outer, "aiotune", facts));
    return outer;
}

static int run(Command *command, Error *error) {
    bool wrap = option_text(&command->arguments, "wrap");
    SCOPED(MountListing) list = {0};
    AUTO_JSON json_object *unavailable =
        make_facts(&list, "the daemon did not answer in time", wrap);
    TEXT_APPEND(facts_on_timeout, "%s\n", must(json_compact(unavailable)));

    /* Gathering facts never starts a private daemon. */
    if (!command->link.socket)
        command->link.socket = SYSTEM_SOCKET;
    signal(SIGALRM, on_alarm);
    alarm(PATIENCE_SECONDS);
    int r = CALL(&command->link, ListMounts, NULL, &list, error);
    alarm(0);
    print_object(command, make_facts(&list, r < 0 ? error->message : NULL, wrap));
    return EXIT_DONE;
}

const Verb facts_verb = {
    .name = "facts",
    .summary = "Print every mount's answer for Ansible or Facter",
    .details =
        "It prints JSON and exits 0 within 2 s, with \"available\": false if the service is down.",
    .example = "tunectl facts",
    .options = {options},
    .run = run,
};
