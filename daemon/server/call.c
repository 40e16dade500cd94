#include "daemon/server/call.h"

#include "base/units.h"
#include "proto/declared_knobs.h"

bool call_is_from_owner(const Call *call) {
    return call->caller->uid == 0 || call->caller->uid == geteuid();
}

bool call_is_from_operator(const Call *call) {
    gid_t group = call->service->config.group_id;
    FOR_EACH(gid, call->caller->groups)
        if (*gid == group)
            return true;
    return call->caller->gid == group || call_is_from_owner(call);
}

static bool is_allowed(const Call *call) {
    if (call->method->access == ACCESS_OWNER)
        return call_is_from_owner(call);
    return call->method->access == ACCESS_ANYONE || call_is_from_operator(call);
}

/* A change takes effect even if its client has left. Nothing else is worth the work then. */
static bool is_pointless(const Connection *connection, const Method *method) {
    return connection->gone && method->access == ACCESS_ANYONE && !method->changes;
}

static void destroy(Call *call) {
    LocationList_clear(&call->locations);
    Plan_clear(&call->plan);
    free(call->failed_lookup.message);
    free(call->failed_change.message);
    free(call->reply);
    free(call->items.text);
    schema_clear(call->method->in, call->in);
    schema_clear(call->method->out, call->out);
    free(call->in);
    free(call->out);
    free(call);
}

void call_free(Call *call) {
    Connection *connection = TAKE(call->connection);
    connection->call = NULL;
    connection->partial_reply_bytes = 0;
    event_del(connection->alarm);
    process_kill(call->lookup);
    if (call->attended_job)
        jobs_leave(&call->service->jobs, call->attended_job);
    if (call->read_state != READ_ON_THREAD)
        destroy(call);
}

/* Takes over the reply. */
static void finish(Call *call, char *reply) {
    if (!call->oneway)
        connection_send(call->connection, reply);
    call_free(call);
    free(reply);
}

static void finish_with_error(Call *call, int code, const char *message) {
    /* On the wire, ETIMEDOUT stands for StoreNotAnswering and for nothing else. */
    finish(call, reply_error(code == -ETIMEDOUT ? -EIO : code, message));
}

static void finish_without_store(Call *call, uint64_t waited_usec) {
    Error error;
    error_format(&error, "the store is not answering after %s, so its disk may have stalled; %s",
                 DURATION_TEXT(round_down(waited_usec, waited_usec < SEC ? MSEC : SEC)),
                 call->change_begun_usec
                     ? "the change may yet take effect"
                     : "present answers are still served, but past runs and jobs cannot be read");
    finish(call, reply_error(-ETIMEDOUT, error.message));
}

/* A read waits as long as the store is making progress. A change has a deadline of its own too. */
static void wait_for_store(Call *call) {
    const Service *service = call->service;
    uint64_t timeout_usec = service->config.limits.store_timeout_usec;
    uint64_t waited_usec = thread_busy_usec(&service->store.thread);
    if (call->change_begun_usec)
        waited_usec = MAX(waited_usec, now_usec() - call->change_begun_usec);
    if (waited_usec >= timeout_usec) {
        finish_without_store(call, waited_usec);
        return;
    }
    call->has_waited_for_store = true;
    timer_arm(call->connection->alarm, timeout_usec - waited_usec);
}

void call_begin_urgent_change(Call *call) {
    if (!call->change_begun_usec)
        call->change_begun_usec = now_usec();
    if (!call->changing)
        call->first_write = call->service->store.writes_added + 1;
    call->changing = true;
}

int call_begin_change(Call *call) {
    if (!call->change_begun_usec)
        call->change_begun_usec = now_usec();
    if (!call->changing && store_thread_is_writing(&call->service->store))
        return CALL_WAIT_FOR_STORE;
    call_begin_urgent_change(call);
    return 0;
}

static bool has_pending_writes(const Call *call) {
    return call->first_write < call->end_write;
}

void call_hear_of_store(Call *call, uint64_t write, int result, const Error *error) {
    if (has_pending_writes(call) && write == call->first_write) {
        call->first_write++;
        if (result < 0 && !call->failed_change.code)
            call->failed_change = (Failed){.code = result, .message = strdup(error->message)};
    }
    if (call->has_waited_for_store)
        connection_wake(call->connection);
}

/* Encoding takes as long as reading, so that is kept off the loop too. */
static void run_read(Store *store, void *data) {
    Call *call = data;
    const Method *method = call->method;
    method->read(store, &call->reading);
    if (!method->finish && store_failure(store, &(Error){0}) == 0)
        store_check_memory(store, reply_take_items(method->out, call->out, &call->items));
}

/* A reply is sent at once, not in a turn, so that none lies about uncharged. */
static void on_read(void *data, int result, const Error *store_error) {
    Call *call = data;
    const Method *method = call->method;
    Connection *connection = call->connection;
    if (!connection) {
        destroy(call);
        return;
    }
    call->read_state = READ_WANTED;
    uint64_t begun_usec = call->read_begun_usec;
    Error error = *store_error;
    if (result == 0 && call->reading.more)
        result = connection_keep_partial_reply(connection, call->items.length, &error);
    else if (result == 0 && method->finish)
        result = method->finish(call, &error);
    if (result < 0) {
        finish_with_error(call, result, error.message);
    } else if (!call->reading.more) {
        connection_keep_partial_reply(connection, 0, &error);
        finish(call, reply_result_with_items(method->out, call->out, &call->items, false));
    }
    connection_served(connection, now_usec() - begun_usec);
}

