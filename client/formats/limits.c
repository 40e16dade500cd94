/* What Seastar and the kernel's iocost read, from `bench limits`. */
#include "base/files.h"
#include "base/text.h"
#include "client/formats/formats.h"
#include "render/tables.h"

typedef struct Key {
    const char *name, *direction, *row, *figure;
} Key;

/* A zero would stop either consumer, so a figure that is missing is an error. */
static int find_values(const Study *limits, const Key *keys, size_t n, uint64_t *ret,
                       Error *error) {
    for (size_t i = 0; i < n; i++) {
        ret[i] = 0;
        FOR_EACH(sheet, limits->tables)
            FOR_EACH(line, sheet->rows)
                if (streq(line->series, keys[i].direction) && streq(line->label, keys[i].row) &&
                    row_figure(line, keys[i].figure))
                    ret[i] = (uint64_t)(row_figure(line, keys[i].figure)->value + 0.5);
        if (ret[i] == 0)
            return fail(error, ENODATA,
                        "run %ju did not measure %s; run tunectl bench limits with larger budgets",
                        (uintmax_t)limits->run, keys[i].name);
    }
    return 0;
}

static int print_seastar(FILE *out, const Study *limits, const char *mount_point, Error *error) {
    static const Key keys[] = {{"read_iops", "read", "seastar random", "iops"},
                               {"read_bandwidth", "read", "seastar bandwidth", "bandwidth"},
                               {"write_iops", "write", "seastar random", "iops"},
                               {"write_bandwidth", "write", "seastar bandwidth", "bandwidth"}};
    uint64_t values[LENGTH(keys)];
    if (!mount_point || !text_is_utf8(mount_point, strlen(mount_point)))
        return fail(error, ENOTSUP, "YAML needs a mount point in UTF-8; name it with --mountpoint");
    int r = find_values(limits, keys, LENGTH(keys), values, error);
    if (r < 0)
        return r;
    fputs("disks:\n  - mountpoint: \"", out);
    for (const char *c = mount_point; *c; c++)
        fprintf(out,
                (unsigned char)*c < ' ' || *c == 0x7F ? "\\x%02x"
                : strchr("\"\\", *c)                  ? "\\%c"
                                                      : "%c",
                *c);
    fputs("\"\n", out);
    for (size_t i = 0; i < LENGTH(keys); i++)
        fprintf(out, "    %s: %ju\n", keys[i].name, (uintmax_t)values[i]);
    return 0;
}

static int print_iocost(FILE *out, const Study *limits, const char *mount_point, Error *error) {
    static const Key keys[] = {{"rbps", "read", "iocost bandwidth", "bandwidth"},
                               {"rseqiops", "read", "iocost sequential", "iops"},
                               {"rrandiops", "read", "iocost random", "iops"},
                               {"wbps", "write", "iocost bandwidth", "bandwidth"},
                               {"wseqiops", "write", "iocost sequential", "iops"},
                               {"wrandiops", "write", "iocost random", "iops"}};
    (void)mount_point;
    uint64_t values[LENGTH(keys)];
    char number[32];
    if (limits->device.layout[0])
        return fail(error, ENOTSUP,
                    "iocost takes a model for a whole disk, and %s is %s; measure a member drive",
                    limits->device.name, limits->device.layout);
    if (file_read_text(PATH("/sys/class/block/%s/dev", limits->device.name), number,
                       sizeof number) < 0)
        return fail(error, ENOTSUP, "%s is no block device of this host", limits->device.name);
    int r = find_values(limits, keys, LENGTH(keys), values, error);
    if (r < 0)
        return r;
    fprintf(out, "%s ctrl=user model=linear", number);
    for (size_t i = 0; i < LENGTH(keys); i++)
        fprintf(out, " %s=%ju", keys[i].name, (uintmax_t)values[i]);
    fputc('\n', out);
    return 0;
}

const Format seastar_format = {.name = "seastar", .print_limits = print_seastar};
const Format iocost_format = {.name = "iocost", .print_limits = print_iocost};
