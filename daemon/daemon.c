#include "daemon/daemon.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>

#include "base/files.h"
#include "daemon/common/log.h"
#include "daemon/server/server.h"
#include "proto/varlink.h"

#define DEFAULT_PUBLISH_DIRECTORY "/run/aiotune/mounts"
#define DEFAULT_METRICS_FILE "/run/aiotune/metrics/aiotune.prom"
#define LOCK_WAIT_USEC SEC /* For a daemon that is on its way out. */

enum {
    EVENT_TERM,
    EVENT_INT,
    EVENT_HUP,
    EVENT_ACTIVITY,
    EVENT_CLOSED,
    EVENT_ANSWERS,
    EVENT_IDLE,
    EVENT_WATCHDOG,
    N_EVENTS
};

typedef struct Daemon {
    const DaemonOptions *options;
    Service service;
    Server *server;
    int lock_fd, listen_fd;
    bool owns_socket;
    struct event *events[N_EVENTS];
} Daemon;

static void on_stop(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    event_base_loopbreak(((Daemon *)userdata)->service.base);
}

static int load_config(const DaemonOptions *options, Config *ret, Error *error) {
    bool must_exist = !streq(options->config, DEFAULT_CONFIG);
    int r = config_load(options->config, must_exist, ret, error);
    if (r < 0)
        return r;
    FOR_EACH(warning, ret->warnings)
        log_line(LOG_WARNING, "warning: %s", *warning);
    return 0;
}

int daemon_check_config(const DaemonOptions *options, Error *error) {
    CLEANUP(config_clear) Config config = {0};
    return load_config(options, &config, error);
}

static void on_reload(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    Daemon *daemon = userdata;
    Config fresh;
    Error error;
    sd_notify(0, "RELOADING=1");
    if (load_config(daemon->options, &fresh, &error) < 0) {
        log_line(LOG_ERR, "%s; keeping the running configuration", error.message);
        sd_notify(0, "READY=1\nSTATUS=The last reload failed; see the journal");
        return;
    }
    Config old = daemon->service.config;
    daemon->service.config = fresh;
    if (registry_configure(daemon->service.registry, &error) < 0)
        log_line(LOG_ERR, "cannot take up every configured mount: %s", error.message);
    config_clear(&old);
    log_line(LOG_INFO, "reloaded %s", daemon->options->config);
    sd_notify(0, "READY=1\nSTATUS=");
}

static void on_closed(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    Daemon *daemon = userdata;
    if (daemon->options->exit_idle_usec)
        timer_arm(daemon->events[EVENT_IDLE], daemon->options->exit_idle_usec);
}

static void on_activity(evutil_socket_t fd, short what, void *userdata) {
    server_wake(((Daemon *)userdata)->server);
    on_closed(fd, what, userdata);
}

/* Publishes first, so that whoever hears of an answer finds its file. */
static void on_answers(evutil_socket_t fd, short what, void *userdata) {
    Daemon *daemon = userdata;
    const Config *config = &daemon->service.config;
    bool system = streq(daemon->options->socket, SYSTEM_SOCKET);
    registry_publish(daemon->service.registry,
                     config->publish_directory
                         ?: system ? DEFAULT_PUBLISH_DIRECTORY
                                   : NULL,
                     config->metrics_file
                         ?: system ? DEFAULT_METRICS_FILE
                                   : NULL);
    on_activity(fd, what, userdata);
}

static void on_idle(evutil_socket_t fd, short what, void *userdata) {
    Daemon *daemon = userdata;
    const Jobs *jobs = daemon->service.jobs;
    if (server_connections(daemon->server) == 0 && jobs_queued(jobs) == 0 &&
        jobs_running(jobs) == 0)
        on_stop(fd, what, userdata);
}

/* Nothing announces that an answer has gone stale, so this one wake-up also checks for that. */
static void on_watchdog(evutil_socket_t fd, short what, void *userdata) {
    sd_notify(0, "WATCHDOG=1");
    on_answers(fd, what, userdata);
}

static int make_events(Daemon *daemon, Error *error) {
    static const struct {
        int signal;
        event_callback_fn callback;
    } table[N_EVENTS] = {
        [EVENT_TERM] = {SIGTERM, on_stop}, [EVENT_INT] = {SIGINT, on_stop},
        [EVENT_HUP] = {SIGHUP, on_reload}, [EVENT_ACTIVITY] = {0, on_activity},
        [EVENT_CLOSED] = {0, on_closed},   [EVENT_ANSWERS] = {0, on_answers},
        [EVENT_IDLE] = {0, on_idle},       [EVENT_WATCHDOG] = {0, on_watchdog},
    };
    struct event_base *base = daemon->service.base = event_base_new();
    if (!base)
        return fail(error, EIO, "cannot make an event loop");
    for (size_t i = 0; i < N_EVENTS; i++) {
        daemon->events[i] = table[i].signal
                                ? evsignal_new(base, table[i].signal, table[i].callback, daemon)
                                : event_new(base, -1, i == EVENT_WATCHDOG ? EV_PERSIST : 0,
                                            table[i].callback, daemon);
        if (!daemon->events[i] || (table[i].signal && event_add(daemon->events[i], NULL) < 0))
            return fail_memory(error);
    }
    uint64_t watchdog_usec;
    if (sd_watchdog_enabled(false, &watchdog_usec) > 0)
        timer_arm(daemon->events[EVENT_WATCHDOG], watchdog_usec / 2);
    return 0;
}

