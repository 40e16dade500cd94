/* A DeepSpeed config: where its sections are, and what they ask for. */
#pragma once

#include <math.h>

#include "base/text_file.h"
#include "consumers/deepspeed/client/config/hjson.h"
#include "consumers/deepspeed/client/config/keys.h"
#include "model/findings.h"

/* Values as DeepSpeed takes them. It validates with pydantic, which converts generously: "4" and
 * 4.0 are integers, and "yes" and 1 are true. Each of these functions takes a NULL member. */

/* TRISTATE_UNSET if it is neither true nor false. */
Tristate value_boolean(const Member *member);

/* NAN if it is no such number. An integer is a double too, since Python's have no limit. */
double value_integer(const Member *member);
double value_real(const Member *member);

/* What Python's `if` makes of it, for the keys that DeepSpeed reads with no validation. */
bool value_is_truthy(const Member *member);

/* Whether it is there, and not null. */
static inline bool value_is_set(const Member *member) {
    return member && member->kind != HJSON_NULL;
}

static inline const char *value_text(const Member *member, const char *fallback) {
    return member && member->string ? member->string : fallback;
}

/* Hugging Face's trainers fill in "auto". If none does, DeepSpeed uses the key's default. */
static inline bool value_is_auto(const Member *member) {
    return streq(value_text(member, ""), "auto");
}

/* The only stage that swaps to a drive, and a stage that is "auto" or not valid. */
enum { STAGE_SWAPPING = 3, STAGE_UNKNOWN = -1 };

/* offload_param or offload_optimizer. */
typedef struct Offload {
    const Member *section;
    const char *nvme_path; /* NULL if it has none, or leaves it to a trainer. */
    bool to_nvme;          /* Its device is nvme. */
    bool swaps;            /* And the stage does not rule that out. */
} Offload;

/* A member that the file lacks is NULL. */
typedef struct DsConfig {
    TextFile file; /* Set by ds_config_read() alone. */
    Member *top;
    const Member *root; /* The top level, or the config that a trainer's file wraps. */
    const Member *zero, *aio, *bf16, *fp16;
    const Member *writer; /* That of fast checkpoints. */
    const char *optimizer_type;
    int stage;
    Offload parameters, optimizer;
    StringList nvme_paths; /* Of the offloads that go to NVMe; or if none does, of all. */
    bool swaps;
    bool uses_gds; /* Transfers go straight to GPU memory. */
} DsConfig;

/* Both fill in a zeroed config, which needs ds_config_done() on failure too.
 * "-" is stdin. The message names the file. */
int ds_config_read(const char *path, DsConfig *config, Error *error);
/* Borrows the text. Fails as hjson_parse(), and with -EMEDIUMTYPE for another kind of file. */
int ds_config_parse(const char *text, DsConfig *config, Error *error);
void ds_config_done(DsConfig *config);

static inline const Member *aio_member(const Member *section, AioKey key) {
    return hjson_find(section, aio_keys[key].name);
}

/* The next `aio` inside zero_optimization, after `after` or with NULL the first. */
const Member *ds_config_next_misplaced(const DsConfig *config, const Member *after);

/* A finding for each fault. `merge_command` is the fix for those that a merge mends, or NULL. */
Findings ds_config_check(const DsConfig *config, const char *merge_command);

/* What its aio section gives, or zeros if DeepSpeed would fail on that. */
Aio ds_config_setting(const DsConfig *config);

/* Gives the text with the setting in its aio section. A misplaced section is removed, and its
 * use_gds moved. Every other byte stays as it was. */
int ds_config_merge(const char *text, Aio setting, char **ret, Error *error);
