#include "consumers/deepspeed/client/record/leftovers.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/units.h"

/* More than a file's padding, so that some of it changes in each step. */
#define TAIL_BYTES (128 * KIB)
#define SECTOR_BYTES (4 * KIB)

/* The small tensors at a sub-group's end have no gradient file. */
#define MOST_UNSEEN_SHARE 0.01

static uint64_t usec_of(struct statx_timestamp time) {
    return (uint64_t)time.tv_sec * SEC + time.tv_nsec / 1000;
}

uint64_t path_birth_usec(const char *path) {
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_BTIME, &status) < 0 || !(status.stx_mask & STATX_BTIME))
        return 0;
    return usec_of(status.stx_btime);
}

void leftover_find(RankLog *log, SwapFile *file, const char *path) {
    struct statx status;
    if (log->started_usec && statx(AT_FDCWD, path, 0, STATX_MTIME, &status) == 0)
        log->has_optimizer |= usec_of(status.stx_mtime) >= log->started_usec;
    file->is_in_doubt = !log->started_usec || path_birth_usec(path) < log->started_usec;
    /* Opening it once the watch has begun would look like a transfer. */
    if (file->is_in_doubt)
        file->probe_fd = open(path, O_RDONLY | O_DIRECT | O_NONBLOCK | O_CLOEXEC);
}

/* If its last bytes change from one step to the next, the job writes it to the end. */
void leftover_probe(SwapFile *file) {
    if (!file->is_in_doubt || file->probe_fd < 0)
        return;
    size_t size = TAIL_BYTES + SECTOR_BYTES;
    AUTO_FREE uint64_t *tail = must(aligned_alloc(SECTOR_BYTES, size));
    off_t offset = (off_t)round_down(less_by(file->bytes, TAIL_BYTES), SECTOR_BYTES);
    ssize_t got = pread(file->probe_fd, tail, size, offset);
    if (got <= 0)
        return;
    uint64_t hash = 0;
    for (size_t i = 0; i < (size_t)got / sizeof *tail; i++)
        hash = random_next(&(Random){hash ^ tail[i]});
    file->is_in_doubt = !file->tail_hash || file->tail_hash == hash;
    file->tail_hash = hash;
}

/* A sub-group's files are named [STATE-]FIRST_LAST.tensor.swp, and those of its gradients
 * FIRST_LAST_gradient_OFFSET_LENGTH.tensor.swp, in elements. */
static uint64_t gradients_end_bytes(const RankLog *log, const SwapFile *state) {
    const char *group = strchr(state->name, '-') ? strrchr(state->name, '-') + 1 : state->name;
    size_t length = strcspn(group, ".");
    uint64_t end_bytes = 0;
    FOR_EACH(each, log->files) {
        const SwapFile *file = *each;
        if (strncmp(file->name, group, length) != 0 ||
            !starts_with(file->name + length, "_gradient_"))
            continue;
        const char *cursor = file->name + length + strlen("_gradient_");
        uint64_t offset = next_count(&cursor);
        cursor += *cursor == '_';
        uint64_t elements = next_count(&cursor);
        if (elements > 0)
            end_bytes = MAX(end_bytes, (offset + elements) * (file->bytes / elements));
    }
    return end_bytes;
}

bool leftover_size_holds(const RankLog *log, const SwapFile *file) {
    return !file->is_in_doubt ||
           (double)gradients_end_bytes(log, file) >= (1 - MOST_UNSEEN_SHARE) * (double)file->bytes;
}
