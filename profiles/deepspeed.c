/* A DeepSpeed training job. It has a transfer's knobs, and the same settings are the plainest. */
#include "profiles/aio.h"
#include "profiles/profile.h"

static int compare(Setting a, Setting b) {
    return transfer_profile.compare(a, b);
}

const Profile deepspeed_profile = {.name = "deepspeed", .knobs = &aio_knobs, .compare = compare};
