/* A DeepSpeed training job. It has a transfer's knobs, and the same settings are the plainest. */
#include "profiles/profile.h"
#include "profiles/transfer.h"

const Profile deepspeed_profile = {
    .name = "deepspeed", .knobs = &aio_knobs, .compare = transfer_compare};
