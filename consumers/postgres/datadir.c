#include "consumers/postgres/datadir.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "consumers/postgres/installed.h"

static int read_version(DataDir *data, Error *error) {
    AUTO_FREE char *text = NULL;
    struct stat status = {0};
    int r = conf_read_text(PATH("%s/PG_VERSION", data->path), &text, NULL);
    if (r == 0 && stat(data->path, &status) < 0)
        r = -errno;
    if (r == -ENOENT || r == -ENOTDIR)
        return fail(error, ENOENT,
                    "%s is no data directory of PostgreSQL, as it has no PG_VERSION; name the one "
                    "that SHOW data_directory prints",
                    data->path);
    if (r == -EACCES)
        return fail(error, r,
                    "cannot read the cluster in %s: %s; run this as its owner, or as root on a "
                    "directory that root or that user owns",
                    data->path, strerror(-r));
    if (r < 0)
        return fail(error, r, "cannot read %s/PG_VERSION: %s", data->path, strerror(-r));
    uint64_t major = next_count(&(const char *){text});
    if (major == 0 || major > UINT32_MAX)
        return fail(error, ENOTSUP, "%s/PG_VERSION holds no version", data->path);
    data->major = (uint32_t)major;
    data->owner = status.st_uid;
    return 0;
}

/* Its lines are the pid, the data directory, and the time of the start. */
static void read_pid_file(DataDir *data) {
    AUTO_FREE char *text = NULL;
    if (conf_read_text(PATH("%s/postmaster.pid", data->path), &text, NULL) < 0)
        return;
    char *rest = text;
    uint64_t pid = next_count(&(const char *){strsep(&rest, "\n")});
    strsep(&rest, "\n");
    data->pid = pid <= INT_MAX ? (pid_t)pid : 0;
    data->started_at = next_count(&(const char *){rest ?: ""});
}

static void take_option(DataDir *data, const char *name, const char *value, Conf *options) {
    char spelled[KNOB_TEXT_SIZE];
    TEXT_SET(spelled, name);
    for (char *dash = strchr(spelled, '-'); dash; dash = strchr(dash, '-'))
        *dash = '_';
    if (streq(spelled, "config_file") && value[0] == '/')
        TEXT_SET(data->config_file, value);
    /* The next start may well have other options. */
    int known = data->pid ? settings_set(&options->settings, spelled, value) : -ENOENT;
    if (known < 0)
        return;
    options->origins[known].line = 1;
    TEXT_SET(options->origins[known].file, PATH("%s/" OPTIONS_FILE, data->path));
}

static void take_flag(DataDir *data, char flag, char *value, Conf *options) {
    if (flag == 'B')
        take_option(data, pg_name(PG_SHARED_BUFFERS), value, options);
    if (flag == 'N')
        take_option(data, pg_name(PG_MAX_CONNECTIONS), value, options);
    /* It names the folder of the configuration, which need not be that of the data. */
    if (flag == 'D' && value[0] == '/' && !data->config_file[0] &&
        access(PATH("%s/PG_VERSION", value), F_OK) < 0 &&
        access(PATH("%s/postgresql.conf", value), F_OK) == 0)
        TEXT_SET(data->config_file, PATH("%s/postgresql.conf", value));
    if (flag != 'c' && flag != '-')
        return;
    const char *name = strsep(&value, "=");
    if (value)
        take_option(data, name, value, options);
}

/* The file has the program's path, and then each argument in double quotes. */
static void read_options_file(DataDir *data, Conf *options) {
    AUTO_FREE char *text = NULL;
    if (conf_read_text(PATH("%s/" OPTIONS_FILE, data->path), &text, NULL) < 0)
        return;
    char *rest = text;
    const char *program = text_trim(strsep(&rest, "\""));
    if (program[0] == '/')
        TEXT_APPEND(data->last_bindir, "%.*s", (int)(path_last_name(program) - program - 1),
                    program);
    char flag = '\0';
    while (rest) {
        char *word = strsep(&rest, "\"");
        strsep(&rest, "\"");
        bool is_flag = word[0] == '-' && word[1];
        if (is_flag && word[2])
            take_flag(data, word[1], word + 2, options);
        else if (!is_flag)
            take_flag(data, flag, word, options);
        flag = (char)(is_flag && !word[2] ? word[1] : '\0');
    }
}

