/* What Seastar and the kernel's iocost read, from `bench limits`. */
#include <math.h>
#include <utf8proc.h>

#include "client/formats/formats.h"
#include "client/print/print.h"

#define SMALL_WRITE_BYTES (4 * KIB) /* The least that the IOPS of writes are measured with. */

/* A key of the output, and where in the study its value is. A list ends with one that has no name.
 */
typedef struct Key {
    const char *name;
    Direction direction;
    const char *row, *figure;
} Key;

/* 0 if it was not measured. */
static double find_measured(const Study *limits, const Key *key) {
    FOR_EACH(table, limits->tables) {
        FOR_EACH(row, table->rows) {
            const Figure *figure = row_figure(row, key->figure);
            if (figure && streq(row->series, direction_names[key->direction]) &&
                streq(row->label, key->row))
                return figure->value;
        }
    }
    return 0;
}

/* A scheduler plans for a rate that lasts, so no write figure may exceed the sustained one. */
static double cap_at_sustained(const Sustained *sustained, const Key *key, double value) {
    if (!sustained->cliff_bytes || key->direction != sustained->direction)
        return value;
    double most = (double)sustained->sustained_bytes_per_second;
    return MIN(value, streq(key->figure, "iops") ? most / SMALL_WRITE_BYTES : most);
}

static void remark_on_writes(const Study *limits) {
    const Sustained *sustained = &limits->sustained;
    if (sustained->cliff_bytes)
        notice(
            "the write figures are held to the %s that the drive sustains once %s has been written",
            RATE_TEXT(sustained->sustained_bytes_per_second), SIZE_TEXT(sustained->cliff_bytes));
    else if (!sustained->direction)
        notice("the write figures are from a short run%s, and may be those of a cache; for lasting "
               "ones, run tunectl bench limits --sustained",
               limits->writes_after_bytes
                   ? PATH(", after %s of writes", SIZE_TEXT(limits->writes_after_bytes))
                   : "");
}

/* A zero would stop either reader, so a figure that is missing is an error. */
static int print_keys(FILE *out, const Study *limits, const Key *keys, const char *before,
                      const char *between, Error *error) {
    for (const Key *key = keys; key->name; key++) {
        long long value =
            llround(cap_at_sustained(&limits->sustained, key, find_measured(limits, key)));
        if (value == 0)
            return fail(error, ENODATA,
                        "run %ju did not measure %s; run tunectl bench limits with larger budgets",
                        (uintmax_t)limits->run, key->name);
        fprintf(out, "%s%s%s%lld", before, key->name, between, value);
    }
    fputc('\n', out);
    remark_on_writes(limits);
    return 0;
}

/* YAML refuses or folds many characters, even in quotes, so all but printable ASCII is escaped. */
static void print_yaml_string(FILE *out, const char *text) {
    fputc('"', out);
    while (*text) {
        utf8proc_int32_t code = 0;
        text += MAX(utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code), 1);
        if (code == '"' || code == '\\')
            fprintf(out, "\\%c", code);
        else if (code >= ' ' && code <= '~')
            fputc(code, out);
        else if (code <= UINT16_MAX)
            fprintf(out, "\\u%04x", (unsigned)code);
        else
            fprintf(out, "\\U%08x", (unsigned)code);
    }
    fputc('"', out);
}

static int print_seastar(FILE *out, const Study *limits, const char *mount_point, Error *error) {
    static const Key keys[] = {
        {"read_iops", DIRECTION_READ, "seastar random", "iops"},
        {"read_bandwidth", DIRECTION_READ, "seastar bandwidth", "bandwidth"},
        {"write_iops", DIRECTION_WRITE, "seastar random", "iops"},
        {"write_bandwidth", DIRECTION_WRITE, "seastar bandwidth", "bandwidth"},
        {0},
    };
    if (!mount_point || !text_is_utf8(mount_point, strlen(mount_point)))
        return fail(error, ENOTSUP, "YAML needs a mount point in UTF-8; name it with --mountpoint");
    fputs("disks:\n  - mountpoint: ", out);
    print_yaml_string(out, mount_point);
    return print_keys(out, limits, keys, "\n    ", ": ", error);
}

static int print_iocost(FILE *out, const Study *limits, const char *mount_point, Error *error) {
    static const Key keys[] = {
        {"rbps", DIRECTION_READ, "iocost bandwidth", "bandwidth"},
        {"rseqiops", DIRECTION_READ, "iocost sequential", "iops"},
        {"rrandiops", DIRECTION_READ, "iocost random", "iops"},
        {"wbps", DIRECTION_WRITE, "iocost bandwidth", "bandwidth"},
        {"wseqiops", DIRECTION_WRITE, "iocost sequential", "iops"},
        {"wrandiops", DIRECTION_WRITE, "iocost random", "iops"},
        {0},
    };
    (void)mount_point;
    char number[32];
    if (limits->device.layout[0])
        return fail(error, ENOTSUP,
                    "iocost takes a model for a whole disk, and %s is %s; measure a member drive",
                    limits->device.name, limits->device.layout);
    if (file_read_text(PATH("/sys/class/block/%s/dev", limits->device.name), number,
                       sizeof number) < 0)
        return fail(error, ENOTSUP, "%s is no block device of this host", limits->device.name);
    fprintf(out, "%s ctrl=user model=linear", number);
    return print_keys(out, limits, keys, " ", "=", error);
}

const Format seastar_format = {
    .name = "seastar",
    .pattern =
        "^disks:\n  - mountpoint: \"" ANY_LINE "(    (read|write)_(iops|bandwidth): [0-9]+\n){4}$",
    .print_limits = print_seastar,
};

const Format iocost_format = {
    .name = "iocost",
    .pattern = "^[0-9]+:[0-9]+ ctrl=user model=linear( [a-z]+=[0-9]+){6}\n$",
    .print_limits = print_iocost,
};
