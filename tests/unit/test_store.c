/* Migrations, transactions and what the store remembers. */
#include "daemon/store/sql.h"
#include "tests/unit/unit.h"

static Error error;

static Store *open_store(const char *folder) {
    Store *store = NULL;
    check(store_open(folder, &store, &error) == 0, "%s", error.message);
    return store;
}

static int64_t number(Store *store, const char *query) {
    int64_t value = -1;
    assert_ok(sql_number(store, query, NULL, &value, &error));
    return value;
}

static Job new_job(Store *store) {
    Job job = {.state = JOB_QUEUED, .workload = workload_from_options(&(WorkloadOptions){0})};
    assert_ok(store_add_job(store, &job, &(JobSpec){0}, &error));
    return job;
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
    JobUpdate update = {
        .job = &job, .trials = {.items = &trial, .n = 1}, .runs = {.items = &run, .n = 1}};
    static const char count[] =
        "SELECT (SELECT count(*) FROM trials) + (SELECT count(*) FROM answers)";

    assert_ok(sql_run(
        store, "CREATE TEMP TRIGGER jam BEFORE UPDATE ON jobs BEGIN SELECT RAISE(FAIL, 'jam'); END",
        NULL, &error));
    assert_true(store_update_job(store, &update, &error) < 0);
    assert_int_equal(number(store, count) + (int64_t)job.runs.n, 0);

    assert_ok(sql_run(store, "DROP TRIGGER jam", NULL, &error));
    assert_ok(store_update_job(store, &update, &error));
    assert_int_equal(number(store, count), 2);
    SCOPED(Run) back = {0};
    assert_ok(store_get_run(store, job.runs.items[0], &back, &error));
    assert_true(schema_equal(&Result_schema, &back.result, &run.result));
}

TEST(holds_do_not_survive_a_reboot) {
    FOLDER(folder);
    CLEANUP(store_closep) Store *store = open_store(folder);
    StoredHoldList holds = {0};
    assert_ok(store_put_hold(store, "first boot", &(StoredHold){.name = "slurm"}, &error));
    StoredHold over = {.name = "over", .until_usec = 1};
    assert_ok(store_put_hold(store, "first boot", &over, &error));
    assert_ok(store_list_holds(store, "second boot", &holds, &error));
    assert_int_equal(holds.n, 0);
    assert_ok(store_list_holds(store, "first boot", &holds, &error));
    assert_int_equal(holds.n, 1);
    free(holds.items);
}

TEST(unattended_writes_count_for_a_day_even_if_the_clock_went_back) {
    FOLDER(folder);
    CLEANUP(store_closep) Store *store = open_store(folder);
    for (int64_t bytes = 1; bytes <= 100; bytes *= 10) {
        SCOPED(Job) job = new_job(store);
        assert_ok(store_update_job(
            store, &(JobUpdate){.job = &job, .charged_device = "a", .charged_bytes = bytes},
            &error));
    }
    assert_ok(sql_run(store, "UPDATE unattended_writes SET at = at + (job - 2) * 25 * 3600", NULL,
                      &error));
    uint64_t bytes = 0;
    assert_ok(store_charged_today(store, "a", &bytes, &error));
    assert_int_equal(bytes, 110);
}

RUN_TESTS(T(migrations_apply_whole_or_not_at_all), T(an_update_that_fails_half_way_leaves_nothing),
          T(holds_do_not_survive_a_reboot),
          T(unattended_writes_count_for_a_day_even_if_the_clock_went_back))
