/* aiotuned's command line. */
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/files.h"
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

static int parse(char **words, Arguments *arguments, uint64_t *ret_idle_usec, Error *error) {
    static const Option table[] = {
        {"socket", "PATH"}, {"state-dir", "DIR"}, {"config", "FILE"}, {"exit-idle", "TIME"},
        {"check-config"},   {"version"},          {"help"},           {0},
    };
    int r = arguments_parse(arguments, words, (const Option *[]){table, NULL}, true, error);
    if (r < 0)
        return r;
    if (words[r])
        return fail(error, EINVAL, "cannot use \"%s\" here", words[r]);
    return option_duration(arguments, "exit-idle", 0, INT64_MAX, ret_idle_usec, error);
}

int main(int argc, char **argv) {
    if (argc == 2 && streq(argv[1], "--worker"))
        return worker_main();

    CLEANUP(arguments_done) Arguments arguments = {0};
    DaemonOptions options = {0};
    Error error;
    int r = parse(argv + MIN(argc, 1), &arguments, &options.exit_idle_usec, &error);
    if (r < 0) {
        log_line(LOG_ERR, "%s; see aiotuned --help", error.message);
        return r == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
    }
    if (option_text(&arguments, "help"))
        return print(help);
    if (option_text(&arguments, "version"))
        return print("aiotuned " AIOTUNE_VERSION "\n");

    char socket[PATH_MAX], state[PATH_MAX], config[PATH_MAX];
    options.socket = make_absolute(option_text(&arguments, "socket") ?: SYSTEM_SOCKET, socket);
    options.state_directory =
        make_absolute(option_text(&arguments, "state-dir") ?: DEFAULT_STATE_DIRECTORY, state);
    options.config = make_absolute(option_text(&arguments, "config") ?: DEFAULT_CONFIG, config);
    prepare_process();
    r = option_text(&arguments, "check-config") ? daemon_check_config(&options, &error)
                                                : daemon_run(&options, &error);
    if (r < 0)
        log_line(LOG_ERR, "%s", error.message);
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
