#include "client/cli/command.h"

#include <signal.h>
#include <sys/time.h>

int command_operand_id(const Command *command, size_t index, const char *what, uint64_t *ret,
                       Error *error) {
    const char *text = command->arguments.operands.items[index];
    if (parse_count(text, ret) < 0)
        return fail(error, EINVAL, "\"%s\" is not the number of a %s", text, what);
    return 0;
}

void print_object(Command *command, json_object *object) {
    command->printed_json = puts(must(json_pretty(object))) >= 0;
    json_object_put(object);
}

void print_json(Command *command, const Schema *schema, const void *value) {
    if (command->json)
        print_object(command, must(schema_encode(schema, value)));
}

void print_json_list(Command *command, json_object *array, const char *key, bool always) {
    if (!command->json)
        return;
    if (json_object_array_length(must(array)) == 1 && !always) {
        print_object(command, json_object_get(json_object_array_get_idx(array, 0)));
        return;
    }
    json_object *object = json_object_new_object();
    must_succeed(json_add(object, key, json_object_get(array)));
    print_object(command, object);
}

void json_append(json_object *array, const Schema *schema, const void *value) {
    must_succeed(json_object_array_add(must(array), must(schema_encode(schema, value))));
}

static struct {
    const char *for_stdout, *for_stderr;
    ExitStatus status;
} watchdog;

static void on_alarm(int number) {
    (void)number;
    write_all(STDERR_FILENO, watchdog.for_stderr, strlen(watchdog.for_stderr));
    write_all(STDOUT_FILENO, watchdog.for_stdout, strlen(watchdog.for_stdout));
    _exit((int)watchdog.status);
}

void watchdog_start(uint64_t usec, const char *for_stdout, const char *for_stderr,
                    ExitStatus status) {
    watchdog.for_stdout = for_stdout;
    watchdog.for_stderr = for_stderr;
    watchdog.status = status;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);

    /* The mask is inherited, so whoever started us may have left the signal blocked. */
    sigset_t alarm_only;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);

    struct timeval delay = {.tv_sec = (time_t)(usec / SEC), .tv_usec = (suseconds_t)(usec % SEC)};
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = delay}, NULL);
}

void watchdog_stop(void) {
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

const char *format_time(uint64_t seconds, char *buffer) {
    struct tm parts;
    if (!localtime_r(&(time_t){(time_t)seconds}, &parts) ||
        strftime(buffer, UNIT_TEXT_SIZE, "%Y-%m-%d %H:%M", &parts) == 0)
        text_copy(buffer, UNIT_TEXT_SIZE, "?");
    return buffer;
}