static int find_config_file(DataDir *data, Error *error) {
    const char *const places[] = {
        PATH("%s", data->config_file),
        PATH("%s/postgresql.conf", data->path),
        /* Debian keeps it apart from the data. */
        PATH("/etc/postgresql/%u/%s/postgresql.conf", data->major, path_last_name(data->path)),
    };
    for (size_t i = 0; i < LENGTH(places); i++) {
        if (stat(places[i], &(struct stat){0}) == 0) {
            TEXT_SET(data->config_file, places[i]);
            return 0;
        }
    }
    return fail(error, ENOTSUP,
                "the cluster in %s has no postgresql.conf, and its " OPTIONS_FILE
                " names none; start it once, or give --pg-data none to tune without it",
                data->path);
}

int datadir_read(const char *path, DataDir *ret, Error *error) {
    DataDir data = {0};
    if (strlen(path) >= sizeof data.path)
        return fail(error, EINVAL, "the path %s is longer than %d bytes", path, FOLDER_SIZE - 1);
    TEXT_SET(data.path, path);
    int r = read_version(&data, error);
    if (r < 0)
        return r;
    data.conf.settings = settings_built_in(data.major);
    Conf options = data.conf;
    read_pid_file(&data);
    read_options_file(&data, &options);

    r = find_config_file(&data, error);
    if (r == 0)
        r = conf_read(&data.conf, data.config_file, error);
    data.inherited = data.conf.settings;
    if (r == 0)
        r = conf_read(&data.conf, PATH("%s/" AUTO_CONF, path), error);
    if (r < 0)
        return r;
    FOR_EACH_NAME(name, &options.settings) {
        if (!options.origins[name].line)
            continue;
        data.conf.settings.values[name] = options.settings.values[name];
        data.conf.origins[name] = options.origins[name];
    }
    *ret = data;
    return 0;
}

int datadir_find_programs(const DataDir *data, const char *bindir, uid_t runner, Program *ret,
                          Error *error) {
    Program server = {0};
    int r = 0;
    if (bindir[0])
        r = installed_examine(bindir, &server, error);
    else if (runner != data->owner || installed_examine(data->last_bindir, &server, error) < 0 ||
             server.major != data->major)
        r = installed_find(data->major, &server, &(uint32_t){0}, error);
    if (r < 0)
        return r;
    if (server.major != data->major)
        return fail(error, ENOTSUP,
                    "the cluster in %s is of PostgreSQL %u, and %s has %s; name that version's "
                    "programs with --pg-bindir",
                    data->path, data->major, server.folder, server.version);
    *ret = server;
    return 0;
}

int datadir_ask_server(DataDir *data, const Program *server, Error *error) {
    PgSettings *settings = &data->conf.settings;
    FOR_EACH_NAME(name, settings) {
        if (origin_is(&data->conf.origins[name], OPTIONS_FILE))
            continue;
        const char *const arguments[] = {
            PATH("%s/postgres", server->folder),         "-C", pg_name(name), "-D", data->path,
            PATH("--config_file=%s", data->config_file), NULL};
        char value[KNOB_TEXT_SIZE];
        int r = installed_ask_value(arguments, data->owner, value, error);
        if (r < 0)
            return fail(error, r, "cannot read the settings of %s: %s", data->path, error->message);
        if (settings_set(settings, pg_name(name), value) < 0)
            return fail(error, ENOTSUP,
                        "the cluster in %s has %s = %s, which aiotune does not know", data->path,
                        pg_name(name), value);
    }
    return 0;
}
