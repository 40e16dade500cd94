/* A fio job file that replays the setting. */
#include <ctype.h>

#include "client/formats/formats.h"

/* A job file has no quoting, and gives meanings to `$`, `:`, `;` and `#`. */
static bool is_plain(const char *path) {
    for (const char *c = path; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("/._-+@", *c) && !(*c == ' ' && c[1]))
            return false;
    return strlen(path) < 200;
}

static void print(FILE *out, const Mount *mount) {
    const Workload *workload = &mount->result.workload;
    Aio aio = aio_from_setting(mount->result.setting);
    uint64_t slice = round_down(workload->io_size / aio.threads, 4 * KIB);
    fprintf(out, "# Replays %s on %s.\n[global]\n", AIO_TEXT(aio),
            PRINTABLE(mount->result.device.model));
    if (mount->path && is_plain(mount->path))
        fprintf(out, "directory=%s\n", mount->path);
    else
        fputs("# Run fio from a directory on the drive.\n", out);
    fprintf(out, "ioengine=%s\ndirect=1\nthread\ngroup_reporting\noverwrite=1\n",
            engine_names[workload->engine]);
    fprintf(out, "numjobs=%u\nsize=%ju\noffset_increment=%ju\n", aio.threads, (uintmax_t)slice,
            (uintmax_t)slice);
    fprintf(out, "bs=%ju\niodepth=%u\n", (uintmax_t)MIN(aio.block_size, slice), aio.queue_depth);
    fprintf(out, "iodepth_batch_submit=%u\n", aio.single_submit ? 1 : aio.queue_depth);
    fprintf(out, "iodepth_batch_complete_min=%u\n", aio.overlap_events ? 1 : aio.queue_depth);
    fprintf(out, "iodepth_batch_complete_max=%u\n", aio.queue_depth);

    for (Direction d = DIRECTION_WRITE; d >= DIRECTION_READ; d--) {
        bool measured = d == DIRECTION_READ ? workload->read : workload->write;
        for (uint32_t rank = 0; measured && rank < workload->ranks; rank++)
            fprintf(out, "\n[%s-rank%u]\nrw=%s\nfilename=aiotune-replay.%u\n%s", direction_names[d],
                    rank, direction_names[d], rank, rank == 0 ? "stonewall\n" : "");
    }
    /* In jobs of their own, or a quick thread would remove a file before a slow one opens it. */
    for (uint32_t rank = 0; rank < workload->ranks; rank++)
        fprintf(out,
                "\n[remove-rank%u]\nfilename=aiotune-replay.%u\nstonewall\nnumjobs=1\nsize=4k\nbs="
                "4k\nstats=0\nunlink=1\n",
                rank, rank);
}

const Format fio_format = {
    .name = "fio",
    .pattern = "^# Replays " ANY_LINE "(((# Run fio |\\[(global|(read|write|remove)-rank[0-9]+)]|"
               "(directory|ioengine|direct|overwrite|numjobs|size|offset_increment|bs|iodepth[a-z_]"
               "*|rw|filename|stats|unlink)=)[^\n]*|thread|group_reporting|stonewall)?\n)+$",
    .needs_aio = true,
    .needs_mount = true,
    .print = print,
};
