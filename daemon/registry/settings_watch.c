#include "daemon/registry/settings_watch.h"

#include <dirent.h>
#include <sys/inotify.h>

#include "base/files.h"
#include "daemon/common/loop.h"

/* udev rules and tuning scripts write many settings in a row. One look serves them all. */
#define GATHER_USEC (50 * MSEC)

struct SettingsWatch {
    int fd;
    struct event *readable, *changed;
};

DEFINE_CLEANUP(DIR *, closedir)
DEFINE_CLEANUP(SettingsWatch *, settings_watch_free)

static void on_readable(evutil_socket_t fd, short what, void *userdata) {
    (void)what;
    SettingsWatch *watch = userdata;
    char events[4 * KIB];
    if (read(fd, events, sizeof events) > 0 && !evtimer_pending(watch->changed, NULL))
        timer_arm(watch->changed, GATHER_USEC);
}

/* Every drive is watched, which spares finding those below each mount. Adding a watch a second time
 * does nothing, and one that fails leaves that drive to the next reading of the facts. */
void settings_watch_add_drives(SettingsWatch *watch) {
    CLEANUP(closedirp) DIR *drives = opendir("/sys/block");
    if (!drives)
        return;
    for (const struct dirent *drive = readdir(drives); drive; drive = readdir(drives))
        inotify_add_watch(watch->fd, PATH("/sys/block/%s/queue", drive->d_name), IN_MODIFY);
}

SettingsWatch *settings_watch_new(struct event_base *base, struct event *changed) {
    CLEANUP(settings_watch_freep) SettingsWatch *watch = calloc(1, sizeof *watch);
    if (!watch)
        return NULL;
    watch->changed = changed;
    watch->fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (watch->fd < 0)
        return NULL;
    watch->readable = event_new(base, watch->fd, EV_READ | EV_PERSIST, on_readable, watch);
    if (!watch->readable || event_add(watch->readable, NULL) < 0)
        return NULL;
    inotify_add_watch(watch->fd, "/proc/sys/fs/aio-max-nr", IN_MODIFY);
    return TAKE(watch);
}

void settings_watch_free(SettingsWatch *watch) {
    if (!watch)
        return;
    event_release(watch->readable);
    close_indirect(&watch->fd);
    free(watch);
}
