/* Settings on the wire.
 *
 * The first release knew only the aio knobs, and sent them as a plain object. A message therefore
 * has two fields for one setting: that object for the aio knobs, and one that names its knob set
 * for any others. */
#pragma once

#include "proto/aio.h"
#include "proto/schema.h"

extern const Codec aio_setting_codec, named_setting_codec;

bool is_aio_setting(const void *setting);
bool is_other_setting(const void *setting);

#define SETTING_FIELDS(Type, member, aio_name, other_name, ...)                         \
    NAMED_FIELD(aio_name, Type, member, AS_CUSTOM, .codec = &aio_setting_codec,         \
                .applies = is_aio_setting, __VA_ARGS__),                                \
        NAMED_FIELD(other_name, Type, member, AS_CUSTOM, .codec = &named_setting_codec, \
                    .applies = is_other_setting, .alias = true, __VA_ARGS__)

/* For a setting of any knobs, in a message that the first release did not have. */
#define AS_SETTING AS_CUSTOM, .codec = &named_setting_codec

DECLARE_SCHEMA(Aio)
