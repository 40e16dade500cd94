/* Answers as world-readable files, for containers and scripts that cannot use the socket. */
#include <dirent.h>
#include <libgen.h>
#include <stdio.h>

#include "base/files.h"
#include "daemon/common/log.h"
#include "daemon/registry/registry.h"
#include "proto/json.h"
#include "render/metrics.h"

DEFINE_CLEANUP(DIR *, closedir)

static int publish(const Mount *mount, const char *path, Error *error) {
    if (!mount->recommendation.run)
        return unlink(path) < 0 && errno != ENOENT ? fail(error, errno, "%s", strerror(errno)) : 0;

    AUTO_JSON json_object *object = schema_encode(&Recommendation_schema, &mount->recommendation);
    const char *json = object ? json_pretty(object) : NULL;
    char *text;
    if (!json || asprintf(&text, "%s\n", json) < 0)
        return fail_memory(error);
    int r = file_replace(path, text, 0644);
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

static int publish_metrics(const MountList *list, const char *path) {
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        return -ENOMEM;
    metrics_print(memory, list->mounts.items, list->mounts.n);
    bool failed = ferror(memory);
    directory_make(dirname((char *)PATH("%s", path)), 0755);
    return fclose(memory) != 0 || failed || !text ? -ENOMEM : file_replace(path, text, 0644);
}

void registry_publish(Registry *registry, const char *directory, const char *metrics_file) {
    SCOPED(MountList) list = {0};
    Error error;
    /* The end of each look-up brings us here again. */
    if ((!directory && !metrics_file) || registry_is_locating(registry))
        return;
    if (registry_list(registry, now_usec(), &list, &error) < 0) {
        log_line(LOG_WARNING, "cannot publish the answers: %s", error.message);
        return;
    }
    int r = metrics_file ? publish_metrics(&list, metrics_file) : 0;
    if (r < 0)
        log_line(LOG_WARNING, "cannot publish %s: %s", metrics_file, strerror(-r));
    if (!directory)
        return;
    directory_make(directory, 0755);
    FOR_EACH(mount, list.mounts) {
        const char *path = PATH("%s/%s.json", directory, mount->name);
        if (publish(mount, path, &error) < 0)
            log_line(LOG_WARNING, "cannot publish %s: %s", path, error.message);
    }
    remove_orphans(registry, directory);
}