int call_read_store(Call *call, const char *device_id) {
    call->read_state = READ_WANTED;
    call->reading = (Reading){.in = call->in, .out = call->out};
    TEXT_SET(call->reading.device_id, device_id);
    return CALL_WAIT_FOR_STORE;
}

int call_only_read(Call *call, Error *error) {
    (void)error;
    return call_read_store(call, "");
}

/* The store has one slice of one read at a time. So a write never waits for more than that, and who
 * reads next is decided by the users' turns. */
static void read_when_free(Call *call) {
    if (call->service->store.n_reads == 0) {
        StoreTask task = {.access = STORE_READ, .run = run_read, .done = on_read};
        if (store_thread_add(&call->service->store, task, call, 0, &(Error){0}) < 0) {
            finish_with_error(call, -ENOMEM, "out of memory");
            return;
        }
        call->read_state = READ_ON_THREAD;
        call->read_begun_usec = now_usec();
    }
    wait_for_store(call);
}

static void stream(Call *call, const char *reply) {
    uint64_t hash = reply ? text_hash(reply) : 0;
    if (reply && hash == call->last_reply_hash)
        return;
    call->last_reply_hash = hash;
    if (!connection_send(call->connection, reply) || !reply)
        call_free(call);
}

/* Returns the reply if it may be shared. */
static char *run_method(Call *call) {
    const Method *method = call->method;
    Error error;
    int r = method->run(call, &error);
    AUTO_FREE char *reply =
        r >= 0 ? reply_result(method->out, call->out, r == CALL_CONTINUES) : NULL;
    schema_clear(method->out, call->out);
    if (call->changing)
        call->end_write = call->service->store.writes_added + 1;
    call->changing = false;

    if (has_pending_writes(call)) {
        /* Even an error waits, so that its client then finds things settled. */
        if (r == 0 && !reply)
            r = fail_memory(&error);
        if (r < 0 && r != CALL_WAIT && r != CALL_WAIT_FOR_STORE)
            call->failed_change = (Failed){.code = r, .message = strdup(error.message)};
        call->reply = TAKE(reply);
        wait_for_store(call);
    } else if (r == 0) {
        /* A look-up is made with the caller's rights, so its reply is not for others. */
        bool shared =
            method->polled && call->locations.n == 0 && !call->is_personal && !call->oneway;
        char *copy = shared && reply ? strdup(reply) : NULL;
        finish(call, TAKE(reply));
        return copy;
    } else if (r == CALL_CONTINUES) {
        stream(call, reply);
    } else if (call->read_state) {
        read_when_free(call);
    } else if (r == CALL_WAIT_FOR_STORE) {
        wait_for_store(call);
    } else if (r != CALL_WAIT) {
        finish_with_error(call, r, error.message);
    }
    return NULL;
}

static bool waits_for_files(const Call *call) {
    return call->method->after_files && call->service->publisher.behind;
}

void call_resume(Call *call) {
    /* A slice that has begun is seen through, so that its time is charged. */
    if (is_pointless(call->connection, call->method) && call->read_state != READ_ON_THREAD)
        call_free(call);
    else if (has_pending_writes(call))
        wait_for_store(call);
    else if (call->failed_change.code)
        finish_with_error(call, call->failed_change.code,
                          call->failed_change.message ?: "out of memory");
    else if (call->read_state)
        read_when_free(call);
    else if (waits_for_files(call))
        return;
    else if (call->reply)
        finish(call, TAKE(call->reply));
    else
        free(run_method(call));
}

static Call *call_new(Connection *connection, const Method *method, bool oneway) {
    AUTO_FREE Call *call = malloc(sizeof *call);
    AUTO_FREE void *in = calloc(1, method->in->size);
    AUTO_FREE void *out = calloc(1, method->out->size);
    if (!call || !in || !out)
        return NULL;
    *call = (Call){.connection = connection,
                   .service = connection->connections->service,
                   .caller = &connection->peer,
                   .method = method,
                   .in = TAKE(in),
                   .out = TAKE(out),
                   .oneway = oneway,
                   .begun_usec = now_usec()};
    connection->call = call;
    return TAKE(call);
}

char *call_begin(Connection *connection, const Method *method, const Envelope *envelope) {
    if (is_pointless(connection, method))
        return NULL;
    Call *call = call_new(connection, method, envelope->oneway);
    if (!call) {
        AUTO_FREE char *reply = reply_error(-ENOMEM, "out of memory");
        if (!envelope->oneway)
            connection_send(connection, reply);
        return NULL;
    }
    if (!is_allowed(call)) {
        finish_with_error(call, -EPERM, NULL);
        return NULL;
    }

    Error error;
    knobs_allow_new(call_is_from_operator(call));
    int r = schema_decode(method->in, envelope->parameters, REFUSE_UNKNOWN, call->in, &error);
    knobs_allow_new(true);
    if (r == -EINVAL)
        finish(call, reply_service_error("InvalidParameter", "parameter", error.message));
    else if (r < 0)
        finish_with_error(call, r, error.message);
    else if (envelope->upgrade)
        finish(call, reply_service_error("MethodNotImplemented", "method", envelope->method));
    else if (method->streams && !envelope->more)
        finish(call, reply_service_error("ExpectedMore", NULL, NULL));
    else if (!waits_for_files(call))
        return run_method(call);
    return NULL;
}
