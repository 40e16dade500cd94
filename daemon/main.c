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

/* The daemon leaves its working directory, so as to hold no mount busy. */
static const char *make_absolute(const char *path, char buffer[PATH_MAX]) {
    char directory[PATH_MAX];
    if (path[0] == '/' || !getcwd(directory, sizeof directory))
        return path;
    return path_format(buffer, "%s/%s", directory, path);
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

static int refuse(const char *word) {
    log_line(LOG_ERR, "cannot use \"%s\" here; see aiotuned --help", word);
    return EXIT_USAGE;
}

int main(int argc, char **argv) {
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
    char socket[PATH_MAX], state_directory[PATH_MAX], config[PATH_MAX];
    DaemonOptions options = {.socket = SYSTEM_SOCKET,
                             .state_directory = DEFAULT_STATE_DIRECTORY,
                             .config = DEFAULT_CONFIG};
    bool only_check = false;
    opterr = 0;
    int option;
    while ((option = getopt_long(argc, argv, "h", table, NULL)) != -1) {
        switch (option) {
        case 's':
            options.socket = make_absolute(optarg, socket);
            break;
        case 'd':
            options.state_directory = make_absolute(optarg, state_directory);
            break;
        case 'c':
            options.config = make_absolute(optarg, config);
            break;
        case 'i':
            if (parse_duration(optarg, &options.exit_idle_usec) < 0)
                return refuse(argv[optind - 1]);
            break;
        case 'k':
            only_check = true;
            break;
        case 'w':
            return worker_main();
        case 'h':
            return print(help);
        case 'v':
            return print("aiotuned " AIOTUNE_VERSION "\n");
        default:
            return refuse(argv[optind - 1]);
        }
    }
    if (argv[optind])
        return refuse(argv[optind]);

    prepare_process();
    Error error;
    int r = only_check ? daemon_check_config(&options, &error) : daemon_run(&options, &error);
    if (r < 0) {
        log_line(LOG_ERR, "%s", error.message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
