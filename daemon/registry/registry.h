/* Directories coming into the registry and leaving it. A function that changes a registration only
 * begins the write to the store. */
#pragma once

#include "daemon/registry/locate.h"

int registry_new(const Config *config, StoreThread *store, Lookups *lookups, struct event *changed,
                 Registry **ret, Error *error);

/* The store must have no task left. */
void registry_free(Registry *registry);

/* Call whenever the configuration has been replaced. */
int registry_configure(Registry *registry, Error *error);

/* If the directory has an entry, this only notes its location. */
int registry_add(Registry *registry, const Credentials *caller, const Location *location,
                 Error *error);

/* The entry goes once the store has forgotten it. */
int registry_remove(Registry *registry, Entry *entry, Error *error);
