/* Migrations, transactions and what the store remembers. */
#include "daemon/store/sql.h"
#include "tests/unit/unit.h"

static Error error;

static Store *open_store(const char *folder) {
    Store *store = NULL;
    check(store_open(folder, &store, &error) == 0, "%s", error.message);
    return store;
}

static uint64_t number(Store *store, const char *query) {
    uint64_t value = sql_number(store, query, NULL);
    assert_ok(store_end(store, &error));
    return value;
}

static Job new_job(Store *store) {
    Job job = {.id = store_last_job_id(store) + 1,
               .state = JOB_QUEUED,
               .workload = workload_from_options(&(WorkloadOptions){0})};
    store_add_job(store, &job, &(JobSpec){0});
    assert_ok(store_end(store, &error));
    return job;
}

static int end_job(Store *store, const Job *job, Trial *trial, Run *run) {
    store_begin(store);
    store_put_trials(store, job->id, (TrialList){.items = trial, .n = 1});
    store_update_job(store, job);
    store_add_run(store, run);
    return store_end(store, &error);
}

TEST(migrations_apply_whole_or_not_at_all) {
    FOLDER(folder);
    CLEANUP(store_closep) Store *store = open_store(folder);
    uint32_t version = store_schema_version();
    new_job(store);
    const char *steps[16] = {0};
    steps[version] = "ALTER TABLE jobs ADD COLUMN colour TEXT DEFAULT 'red'";
    steps[version + 1] = "nonsense";
    assert_true(store_migrate(store, steps, version, &error) < 0);
    assert_int_equal(number(store, "PRAGMA user_version"), version);

    steps[version + 1] = "CREATE TABLE more (x)";
    assert_ok(store_migrate(store, steps, version, &error));
    assert_int_equal(number(store, "PRAGMA user_version"), version + 2);
    assert_int_equal(number(store, "SELECT count(*) FROM jobs WHERE colour = 'red'"), 1);
}

TEST(an_update_that_fails_half_way_leaves_nothing) {
    FOLDER(folder);
    CLEANUP(store_closep) Store *store = open_store(folder);
    SCOPED(Job) job = new_job(store);
    Trial trial = {
        .phase = PHASE_RATE, .direction = DIRECTION_READ, .setting = knobs_defaults(&aio_knobs)};
    Run run = {.result = {.status = STATUS_FRESH,
                          .source = SOURCE_MEASURED,
                          .device.id = "a",
                          .workload = job.workload,
                          .setting = trial.setting}};
    static const char count[] =
        "SELECT (SELECT count(*) FROM trials) + (SELECT count(*) FROM answers)";

    sql_script(
        store,
        "CREATE TEMP TRIGGER jam BEFORE UPDATE ON jobs BEGIN SELECT RAISE(FAIL, 'jam'); END");
    assert_true(end_job(store, &job, &trial, &run) < 0);
    assert_non_null(strstr(error.message, "jam"));
    assert_int_equal(number(store, count), 0);

    sql_script(store, "DROP TRIGGER jam");
    assert_ok(end_job(store, &job, &trial, &run));
    assert_int_equal(number(store, count), 2);
    SCOPED(Run) back = {0};
    store_get_run(store, run.result.run, &back);
    assert_true(schema_equal(&Result_schema, &back.result, &run.result));
}

TEST(holds_do_not_survive_a_reboot) {
    FOLDER(folder);
    CLEANUP(store_closep) Store *store = open_store(folder);
    StoredHoldList holds = {0};
    store_put_hold(store, "first boot", &(StoredHold){.name = "slurm"});
    StoredHold over = {.name = "over", .until_usec = 1};
    store_put_hold(store, "first boot", &over);
    store_list_holds(store, "second boot", &holds);
    assert_int_equal(holds.n, 0);
    store_list_holds(store, "first boot", &holds);
    assert_int_equal(holds.n, 1);
    free(holds.items);
}

TEST(unattended_writes_count_for_a_day_even_if_the_clock_went_back) {
    FOLDER(folder);
    CLEANUP(store_closep) Store *store = open_store(folder);
    for (int64_t bytes = 1; bytes <= 100; bytes *= 10) {
        SCOPED(Job) job = new_job(store);
        store_charge(store, job.id, "a", bytes);
    }
    sql_script(store, "UPDATE unattended_writes SET at = at + (job - 2) * 25 * 3600");
    assert_int_equal(store_charged_today(store, "a"), 110);
}

RUN_TESTS(T(migrations_apply_whole_or_not_at_all), T(an_update_that_fails_half_way_leaves_nothing),
          T(holds_do_not_survive_a_reboot),
          T(unattended_writes_count_for_a_day_even_if_the_clock_went_back))
