/* Which result of another host's export a drive here is measured against. */
#pragma once

#include "model/choice.h"
#include "model/export.h"

/* A seed must be of this very kind of drive. In a check, an array is also held against one of the
 * same drives with more or fewer members. */
typedef enum PeerUse { PEER_FOR_SEED, PEER_FOR_CHECK } PeerUse;

/* Offers the choice the results that suit the device. -ENOTSUP says why none is chosen. */
int peer_result_choose(const Export *export, const Device *device, PeerUse use, Choice *choice,
                       Error *error);
