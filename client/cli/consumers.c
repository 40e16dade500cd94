#include "client/cli/consumers.h"

#define CONSUMER(name) extern const ClientOps name##_client;
#include "consumers/consumers.def"
#undef CONSUMER

#define CONSUMER(name) &name##_client,
static const ClientOps *const clients[] = {
#include "consumers/consumers.def"
};

const ClientOps *client_of(const Consumer *consumer) {
    static const ClientOps unknown;
    size_t row = consumer_index(consumer);
    return row < LENGTH(clients) ? clients[row] : &unknown;
}

int subject_read(const Arguments *arguments, Subject *subject, Error *error) {
    int r = workload_options_read(arguments, &subject->workload, error);
    if (r == 0)
        r = consumer_read_options(arguments, &subject->workload, &subject->inputs, error);
    if (r < 0)
        return r;
    const Consumer *consumer = consumer_find(subject->workload.consumer);
    if (consumer->reads_files && option_first_given(arguments, consumer->options))
        r = client_of(consumer)->read_files(arguments, subject, error);
    if (r == 0)
        consumer_identify(&subject->inputs, &subject->workload);
    return r;
}

void subject_done(Subject *subject) {
    Inputs_clear(&subject->inputs);
    string_list_clear(&subject->places);
}

int subject_directory(const Subject *subject, const char *remedy, char ret[PATH_MAX],
                      Error *error) {
    const ClientOps *client = client_of(consumer_find(subject->workload.consumer));
    if (!client->find_directory || !subject->workload.job.digest[0])
        return fail(error, EINVAL, "%s", remedy);
    int r = client->find_directory(&subject->places, ret, error);
    return r < 0 ? fail(error, r, "%s; %s", error->message, remedy) : 0;
}
