/* What each user's connections cost the daemon, so that no user can crowd out another. */
#pragma once

#include <sys/queue.h>

#include "base/list.h"

struct Connection;

/* It outlasts the user's connections while it has a load, so that reconnecting gains nothing. */
typedef struct User {
    TAILQ_ENTRY(User) link;
    uid_t uid;
    uint32_t n_connections;
    uint64_t memory_bytes;
    /* The time that the daemon has lately spent on this user, and when it was last halved. */
    uint64_t load_usec, halved_usec;
    TAILQ_HEAD(, Connection) ready; /* The connections that wait for a turn. */
} User;

typedef struct Users {
    TAILQ_HEAD(, User) all;
    uint64_t memory_bytes;
} Users;

User *users_find(const Users *users, uid_t uid);

/* Counts a connection in. NULL without memory. */
User *users_join(Users *users, uid_t uid);

/* Changes what one thing of the user's holds. `charge` lives in that thing, and remembers it. */
void users_charge_memory(Users *users, User *user, uint64_t *charge, uint64_t bytes);

/* How much more the user may hold, when all together may hold `limit_bytes`. */
uint64_t users_spare_memory(const Users *users, const User *user, uint64_t limit_bytes);

void user_charge_time(User *user, uint64_t usec);

/* Of the users who wait for a turn, the one who has lately had the least time. NULL if none. */
User *users_next(Users *users);
