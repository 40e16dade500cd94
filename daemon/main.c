/* aiotuned's command line. */
#include <getopt.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/units.h"
#include "daemon/common/log.h"
#include "daemon/daemon.h"
#include "daemon/worker/worker.h"
#include "proto/varlink.h"

static const char help[] =
    "Usage: aiotuned [OPTION...]\n"
    "Runs I/O benchmark jobs, stores their results, and answers tunectl. Stays in the foreground.\n"
    "\n"
    "  --socket PATH     listen here (" SYSTEM_SOCKET ")\n"
    "  --state-dir DIR   keep the database here (" DEFAULT_STATE_DIRECTORY ")\n"
    "  --config FILE     read this and FILE.d/*.conf (" DEFAULT_CONFIG ")\n"
    "  --check-config    check the configuration, and exit\n"
    "  --exit-idle TIME  exit after this long with no client and no job\n"
    "  --version         print the version\n"
    "\n"
    "Example:\n"
    "  aiotuned --socket /tmp/try/aiotune.sock --state-dir /tmp/try/state\n";

enum { EXIT_USAGE = 2 };

typedef enum Action { ACTION_SERVE, ACTION_CHECK, ACTION_WORK, ACTION_HELP, ACTION_VERSION } Action;

typedef struct Arguments {
    Action action;
    DaemonOptions options;
    char socket[PATH_MAX], state_directory[PATH_MAX], config[PATH_MAX];
} Arguments;

/* The daemon leaves its working directory, so as to hold no mount busy. */
static const char *make_absolute(const char *path, char buffer[PATH_MAX]) {
    char directory[PATH_MAX];
    if (path[0] == '/' || !getcwd(directory, sizeof directory))
        return path;
    return path_format(buffer, "%s/%s", directory, path);
}

static int take_option(int option, const char *value, Arguments *arguments) {
    DaemonOptions *options = &arguments->options;
    switch (option) {
    case 's':
        options->socket = make_absolute(value, arguments->socket);
        return 0;
    case 'd':
        options->state_directory = make_absolute(value, arguments->state_directory);
        return 0;
    case 'c':
        options->config = make_absolute(value, arguments->config);
        return 0;
    case 'i':
        return parse_duration(value, &options->exit_idle_usec);
    case 'k':
        arguments->action = ACTION_CHECK;
        return 0;
    case 'w':
        arguments->action = ACTION_WORK;
        return 0;
    case 'h':
        arguments->action = ACTION_HELP;
        return 0;
    case 'v':
        arguments->action = ACTION_VERSION;
        return 0;
    default:
        return -EINVAL;
    }
}

/* Returns the first word that it cannot use, or NULL. */
static const char *parse_arguments(int argc, char **argv, Arguments *arguments) {
    static const struct option table[] = {
        {"socket", required_argument, NULL, 's'},
        {"state-dir", required_argument, NULL, 'd'},
        {"config", required_argument, NULL, 'c'},
        {"check-config", no_argument, NULL, 'k'},
        {"exit-idle", required_argument, NULL, 'i'},
        {"worker", no_argument, NULL, 'w'},
        {"version", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    opterr = 0;
    while (arguments->action != ACTION_HELP && arguments->action != ACTION_VERSION) {
        int option = getopt_long(argc, argv, "h", table, NULL);
        if (option == -1)
            return argv[optind];
        if (take_option(option, optarg, arguments) < 0)
            return argv[optind - 1];
    }
    return NULL;
}

static void prepare_process(void) {
    /* Each client takes a descriptor. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    /* With a heap for each thread, memory that one has freed would be of no use to the others. */
    mallopt(M_ARENA_MAX, 1);
    signal(SIGPIPE, SIG_IGN);
    umask(0077);
    if (chdir("/") < 0)
        log_line(LOG_WARNING, "cannot leave the working directory: %s", strerror(errno));
}

static int print(const char *text) {
    return fputs(text, stdout) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    Arguments arguments = {.options = {.socket = SYSTEM_SOCKET,
                                       .state_directory = DEFAULT_STATE_DIRECTORY,
                                       .config = DEFAULT_CONFIG}};
    const char *wrong = parse_arguments(argc, argv, &arguments);
    if (wrong) {
        log_line(LOG_ERR, "cannot use \"%s\" here; see aiotuned --help", wrong);
        return EXIT_USAGE;
    }
    if (arguments.action == ACTION_HELP)
        return print(help);
    if (arguments.action == ACTION_VERSION)
        return print("aiotuned " AIOTUNE_VERSION "\n");
    if (arguments.action == ACTION_WORK)
        return worker_main();

    prepare_process();
    Error error;
    int r = arguments.action == ACTION_CHECK ? daemon_check_config(&arguments.options, &error)
                                             : daemon_run(&arguments.options, &error);
    if (r < 0) {
        log_line(LOG_ERR, "%s", error.message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
