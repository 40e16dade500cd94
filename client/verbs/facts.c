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

static json_object *make_mounts(const MountList *list) {
    AUTO_JSON json_object *mounts = json_object_new_object();
    FOR_EACH(mount, list->mounts) {
        /* A job comes and goes, and a fact should change only with the answer. */
        mount->job = 0;
        if (json_add(mounts, mount->name, schema_encode(&Mount_schema, mount)) < 0)
            return NULL;
    }
    return TAKE(mounts);
}

static json_object *make_facts(const MountList *list, const char *trouble, bool wrap) {
    AUTO_JSON json_object *facts = json_object_new_object();
    int r = json_add(facts, "available", json_object_new_boolean(!trouble));
    if (r == 0 && trouble)
        r = json_add(facts, "message", json_object_new_string(PRINTABLE(trouble)));
    else if (r == 0)
        r = json_add(facts, "generation", json_object_new_int64((int64_t)list->generation));
    if (r < 0 || json_add(facts, "mounts", make_mounts(list)) < 0)
        return NULL;
    if (!wrap)
        return TAKE(facts);
    AUTO_JSON json_object *outer = json_object_new_object();
    return json_add(outer, "aiotune", TAKE(facts)) < 0 ? NULL : TAKE(outer);
}

static int run(Command *command, Error *error) {
    bool wrap = option_text(&command->arguments, "wrap");
    SCOPED(MountList) list = {0};
    AUTO_JSON json_object *unavailable =
        make_facts(&list, "the daemon did not answer in time", wrap);
    if (!unavailable || !json_compact(unavailable))
        return fail_memory(error);
    TEXT_APPEND(facts_on_timeout, "%s\n", json_compact(unavailable));

    /* Gathering facts never starts a private daemon. */
    if (!command->link.socket)
        command->link.socket = SYSTEM_SOCKET;
    signal(SIGALRM, on_alarm);
    alarm(PATIENCE_SECONDS);
    int r = CALL(&command->link, "ListMounts", Nothing, NULL, MountList, &list, error);
    alarm(0);
    return print_object(command, make_facts(&list, r < 0 ? error->message : NULL, wrap), error);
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
