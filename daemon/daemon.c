#include "daemon/daemon.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <systemd/sd-daemon.h>

#include "base/files.h"
#include "daemon/common/log.h"
#include "daemon/registry/describe.h"
#include "daemon/registry/installations.h"
#include "daemon/registry/settings_watch.h"
#include "daemon/server/listen.h"
#include "daemon/server/server.h"
#include "proto/varlink.h"

#define DEFAULT_PUBLISH_DIRECTORY "/run/aiotune/mounts"
#define DEFAULT_METRICS_FILE "/run/aiotune/metrics/aiotune.prom"
#define LOCK_WAIT_USEC SEC /* For a daemon that is on its way out. */
#define LOCK_RETRY_USEC (10 * MSEC)

/* The published files notice a new version of a consumer's program after about this long, even if
 * nobody asks. */
#define INSTALLATIONS_LAST_USEC (10 * MINUTE)

enum {
    EVENT_TERM,
    EVENT_INT,
    EVENT_HUP,
    EVENT_ACTIVITY, /* Something that a call may be waiting for has happened. */
    EVENT_CLOSED,   /* A client has left. */
    EVENT_ANSWERS,  /* A mount or a result has changed. */
    EVENT_FACTS,    /* Something that results are held against may have changed. */
    EVENT_EXPIRY,   /* A result has reached max_age. */
    EVENT_IDLE,
    EVENT_WATCHDOG,
    N_EVENTS
};

/* Events get the middle one unless they are given another. */
enum { PRIORITY_FIRST, N_PRIORITIES = 3 };

typedef struct Daemon {
    const DaemonOptions *options;
    Service service;
    Server *server;
    Listener listener;
    SettingsWatch *settings_watch;
    int lock_fd;
    struct event *events[N_EVENTS];
} Daemon;

static void on_stop(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    Daemon *daemon = userdata;
    event_base_loopbreak(daemon->service.base);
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
    Daemon *daemon = userdata;
    server_wake(daemon->server);
    on_closed(fd, what, daemon);
}

/* Only the system's daemon publishes without being told where. */
static const char *publish_path(const Daemon *daemon, const char *configured, const char *usual) {
    if (configured)
        return configured;
    return streq(daemon->options->socket, SYSTEM_SOCKET) ? usual : NULL;
}

/* Sets one timer, for when the first of the fresh answers grows too old. */
static void await_expiry(Daemon *daemon, const MountListing *list) {
    uint64_t max_age_usec = daemon->service.config.max_age_usec;
    uint64_t oldest = UINT64_MAX;
    FOR_EACH(mount, list->mounts) {
        if (mount->result.status == STATUS_FRESH)
            oldest = MIN(oldest, mount->result.measured_at);
        FOR_EACH(answer, mount->answers)
            if (answer->status == STATUS_FRESH)
                oldest = MIN(oldest, answer->measured_at);
    }
    event_del(daemon->events[EVENT_EXPIRY]);
    if (max_age_usec == 0 || oldest == UINT64_MAX)
        return;
    uint64_t age_usec = less_by(unix_time(), oldest) * SEC;
    timer_arm(daemon->events[EVENT_EXPIRY], less_by(max_age_usec, age_usec) + SEC);
}

static void publish(Daemon *daemon) {
    Service *service = &daemon->service;
    SCOPED(MountListing) list = {0};
    SCOPED(HoldsReply) held = {0};
    Error error;
    /* The end of each look-up brings us here again. */
    if (installations_refresh(service->registry, less_by(now_usec(), INSTALLATIONS_LAST_USEC)) ||
        registry_is_locating(service->registry))
        return;
    if (daemon->settings_watch)
        settings_watch_add_drives(daemon->settings_watch);
    if (registry_list(service->registry, now_usec(), &list, &error) < 0 ||
        holds_describe(&service->jobs->holds, &held, &error) < 0) {
        log_line(LOG_WARNING, "cannot publish the answers: %s", error.message);
        return;
    }
    await_expiry(daemon, &list);

    const Config *config = &service->config;
    const char *directory =
        publish_path(daemon, config->publish_directory, DEFAULT_PUBLISH_DIRECTORY);
    const char *metrics_file = publish_path(daemon, config->metrics_file, DEFAULT_METRICS_FILE);
    if (directory || metrics_file)
        publisher_update(service->publisher, &list, &held.hold_times, directory, metrics_file);
}

static void on_answers(evutil_socket_t fd, short what, void *userdata) {
    publish(userdata);
    on_activity(fd, what, userdata);
}

/* If an answer turns out to have changed, the registry makes EVENT_ANSWERS active. */
static void on_facts(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    publish(userdata);
}

static void on_idle(evutil_socket_t fd, short what, void *userdata) {
    Daemon *daemon = userdata;
    const Queue *jobs = daemon->service.jobs;
    if (server_count_connections(daemon->server) == 0 && jobs_count_queued(jobs) == 0 &&
        jobs_running_id(jobs) == 0)
        on_stop(fd, what, userdata);
}

