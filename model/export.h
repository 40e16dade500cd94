/* Results on their way from one host to another. */
#pragma once

#include "model/choice.h"

#define EXPORT_FORMAT "aiotune-export"
enum { EXPORT_VERSION = 3 };

/* Of a whole export, both when tunectl writes one and when it reads one. */
#define MAX_EXPORT_BYTES (512 * MIB)

#define DEFAULT_MAX_AGE_USEC (180 * DAY)

/* -EINVAL names the first figure that no sweep could have given. */
int export_check(const Export *export, Error *error);

/* From a file's text, checked, and with the results in the order in which they were stored. */
int export_parse(const char *text, Export *ret, Error *error);

/* What keeps two devices from sharing a result, such as "model". NULL if nothing does. */
const char *device_kind_differs(const Device *a, const Device *b);

/* A seed must be of this very kind of drive. In a check, an array is also held against one of the
 * same drives with more or fewer members. */
typedef enum PeerUse { PEER_FOR_SEED, PEER_FOR_CHECK } PeerUse;

/* Offers the choice the results that suit the device. -ENOTSUP says why none is chosen. */
int peer_result_choose(const Export *export, const Device *device, PeerUse use, Choice *choice,
                       Error *error);
