/* Answers as world-readable files, for containers and scripts that cannot use the socket. */
#include <dirent.h>
#include <stdio.h>

#include "base/files.h"
#include "daemon/common/log.h"
#include "daemon/registry/registry.h"
#include "proto/json.h"

DEFINE_CLEANUP(DIR *, closedir)

static int publish(Entry *entry, const char *path, Error *error) {
    SCOPED(Mount) mount = {0};
    int r = entry_describe(entry, now_usec(), &mount, error);
    if (r < 0)
        return r;
    if (!mount.recommendation.run)
        return unlink(path) < 0 && errno != ENOENT ? fail(error, errno, "%s", strerror(errno)) : 0;

    AUTO_JSON json_object *object = schema_encode(&Recommendation_schema, &mount.recommendation);
    const char *json = object ? json_pretty(object) : NULL;
    char *text;
    if (!json || asprintf(&text, "%s\n", json) < 0)
        return fail_memory(error);
    r = file_replace(path, text, 0644);
    free(text);
    return r < 0 ? fail(error, r, "%s", strerror(-r)) : 0;
}

static void remove_orphans(const Registry *registry, const char *directory) {
    CLEANUP(closedirp) DIR *listing = opendir(directory);
    for (const struct dirent *file; listing && (file = readdir(listing));) {
        const char *suffix = strrchr(file->d_name, '.');
        if (suffix && streq(suffix, ".json") &&
            !registry_find(registry, PATH("%.*s", (int)(suffix - file->d_name), file->d_name)))
            unlinkat(dirfd(listing), file->d_name, 0);
    }
}

void registry_publish(Registry *registry, const char *directory) {
    directory_make(directory, 0755);
    FOR_EACH(item, registry->entries) {
        const char *path = PATH("%s/%s.json", directory, (*item)->name);
        Error error;
        if ((*item)->state != ENTRY_LOCATING && publish(*item, path, &error) < 0)
            log_line(LOG_WARNING, "cannot publish %s: %s", path, error.message);
    }
    remove_orphans(registry, directory);
}
