#include "daemon/daemon.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <systemd/sd-daemon.h>

#include "base/files.h"
#include "daemon/common/log.h"
#include "daemon/server/server.h"
#include "proto/varlink.h"

#define DEFAULT_PUBLISH_DIRECTORY "/run/aiotune/mounts"
#define DEFAULT_METRICS_FILE "/run/aiotune/metrics/aiotune.prom"
#define LOCK_WAIT_USEC SEC /* For a daemon that is on its way out. */
#define LOCK_RETRY_USEC (10 * MSEC)

/* The published files notice a new version of a consumer's program after about this long, even if
 * nobody asks. */
#define INSTALLATIONS_LAST_USEC (10 * MINUTE)

/* Events get the middle one unless they are given another. */
enum { PRIORITY_FIRST, N_PRIORITIES = 3 };

typedef struct Daemon {
    const DaemonOptions *options;
    Service service;
    Server server;
    int settings_watch_fd;
    struct event *expiry; /* A result has reached max_age. */
    struct event *idle, *facts, *activity, *answers;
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
    if (registry_configure(&daemon->service.registry, &error) < 0)
        log_line(LOG_ERR, "cannot take up every configured mount: %s", error.message);
    config_clear(&old);
    log_line(LOG_INFO, "reloaded %s", daemon->options->config);
    sd_notify(0, "READY=1\nSTATUS=");
}

static void on_closed(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    Daemon *daemon = userdata;
    if (daemon->options->exit_idle_usec)
        timer_arm(daemon->idle, daemon->options->exit_idle_usec);
}

/* Something that a call may be waiting for has happened. */
static void on_activity(evutil_socket_t fd, short what, void *userdata) {
    Daemon *daemon = userdata;
    server_wake(&daemon->server);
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
    event_del(daemon->expiry);
    if (max_age_usec == 0 || oldest == UINT64_MAX)
        return;
    uint64_t age_usec = less_by(unix_time(), oldest) * SEC;
    timer_arm(daemon->expiry, less_by(max_age_usec, age_usec) + SEC);
}

static void publish(Daemon *daemon) {
    Service *service = &daemon->service;
    SCOPED(MountListing) list = {0};
    SCOPED(HoldsReply) held = {0};
    Error error;
    /* The end of each look-up brings us here again. */
    if (installations_refresh(&service->registry, less_by(now_usec(), INSTALLATIONS_LAST_USEC)) ||
        registry_is_locating(&service->registry))
        return;
    settings_watch_add_drives(daemon->settings_watch_fd);
    if (registry_list(&service->registry, now_usec(), &list, &error) < 0 ||
        holds_describe(&service->jobs.holds, &held, &error) < 0) {
        log_line(LOG_WARNING, "cannot publish the answers: %s", error.message);
        return;
    }
    await_expiry(daemon, &list);

    const Config *config = &service->config;
    const char *directory =
        publish_path(daemon, config->publish_directory, DEFAULT_PUBLISH_DIRECTORY);
    const char *metrics_file = publish_path(daemon, config->metrics_file, DEFAULT_METRICS_FILE);
    if (directory || metrics_file)
        publisher_update(&service->publisher, &list, &held, directory, metrics_file);
}

/* A mount or a result has changed. */
static void on_answers(evutil_socket_t fd, short what, void *userdata) {
    publish(userdata);
    on_activity(fd, what, userdata);
}

/* Something that results are held against may have changed. If so, on_answers() follows. */
static void on_facts(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    publish(userdata);
}

static void on_idle(evutil_socket_t fd, short what, void *userdata) {
    Daemon *daemon = userdata;
    const Queue *jobs = &daemon->service.jobs;
    if (daemon->server.connections.n == 0 && jobs_count_queued(jobs) == 0 &&
        jobs_running_id(jobs) == 0)
        on_stop(fd, what, userdata);
}

/* Some changes announce themselves to no one, so this wake-up also looks for those. */
static void on_watchdog(evutil_socket_t fd, short what, void *userdata) {
    sd_notify(0, "WATCHDOG=1");
    on_facts(fd, what, userdata);
}

