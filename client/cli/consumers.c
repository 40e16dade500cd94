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

const VerbExtension *client_find_extension(const Consumer *consumer, const Verb *verb) {
    const ClientOps *client = client_of(consumer);
    for (size_t i = 0; i < LENGTH(client->extensions); i++)
        if (client->extensions[i].verb && streq(client->extensions[i].verb, verb->name))
            return &client->extensions[i];
    return NULL;
}