static int lock_state(Daemon *daemon, Error *error) {
    const char *directory = daemon->options->state_directory;
    int r = directory_make(directory, 0700);
    daemon->lock_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (daemon->lock_fd < 0)
        return fail(error, errno, "cannot use the state directory %s: %s", directory,
                    strerror(r < 0 ? -r : errno));
    for (uint64_t deadline = now_usec() + LOCK_WAIT_USEC;
         flock(daemon->lock_fd, LOCK_EX | LOCK_NB) < 0; usleep(10 * MSEC)) {
        if (errno != EWOULDBLOCK)
            return fail(error, errno, "cannot lock the state directory %s: %s", directory,
                        strerror(errno));
        if (now_usec() > deadline)
            return fail(error, EBUSY, "another aiotuned is using the state directory %s",
                        directory);
    }
    return 0;
}

static int find_socket(Daemon *daemon, Error *error) {
    char **names = NULL;
    int n = sd_listen_fds_with_names(true, &names);
    for (int i = 0; i < n; i++) {
        if ((n == 1 || streq(names[i], "varlink")) &&
            sd_is_socket(SD_LISTEN_FDS_START + i, AF_UNIX, SOCK_STREAM, true) > 0)
            daemon->listen_fd = SD_LISTEN_FDS_START + i;
        free(names[i]);
    }
    free(names);
    if (n > 0)
        return daemon->listen_fd >= 0
                   ? 0
                   : fail(error, EINVAL, "systemd passed no Unix stream socket named varlink");
    daemon->listen_fd = listen_on(daemon->options->socket, error);
    daemon->owns_socket = daemon->listen_fd >= 0;
    return MIN(daemon->listen_fd, 0);
}

static int start(Daemon *daemon, Error *error) {
    Service *service = &daemon->service;
    struct event **events = daemon->events;
    int r = load_config(daemon->options, &service->config, error);
    if (r == 0)
        r = make_events(daemon, error);
    if (r == 0)
        r = lock_state(daemon, error);
    if (r == 0)
        r = store_open(service->state_directory, &service->store, error);
    if (r == 0)
        r = find_socket(daemon, error);
    if (r < 0)
        return r;

    service->connection_closed = events[EVENT_CLOSED];
    lookups_init(&service->lookups, service->base, &service->config);
    r = registry_new(&service->config, service->store, &service->lookups, events[EVENT_ANSWERS],
                     &service->registry, error);
    if (r == 0)
        r = jobs_new((JobsContext){service->base, &service->config, service->store,
                                   events[EVENT_ACTIVITY], events[EVENT_ANSWERS]},
                     &service->jobs, error);
    return r < 0 ? r : server_new(service, daemon->listen_fd, &daemon->server, error);
}

static void daemon_done(Daemon *daemon) {
    Service *service = &daemon->service;
    if (daemon->owns_socket)
        unlink(daemon->options->socket);
    close_indirect(&daemon->listen_fd);
    server_free(daemon->server);
    jobs_free(service->jobs);
    registry_free(service->registry);
    lookups_done(&service->lookups);
    store_close(service->store);
    close_indirect(&daemon->lock_fd);
    for (size_t i = 0; i < N_EVENTS; i++)
        event_release(daemon->events[i]);
    if (service->base)
        event_base_free(service->base);
    config_clear(&service->config);
}

int daemon_run(const DaemonOptions *options, Error *error) {
    CLEANUP(daemon_done)
    Daemon daemon = {
        .options = options,
        .service = {.state_directory = options->state_directory, .start_usec = now_usec()},
        .lock_fd = -1,
        .listen_fd = -1,
    };
    int r = start(&daemon, error);
    if (r < 0)
        return r;
    log_line(LOG_INFO, "version %s is ready", AIOTUNE_VERSION);
    sd_notify(0, "READY=1");
    r = event_base_dispatch(daemon.service.base) < 0 ? fail(error, EIO, "the event loop failed")
                                                     : 0;
    sd_notify(0, "STOPPING=1");
    return r;
}
