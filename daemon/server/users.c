#include "daemon/server/users.h"

/* A user's load halves this often, so that a burst is soon forgotten and a flood is not. */
#define HALF_LIFE_USEC SEC

User *users_find(const Users *users, uid_t uid) {
    FOR_EACH_LINKED(user, &users->all)
        if (user->uid == uid)
            return user;
    return NULL;
}

static void decay_load(User *user, uint64_t now) {
    uint64_t halvings = (now - user->halved_usec) / HALF_LIFE_USEC;
    user->load_usec = halvings < 64 ? user->load_usec >> halvings : 0;
    user->halved_usec += halvings * HALF_LIFE_USEC;
}

static void forget_departed(Users *users) {
    uint64_t now = now_usec();
    FOR_EACH_LINKED(user, &users->all) {
        decay_load(user, now);
        if (user->n_connections == 0 && user->load_usec == 0) {
            TAILQ_REMOVE(&users->all, user, link);
            free(user);
        }
    }
}

User *users_join(Users *users, uid_t uid) {
    User *user = users_find(users, uid);
    if (!user) {
        forget_departed(users);
        user = calloc(1, sizeof *user);
        if (!user)
            return NULL;
        user->uid = uid;
        user->halved_usec = now_usec();
        TAILQ_INIT(&user->ready);
        TAILQ_INSERT_TAIL(&users->all, user, link);
    }
    user->n_connections++;
    return user;
}

void users_charge_memory(Users *users, User *user, uint64_t *charge, uint64_t bytes) {
    user->memory_bytes = user->memory_bytes - *charge + bytes;
    users->memory_bytes = users->memory_bytes - *charge + bytes;
    *charge = bytes;
}

/* Nobody may hold more than is left. So one user fills about half of the limit, a second a quarter,
 * and a newcomer still finds room. What others hold does not count against root. */
uint64_t users_spare_memory(const Users *users, const User *user, uint64_t limit_bytes) {
    uint64_t used_bytes = user->uid == 0 ? user->memory_bytes : users->memory_bytes;
    uint64_t left_bytes = less_by(limit_bytes, used_bytes);
    return less_by(left_bytes, user->memory_bytes);
}

void user_charge_time(User *user, uint64_t usec) {
    decay_load(user, now_usec());
    user->load_usec += usec;
}

User *users_next(Users *users) {
    uint64_t now = now_usec();
    User *next = NULL;
    FOR_EACH_LINKED(user, &users->all) {
        if (TAILQ_EMPTY(&user->ready))
            continue;
        decay_load(user, now);
        if (!next || user->load_usec < next->load_usec)
            next = user;
    }
    return next;
}
