/* mounts, facts, register and unregister. */
#include "client/cli/mount_name.h"
#include "client/cli/paths.h"
#include "client/print/print.h"

static const Option mounts_options[] = {
    {"after", "GENERATION",
     "wait until an answer changes; mounts --json gives the present generation"},
    {0},
};

static int wait_for_change(Link *link, uint64_t generation, MountListing *ret, Error *error) {
    int r = link_send(link, "WatchMounts", &Nothing_schema, NULL, true, error);
    while (r >= 0) {
        r = link_receive(link, &MountListing_schema, ret, error);
        if (r < 0 || ret->generation != generation)
            break;
        MountListing_clear(ret);
    }
    return MIN(r, 0);
}

static int list_mounts(Command *command, Error *error) {
    SCOPED(MountListing) list = {0};
    uint64_t after = 0;
    int r = option_count(&command->arguments, "after", 0, INT64_MAX, &after, error);
    if (r == 0 && after)
        r = wait_for_change(&command->link, after, &list, error);
    else if (r == 0)
        r = CALL(&command->link, ListMounts, NULL, &list, error);
    if (r < 0)
        return r;
    print_json(command, &MountListing_schema, &list);
    mounts_list(&command->doc, &list.mounts);
    if (list.mounts.n == 0 && !command->json)
        notice("no directory is registered yet; try tunectl sweep DIR");
    return EXIT_DONE;
}

const Verb mounts_verb = {
    .name = "mounts",
    .summary = "List the registered and configured directories",
    .details = "The states are:\n"
               "  tuned: it has a fresh result\n"
               "  mismatch: its result is for another workload than the configured one\n"
               "  stale: something has changed since its result was measured\n"
               "  untuned: it has no result\n"
               "  failing: its drive gave errors or did not answer\n"
               "  missing: its drive is not mounted",
    .example = "tunectl mounts",
    .options = {mounts_options},
    .run = list_mounts,
};

static const Option facts_options[] = {
    {"wrap", NULL, "put it all under the key \"aiotune\", as Facter needs"},
    {0},
};

/* Returns the object. */
static json_object *add_fact(json_object *object, const char *key, json_object *value) {
    must_succeed(json_add(object, key, value));
    return object;
}

static json_object *make_facts(const MountListing *list, const char *trouble, bool wrap) {
    json_object *mounts = json_object_new_object();
    FOR_EACH(mount, list->mounts) {
        /* A job comes and goes, and a fact should change only with the answer. */
        mount->job = 0;
        add_fact(mounts, mount->name, schema_encode(&Mount_schema, mount));
    }
    json_object *facts = json_object_new_object();
    add_fact(facts, "available", json_object_new_boolean(!trouble));
    if (trouble)
        add_fact(facts, "message", json_object_new_string(PRINTABLE(trouble)));
    else
        add_fact(facts, "generation", json_object_new_int64((int64_t)list->generation));
    add_fact(facts, "mounts", mounts);
    return wrap ? add_fact(json_object_new_object(), "aiotune", facts) : facts;
}

/* Configuration management needs valid JSON, quickly, whatever state the daemon is in. */
static int print_facts(Command *command, Error *error) {
    bool wrap = option_text(&command->arguments, "wrap");
    SCOPED(MountListing) list = {0};
    AUTO_JSON json_object *late = make_facts(&list, "the daemon did not answer in time", wrap);

    /* Gathering facts never starts a private daemon. */
    if (!command->link.socket)
        command->link.socket = SYSTEM_SOCKET;
    watchdog_start(2 * SEC, PATH("%s\n", must(json_compact(late))), "", EXIT_DONE);
    int r = CALL(&command->link, ListMounts, NULL, &list, error);
    watchdog_stop();
    print_object(command, make_facts(&list, r < 0 ? error->message : NULL, wrap));
    return EXIT_DONE;
}

const Verb facts_verb = {
    .name = "facts",
    .summary = "Print every mount's answer for Ansible or Facter",
    .details =
        "It prints JSON and exits 0 within 2 s, with \"available\": false if the service is down.",
    .example = "tunectl facts",
    .options = {facts_options},
    .run = print_facts,
};

static int register_mount(Command *command, Error *error) {
    char path[PATH_MAX];
    SCOPED(MountReply) reply = {0};
    int r = resolve_directory_or_mount(&command->link, command_operand(command, 0), "register",
                                       path, NULL, error);
    if (r == 0)
        r = CALL(&command->link, Register, &(PathParameter){path}, &reply, error);
    if (r < 0)
        return r;
    print_json(command, &Mount_schema, &reply.mount);
    doc_paragraph(&command->doc, "Registered %s, on %s, with the name %s.", reply.mount.path,
                  reply.mount.device.name, reply.mount.name);
    return EXIT_DONE;
}

const Verb register_verb = {
    .name = "register",
    .operands = "DIR",
    .summary = "Have the daemon keep track of a directory",
    .details = "sweep does this by itself. Every user of the host can see registered paths.",
    .example = "tunectl register /mnt/nvme",
    .least_operands = 1,
    .most_operands = 1,
    .run = register_mount,
};

static int unregister_mount(Command *command, Error *error) {
    char path[PATH_MAX];
    int r = resolve_target(command_operand(command, 0), path, &(uint64_t){0}, error);
    if (r == 0)
        r = CALL(&command->link, Unregister, &(PathParameter){path}, &(Nothing){0}, error);
    if (r < 0)
        return r;
    print_json(command, &PathParameter_schema, &(PathParameter){path});
    doc_paragraph(&command->doc, "Unregistered %s. Its drive's results are kept.", path);
    return EXIT_DONE;
}

const Verb unregister_verb = {
    .name = "unregister",
    .operands = "DIR",
    .summary = "Stop tracking a directory, and keep its drive's results",
    .example = "tunectl unregister /mnt/nvme",
    .least_operands = 1,
    .most_operands = 1,
    .run = unregister_mount,
};
