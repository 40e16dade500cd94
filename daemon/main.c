/* aiotuned's command line. */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/units.h"
#include "daemon/common/config.h"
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

/* The daemon leaves its working directory, so as to hold no mount busy. */
static const char *absolute(const char *path, char buffer[PATH_MAX]) {
    char directory[PATH_MAX];
    return path[0] == '/' || !getcwd(directory, sizeof directory)
               ? path
               : path_format(buffer, "%s/%s", directory, path);
}

static int check_config(const char *path, Error *error) {
    CLEANUP(config_clear) Config config = {0};
    return config_load(path, !streq(path, DEFAULT_CONFIG), &config, error);
}

static void prepare_process(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    signal(SIGPIPE, SIG_IGN);
    umask(0077);
    if (chdir("/") < 0)
        log_line(LOG_WARNING, "cannot leave the working directory: %s", strerror(errno));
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
    DaemonOptions options = {SYSTEM_SOCKET, DEFAULT_STATE_DIRECTORY, DEFAULT_CONFIG, 0};
    char socket[PATH_MAX], state[PATH_MAX], config[PATH_MAX];
    bool only_check = false;
    const char *wrong = NULL;
    opterr = 0;
    for (int option; !wrong && (option = getopt_long(argc, argv, "h", table, NULL)) != -1;) {
        if (option == 's')
            options.socket = absolute(optarg, socket);
        else if (option == 'd')
            options.state_directory = absolute(optarg, state);
        else if (option == 'c')
            options.config = absolute(optarg, config);
        else if (option == 'k')
            only_check = true;
        else if (option == 'w')
            return worker_main();
        else if (option == 'v' || option == 'h')
            return fputs(option == 'h' ? help : "aiotuned " AIOTUNE_VERSION "\n", stdout) < 0;
        else if (option != 'i' || parse_duration(optarg, &options.exit_idle_usec) < 0)
            wrong = argv[optind - 1];
    }
    if (wrong || optind < argc) {
        log_line(LOG_ERR, "cannot use \"%s\" here; see aiotuned --help",
                 wrong ? wrong : argv[optind]);
        return 2;
    }

    prepare_process();
    Error error;
    int r = only_check ? check_config(options.config, &error) : daemon_run(&options, &error);
    if (r < 0)
        log_line(LOG_ERR, "%s", error.message);
    return r < 0;
}
