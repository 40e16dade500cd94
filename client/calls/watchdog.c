#include "client/calls/watchdog.h"

#include <signal.h>
#include <sys/time.h>

#include "base/files.h"

#define MESSAGE "cannot run now: the daemon did not answer within the timeout"

static volatile sig_atomic_t wants_json;

/* A signal handler may not use stdio, so both texts are constants. */
static void on_alarm(int number) {
    (void)number;
    static const char line[] = "tunectl: " MESSAGE "\n";
    static const char document[] =
        "{\"message\": \"" MESSAGE "\", \"error\": \"" TUNER_INTERFACE ".NotNow\"}\n";
    write_all(STDERR_FILENO, line, sizeof line - 1);
    if (wants_json)
        write_all(STDOUT_FILENO, document, sizeof document - 1);
    _exit(EXIT_NOT_NOW);
}

int watchdog_start(const Command *command, uint64_t usec, Error *error) {
    wants_json = command->json;
    struct itimerval timer = {
        .it_value = {.tv_sec = (time_t)(usec / SEC), .tv_usec = (suseconds_t)(usec % SEC)}};
    sigset_t alarm_only;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    /* The mask is inherited, so whoever started us may have left the signal blocked. */
    if (sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL) < 0 ||
        sigprocmask(SIG_UNBLOCK, &alarm_only, NULL) < 0 || setitimer(ITIMER_REAL, &timer, NULL) < 0)
        return fail(error, EIO, "cannot set a timer: %s", strerror(errno));
    return 0;
}

void watchdog_stop(void) {
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}
