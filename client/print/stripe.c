#include "client/print/stripe.h"

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "proto/aio.h"

typedef struct Stripe {
    uint64_t chunk_bytes;
    uint64_t chunks; /* Of data, without copies and parity. */
} Stripe;

static uint64_t count_data_chunks(uint64_t level, uint64_t members) {
    switch (level) {
    case 0:
        return members;
    case 4:
    case 5:
        return less_by(members, 1);
    case 6:
        return less_by(members, 2);
    case 10:
        return members / 2;
    default:
        return 0;
    }
}

static bool skip(const char **cursor, const char *word) {
    if (!starts_with(*cursor, word))
        return false;
    *cursor += strlen(word);
    return true;
}

/* The topmost array of a layout such as "lvm on raid0 of 8 by 512 KiB on crypt", or zeros. */
static Stripe read_stripe(const char *layout) {
    const char *cursor = strstr(layout, "raid");
    uint64_t level;
    uint64_t members;
    if (!cursor || !skip(&cursor, "raid") || scan_count(&cursor, &level) < 0 ||
        !skip(&cursor, " of ") || scan_count(&cursor, &members) < 0 || !skip(&cursor, " by "))
        return (Stripe){0};
    const char *end = strstr(cursor, " on ") ?: strchr(cursor, '\0');
    Stripe stripe = {.chunks = count_data_chunks(level, members)};
    if (parse_size(PATH("%.*s", (int)(end - cursor), cursor), &stripe.chunk_bytes) < 0)
        return (Stripe){0};
    return stripe;
}

void stripe_check(const Result *answer, Findings *findings) {
    Stripe stripe = read_stripe(answer->device.layout);
    /* A stale answer may be for an array that has since been rebuilt. */
    if (stripe.chunk_bytes == 0 || !setting_is_aio(answer->setting) ||
        answer->status == STATUS_STALE)
        return;
    /* A block smaller than a stripe does no harm if the queue behind it covers the rest. Each
     * thread of each rank has a place of its own in the files. */
    Aio aio = aio_from_setting(answer->setting);
    uint64_t streams = (uint64_t)aio.threads * MAX(answer->workload.ranks, 1);
    uint64_t queue_bytes = (uint64_t)aio.block_size * aio.queue_depth;
    uint64_t reached = streams * howmany(queue_bytes, stripe.chunk_bytes);
    if (reached >= stripe.chunks)
        return;
    findings_add(findings, SEVERITY_NOTE, "stripe", NULL,
                 "%s's chunk of %s is too large for the advised setting (%s) to spread over its "
                 "members: the requests in flight cover %ju of a stripe's %ju chunks; a smaller "
                 "chunk or a deeper queue would reach the rest",
                 answer->device.name, SIZE_TEXT(stripe.chunk_bytes), AIO_TEXT(aio),
                 (uintmax_t)reached, (uintmax_t)stripe.chunks);
}
