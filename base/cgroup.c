#include "base/cgroup.h"

#include "base/files.h"

void cgroups_visit(const char *root, CgroupVisitor *visit, void *userdata) {
    AUTO_FREE char *text = NULL;
    char *rest = NULL;
    if (file_read(PATH("%s/proc/self/cgroup", root), MIB, &text, NULL) < 0)
        return;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        /* Each line is "ID:CONTROLLERS:PATH". Version 2 names no controllers. */
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (!line)
            continue;
        if (controllers[0] && !strstr(controllers, "memory") && !strstr(controllers, "cpu"))
            continue;
        for (char *end = line + strlen(line); end; end = strrchr(line, '/')) {
            *end = '\0';
            visit(PATH("%s/sys/fs/cgroup/%s%s", root, controllers, line), userdata);
        }
    }
}
