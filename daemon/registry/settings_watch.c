/* Hears of writes to the kernel settings that an answer depends on, with no polling.
 *
 * inotify reports a write to sysfs or /proc only if it went through the same instance of that
 * filesystem as ours. It misses a write from a container with its own, and the kernel's own
 * changes. Those are found when the facts are next read. */
#include <dirent.h>
#include <sys/inotify.h>

#include "base/files.h"
#include "daemon/registry/registry.h"

/* udev rules and tuning scripts write many settings in a row. One look serves them all. */
#define GATHER_USEC (50 * MSEC)

DEFINE_CLEANUP(DIR *, closedir)

static void on_readable(evutil_socket_t fd, short what, void *userdata) {
    (void)what;
    struct event *changed = userdata;
    char events[4 * KIB];
    if (read(fd, events, sizeof events) > 0 && !evtimer_pending(changed, NULL))
        timer_arm(changed, GATHER_USEC);
}

/* Every drive is watched, which spares finding those below each mount. Adding a watch a second time
 * does nothing, and one that fails leaves that drive to the next reading of the facts. */
void settings_watch_add_drives(int watch_fd) {
    CLEANUP(closedirp) DIR *drives = opendir("/sys/block");
    if (!drives)
        return;
    for (const struct dirent *drive = readdir(drives); drive; drive = readdir(drives))
        inotify_add_watch(watch_fd, PATH("/sys/block/%s/queue", drive->d_name), IN_MODIFY);
}

int settings_watch_start(struct event *changed) {
    int fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (fd < 0)
        return -1;
    must_watch(event_get_base(changed), fd, EV_READ, on_readable, changed);
    inotify_add_watch(fd, "/proc/sys/fs/aio-max-nr", IN_MODIFY);
    return fd;
}
