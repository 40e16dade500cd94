/* A DeepSpeed training job. It has a transfer's knobs, and the same settings are the plainest. */
#include "model/consumer.h"
#include "consumers/transfer/consumer.h"

const Consumer deepspeed_consumer = {
    .name = "deepspeed", .knobs = &aio_knobs, .compare = transfer_compare};
