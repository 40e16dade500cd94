#include "consumers/deepspeed/client/record/repeats.h"

#include "base/random.h"

/* Start-up can go through the files twice in the same way, so it takes three to be sure. */
enum { ENOUGH_STEPS = 3 };

/* Passes that only read may be the micro-batches of a step whose writes are yet to come. So they
 * take more of them to be sure, or this long. */
enum { ENOUGH_PASSES = 33 };
#define ENOUGH_PASSES_USEC (2 * MINUTE)

/* In a pass with no writes, a tied tensor under checkpointing is read up to this many times. */
enum { MOST_READS_IN_PASS = 4 };

/* Stands for the transfers of a step, in any order. */
typedef struct Signature {
    uint64_t sum;
    size_t reads, writes;
    size_t optimizer_reads, optimizer_writes;
} Signature;

static void sign(Signature *signature, const Transfer *transfer) {
    bool writes = transfer->direction == DIRECTION_WRITE;
    bool of_optimizer = transfer->file->content != CONTENT_PARAMETERS;
    signature->sum += random_next(&(Random){(uintptr_t)transfer->file + writes});
    signature->reads += !writes;
    signature->writes += writes;
    signature->optimizer_reads += of_optimizer && !writes;
    signature->optimizer_writes += of_optimizer && writes;
}

/* Saving a checkpoint copies the optimizer's files, which looks like reads with no writes. */
static bool could_be_step(Signature signature, Direction of_anchor) {
    return signature.reads > 0 && signature.optimizer_reads == signature.optimizer_writes &&
           (of_anchor == DIRECTION_WRITE || signature.writes == 0);
}

/* Cuts the log after every `each`-th transfer that is like the anchor, counted back from it. */
static Repeats find_with_anchor(const RankLog *log, const Transfer *anchor, unsigned each) {
    const Transfer *start = log->transfers.items;
    Repeats found = {0};
    Signature later = {0}, current = {0};
    Repeats later_step = {0};
    const Transfer *end = anchor + 1;
    unsigned seen = 0;
    sign(&current, anchor);
    for (const Transfer *transfer = anchor; transfer > start;) {
        transfer--;
        if (transfer->file == anchor->file && transfer->direction == anchor->direction &&
            ++seen == each) {
            bool is_alike = current.sum == later.sum && could_be_step(current, anchor->direction);
            if (!is_alike && found.steps > 0)
                break;
            if (is_alike && found.steps == 0)
                found = later_step;
            found.steps += is_alike;
            later = current;
            later_step = (Repeats){.steps = 1,
                                   .first = (size_t)(transfer + 1 - start),
                                   .end = (size_t)(end - start),
                                   .usec = end[-1].closed.usec - transfer->closed.usec};
            current = (Signature){0};
            end = transfer + 1;
            seen = 0;
        }
        sign(&current, transfer);
    }
    return found;
}

/* A step writes each file at most once, so any written file marks its period. */
static const Transfer *last_write(const RankLog *log, bool of_state) {
    for (size_t i = log->transfers.n; i-- > 0;) {
        const Transfer *transfer = &log->transfers.items[i];
        if (transfer->direction == DIRECTION_WRITE &&
            (!of_state || transfer->file->content == CONTENT_STATE))
            return transfer;
    }
    return NULL;
}

static Repeats find_passes(const RankLog *log, const Transfer *write) {
    const Transfer *last = &log->transfers.items[log->transfers.n - 1];
    Repeats best = {0};
    for (unsigned each = 1; each <= MOST_READS_IN_PASS && last != write; each++) {
        Repeats found = find_with_anchor(log, last, each);
        bool follows_writes = !write || &log->transfers.items[found.first] > write;
        if (follows_writes &&
            found.steps * (found.end - found.first) > best.steps * (best.end - best.first))
            best = found;
        /* A multiple of the period would repeat as well. */
        if (best.steps > 0 && best.end - best.first > each)
            break;
    }
    best.is_enough = best.steps >= ENOUGH_PASSES ||
                     (best.steps >= ENOUGH_STEPS && best.steps * best.usec >= ENOUGH_PASSES_USEC);
    return best;
}

/* Loading a model writes its files one by one, each after its read. A step reads first. */
static bool reads_in_a_pass(const RankLog *log, Repeats found) {
    for (size_t i = found.first + 1; i < found.end; i++)
        if (log->transfers.items[i - 1].direction == DIRECTION_READ &&
            log->transfers.items[i].direction == DIRECTION_READ)
            return true;
    return false;
}

Repeats repeats_find(const RankLog *log) {
    if (log->transfers.n == 0)
        return (Repeats){0};
    const Transfer *write = last_write(log, log->has_optimizer);
    Repeats found = write ? find_with_anchor(log, write, 1) : (Repeats){0};
    found.is_enough = found.steps >= ENOUGH_STEPS;
    if (log->has_optimizer || reads_in_a_pass(log, found))
        return found;
    return find_passes(log, write);
}
