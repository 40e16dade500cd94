/* ds_nvme_tune's options, so that `tunectl sweep` can stand in for it. The parser takes `_` for
 * `-`, which covers those that we share. */
#include "consumers/deepspeed/client/client.h"
#include "consumers/transfer/client/sweep_file.h"

static const Option compat_options[] = {
    {"nvme_dir", "DIR", "as ds_nvme_tune: this and any further directories, all at once"},
    {"io_dir", "DIR"},
    {"loops", "N"},
    {"log_dir", "DIR"},
    {"flush_page_cache"},
    {"no_sudo"},
    {"verbose"},
    {"gpu"},
    {"gds"},
    {0},
};

static const struct {
    const char *name, *why;
} needless[] = {
    {"loops", "trials are repeated as often as the noise calls for"},
    {"log_dir", "the daemon stores every trial; see tunectl history"},
    {"flush_page_cache", "direct I/O bypasses the page cache"},
    {"no_sudo", "a sweep needs no sudo"},
    {"verbose", "tunectl show --trials lists every trial"},
};

/* Turns --nvme_dir into operands and --together, and tells of options that mean nothing here. */
static int translate(Arguments *arguments, Error *error) {
    static const Option together = {"together"};
    if (option_text(arguments, "gpu") || option_text(arguments, "gds"))
        return fail(error, EINVAL,
                    "--%s is refused: only transfers to and from host memory are measured",
                    option_text(arguments, "gds") ? "gds" : "gpu");
    for (size_t i = 0; i < LENGTH(needless); i++)
        if (option_text(arguments, needless[i].name))
            notice("--%s has no meaning here: %s", needless[i].name, needless[i].why);

    size_t first = 0;
    FOR_EACH(given, arguments->given) {
        if (!streq(given->option->name, "nvme_dir") && !streq(given->option->name, "io_dir"))
            continue;
        LIST_ADD(arguments->operands);
        /* They go before the plain operands, in the order given. */
        const char **operands = arguments->operands.items + first;
        first++;
        memmove(operands + 1, operands, (arguments->operands.n - first) * sizeof *operands);
        *operands = given->value;
    }
    if (first > 0 && arguments->operands.n > 1)
        *LIST_ADD(arguments->given) = (Given){.option = &together, .value = ""};
    return 0;
}

const ClientOps transfer_client = {
    .extensions = {{.verb = "sweep",
                    .options = {compat_options},
                    .details = "The options and the sweep files of ds_nvme_tune work too."}},
    .translate = translate,
    .read_sweep_file = sweep_file_read,
    .advise = deepspeed_advise,
};