/* Some changes announce themselves to no one, so this wake-up also looks for those. */
static void on_watchdog(evutil_socket_t fd, short what, void *userdata) {
    sd_notify(0, "WATCHDOG=1");
    on_facts(fd, what, userdata);
}

static int make_events(Daemon *daemon, Error *error) {
    static const struct {
        event_callback_fn callback;
        int signal;
        short flags;
    } table[N_EVENTS] = {
        [EVENT_TERM] = {.callback = on_stop, .signal = SIGTERM},
        [EVENT_INT] = {.callback = on_stop, .signal = SIGINT},
        [EVENT_HUP] = {.callback = on_reload, .signal = SIGHUP},
        [EVENT_ACTIVITY] = {.callback = on_activity},
        [EVENT_CLOSED] = {.callback = on_closed},
        [EVENT_ANSWERS] = {.callback = on_answers},
        [EVENT_FACTS] = {.callback = on_facts},
        [EVENT_EXPIRY] = {.callback = on_facts},
        [EVENT_IDLE] = {.callback = on_idle},
        [EVENT_WATCHDOG] = {.callback = on_watchdog, .flags = EV_PERSIST},
    };
    struct event_base *base = event_base_new();
    daemon->service.base = base;
    if (!base || event_base_priority_init(base, N_PRIORITIES) < 0)
        return fail(error, EIO, "cannot make an event loop");
    for (size_t i = 0; i < N_EVENTS; i++) {
        struct event *event = table[i].signal
                                  ? evsignal_new(base, table[i].signal, table[i].callback, daemon)
                                  : event_new(base, -1, table[i].flags, table[i].callback, daemon);
        daemon->events[i] = event;
        if (!event || (table[i].signal && event_add(event, NULL) < 0))
            return fail_memory(error);
    }
    /* Publishing begins before any call hears of a change, so that the call can wait for it. */
    event_priority_set(daemon->events[EVENT_ANSWERS], PRIORITY_FIRST);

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

    uint64_t deadline_usec = now_usec() + LOCK_WAIT_USEC;
    while (flock(daemon->lock_fd, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK)
            return fail(error, errno, "cannot lock the state directory %s: %s", directory,
                        strerror(errno));
        if (now_usec() > deadline_usec)
            return fail(error, EBUSY, "another aiotuned is using the state directory %s",
                        directory);
        usleep(LOCK_RETRY_USEC);
    }
    return 0;
}

static int start_service(Daemon *daemon, Error *error) {
    Service *service = &daemon->service;
    struct event **events = daemon->events;
    service->connection_closed = events[EVENT_CLOSED];
    lookups_init(&service->lookups, service->base, &service->config);
    int r = publisher_new(service->base, events[EVENT_ACTIVITY], &service->publisher, error);
    if (r < 0)
        return r;
    r = registry_new(&service->config, service->store, &service->lookups, events[EVENT_ANSWERS],
                     &service->registry, error);
    if (r < 0)
        return r;
    daemon->settings_watch = settings_watch_new(service->base, events[EVENT_FACTS]);
    if (!daemon->settings_watch)
        log_line(LOG_WARNING, "cannot watch the drives' settings: %s", strerror(errno));
    return jobs_new(service->base, &service->config, service->store, events[EVENT_ACTIVITY],
                    events[EVENT_FACTS], &service->jobs, error);
}

static int start(Daemon *daemon, Error *error) {
    Service *service = &daemon->service;
    int r = load_config(daemon->options, &service->config, error);
    if (r == 0)
        r = make_events(daemon, error);
    if (r == 0)
        r = lock_state(daemon, error);
    if (r == 0)
        r = store_thread_new(service->base, service->state_directory, daemon->events[EVENT_ANSWERS],
                             &service->store, error);
    if (r == 0)
        r = listener_open(daemon->options->socket, &daemon->listener, error);
    if (r == 0)
        r = start_service(daemon, error);
    if (r == 0)
        r = server_new(service, daemon->listener.fd, &daemon->server, error);
    return r;
}

static void daemon_done(Daemon *daemon) {
    Service *service = &daemon->service;
    server_free(daemon->server);
    listener_close(&daemon->listener);
    jobs_free(service->jobs);
    settings_watch_free(daemon->settings_watch);
    registry_free(service->registry);
    lookups_done(&service->lookups);
    store_thread_free(service->store);
    publisher_free(service->publisher);
    log_stop_thread();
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
        .listener.fd = -1,
        .lock_fd = -1,
    };
    log_start_thread();
    int r = start(&daemon, error);
    if (r < 0)
        return r;
    log_line(LOG_INFO, "version %s is ready", AIOTUNE_VERSION);
    sd_notify(0, "READY=1");
    r = event_base_dispatch(daemon.service.base);
    sd_notify(0, "STOPPING=1");
    return r < 0 ? fail(error, EIO, "the event loop failed") : 0;
}