/* The lock lasts as long as the process. */
static int lock_state(const char *directory, Error *error) {
    int r = directory_make(directory, 0700);
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return fail(error, errno, "cannot use the state directory %s: %s", directory,
                    strerror(r < 0 ? -r : errno));

    uint64_t deadline_usec = now_usec() + LOCK_WAIT_USEC;
    while (flock(fd, LOCK_EX | LOCK_NB) < 0) {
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

static int start(Daemon *daemon, Error *error) {
    Service *service = &daemon->service;
    struct event_base *base = event_base_new();
    if (!base || event_base_priority_init(base, N_PRIORITIES) < 0)
        return fail(error, EIO, "cannot make an event loop");
    service->base = base;
    processes_init(&service->processes, base, &service->config);

    must_watch(base, SIGTERM, EV_SIGNAL, on_stop, daemon);
    must_watch(base, SIGINT, EV_SIGNAL, on_stop, daemon);
    must_watch(base, SIGHUP, EV_SIGNAL, on_reload, daemon);
    uint64_t watchdog_usec;
    if (sd_watchdog_enabled(false, &watchdog_usec) > 0)
        timer_arm(must(event_new(base, -1, EV_PERSIST, on_watchdog, daemon)), watchdog_usec / 2);
    service->connection_closed = must_make_timer(base, on_closed, daemon);
    daemon->idle = must_make_timer(base, on_idle, daemon);
    daemon->expiry = must_make_timer(base, on_facts, daemon);
    daemon->facts = must_make_timer(base, on_facts, daemon);
    daemon->activity = must_make_timer(base, on_activity, daemon);
    daemon->answers = must_make_timer(base, on_answers, daemon);
    /* Publishing begins before any call hears of a change, so that the call can wait for it. */
    event_priority_set(daemon->answers, PRIORITY_FIRST);
    daemon->settings_watch_fd = settings_watch_start(daemon->facts);
    if (daemon->settings_watch_fd < 0)
        log_line(LOG_WARNING, "cannot watch the drives' settings: %s", strerror(errno));

    int r = load_config(daemon->options, &service->config, error);
    if (r == 0)
        r = lock_state(service->state_directory, error);
    if (r == 0)
        r = store_thread_start(&service->store, service->state_directory, daemon->answers, error);
    if (r == 0)
        r = server_start(&daemon->server, service, daemon->options->socket, error);
    if (r == 0)
        r = publisher_start(&service->publisher, daemon->activity, error);
    if (r == 0)
        r = registry_start(&service->registry, &service->store, &service->processes,
                           daemon->answers, error);
    if (r == 0)
        r = jobs_start(&service->jobs, &service->store, &service->processes, daemon->activity,
                       daemon->facts, error);
    return r;
}

/* Undoes what would outlast the process, and finishes the writes. It may follow a failed start. */
static void stop(Daemon *daemon) {
    server_stop(&daemon->server);
    jobs_stop(&daemon->service.jobs);
    store_thread_stop(&daemon->service.store);
    processes_kill_all(&daemon->service.processes);
    thread_drain(&daemon->service.publisher.thread);
}

int daemon_run(const DaemonOptions *options, Error *error) {
    /* Static, since the threads use it until the process ends. Nothing in it is freed. */
    static Daemon daemon;
    daemon = (Daemon){
        .options = options,
        .service = {.state_directory = options->state_directory, .start_usec = now_usec()},
        .server.fd = -1,
    };
    log_start_thread();
    int r = start(&daemon, error);
    if (r == 0) {
        log_line(LOG_INFO, "version %s is ready", AIOTUNE_VERSION);
        sd_notify(0, "READY=1");
        if (event_base_dispatch(daemon.service.base) < 0)
            r = fail(error, EIO, "the event loop failed");
        sd_notify(0, "STOPPING=1");
    }
    stop(&daemon);
    log_stop_thread();
    return r;
}
