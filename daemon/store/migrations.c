/* The schema, as the steps that build it. A released step never changes: add one.
 * A `document` is the JSON of the Varlink type of the same name; the columns are what is searched.
 */
#include "base/files.h"
#include "daemon/store/sql.h"

/* The first version's five columns, as the document of a setting. */
#define AIO_COLUMNS_AS_SETTING                                                  \
    "json_object('setting', json_object('knobs', 'aio', 'values', json_object(" \
    "'block_size', block_size, 'queue_depth', queue_depth, 'threads', threads," \
    "'single_submit', json(iif(single_submit, 'true', 'false')),"               \
    "'overlap_events', json(iif(overlap_events, 'true', 'false')))))"

const char *const migrations[] = {
    "PRAGMA application_id = 0x41494F54;"

    "CREATE TABLE devices ("
    "  id TEXT PRIMARY KEY, document TEXT NOT NULL) WITHOUT ROWID;"

    "CREATE TABLE registrations ("
    "  path TEXT PRIMARY KEY, mount_point TEXT NOT NULL, owner TEXT) WITHOUT ROWID;"

    "CREATE TABLE generation (number INTEGER NOT NULL, digest INTEGER NOT NULL);"
    "INSERT INTO generation VALUES (0, 0);"

    "CREATE TABLE holds ("
    "  name TEXT PRIMARY KEY, boot_id TEXT NOT NULL) WITHOUT ROWID;"

    "CREATE TABLE jobs ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, state TEXT NOT NULL,"
    "  document TEXT NOT NULL, work_order TEXT NOT NULL);"
    "CREATE INDEX open_jobs ON jobs (id) WHERE state IN ('queued', 'running');"

    "CREATE TABLE trials ("
    "  id INTEGER PRIMARY KEY, job INTEGER NOT NULL REFERENCES jobs,"
    "  phase TEXT NOT NULL, direction TEXT NOT NULL,"
    "  block_size INTEGER NOT NULL, queue_depth INTEGER NOT NULL, threads INTEGER NOT NULL,"
    "  single_submit INTEGER NOT NULL, overlap_events INTEGER NOT NULL,"
    "  bytes INTEGER NOT NULL, start_usec INTEGER NOT NULL, duration_usec INTEGER NOT NULL,"
    "  warm_bytes INTEGER NOT NULL, warm_usec INTEGER NOT NULL, error TEXT);"
    "CREATE INDEX trials_by_job ON trials (job);"

    "CREATE TABLE runs ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, job INTEGER REFERENCES jobs,"
    "  device TEXT NOT NULL REFERENCES devices,"
    "  kind TEXT NOT NULL, workload TEXT, accepted INTEGER NOT NULL,"
    "  host TEXT NOT NULL, cost TEXT NOT NULL, explanation TEXT NOT NULL);"
    "CREATE INDEX runs_by_device ON runs (device);"
    "CREATE INDEX runs_by_kind ON runs (device, kind);"
    "CREATE INDEX runs_by_workload ON runs (device, workload);"
    "CREATE INDEX accepted_runs ON runs (device, workload) WHERE accepted;"

    "CREATE TABLE studies (run INTEGER PRIMARY KEY REFERENCES runs, document TEXT NOT NULL);"

    "CREATE TABLE recommendations ("
    "  run INTEGER PRIMARY KEY REFERENCES runs, document TEXT NOT NULL);"

    /* The present recommendation for each device and workload. */
    "CREATE TABLE answers ("
    "  device TEXT NOT NULL REFERENCES devices,"
    "  engine TEXT NOT NULL, io_size INTEGER NOT NULL, ranks INTEGER NOT NULL,"
    "  read INTEGER NOT NULL, write INTEGER NOT NULL, mode TEXT NOT NULL,"
    "  run INTEGER NOT NULL REFERENCES recommendations,"
    "  PRIMARY KEY (device, engine, io_size, ranks, read, write, mode)) WITHOUT ROWID;"

    "CREATE TABLE unattended_writes ("
    "  job INTEGER PRIMARY KEY REFERENCES jobs, device TEXT NOT NULL,"
    "  at INTEGER NOT NULL, bytes INTEGER NOT NULL);",

    /* Settings of any knobs, workloads of any consumer, and a JobSpec for each open job. */
    "CREATE TABLE settings (id INTEGER PRIMARY KEY, document TEXT NOT NULL UNIQUE);"
    "INSERT INTO settings (document) SELECT " AIO_COLUMNS_AS_SETTING " FROM (SELECT DISTINCT"
    "  block_size, queue_depth, threads, single_submit, overlap_events FROM trials);"
    "ALTER TABLE trials RENAME TO old_trials;"
    "CREATE TABLE trials ("
    "  id INTEGER PRIMARY KEY, job INTEGER NOT NULL REFERENCES jobs,"
    "  phase TEXT NOT NULL, direction TEXT NOT NULL, setting INTEGER NOT NULL REFERENCES settings,"
    "  bytes INTEGER NOT NULL, start_usec INTEGER NOT NULL, duration_usec INTEGER NOT NULL,"
    "  warm_bytes INTEGER NOT NULL, warm_usec INTEGER NOT NULL, error TEXT);"
    "INSERT INTO trials SELECT id, job, phase, direction,"
    "  (SELECT id FROM settings WHERE document = " AIO_COLUMNS_AS_SETTING "),"
    "  bytes, start_usec, duration_usec, warm_bytes, warm_usec, error FROM old_trials;"
    "DROP TABLE old_trials;"
    "CREATE INDEX trials_by_job ON trials (job);"

    /* The workload becomes its key, as workload_key() writes it. */
    "ALTER TABLE answers RENAME TO old_answers;"
    "CREATE TABLE answers ("
    "  device TEXT NOT NULL REFERENCES devices, workload TEXT NOT NULL, document TEXT NOT NULL,"
    "  run INTEGER NOT NULL REFERENCES recommendations,"
    "  PRIMARY KEY (device, workload)) WITHOUT ROWID;"
    "INSERT INTO answers SELECT old_answers.device,"
    "  printf('%s %d %d %d %d %s', engine, io_size, ranks, read, write, mode), workload, run"
    "  FROM old_answers JOIN runs ON id = run;"
    "DROP TABLE old_answers;"
    "UPDATE runs SET workload = printf('%s %d %d %d %d %s',"
    "  json_extract(workload, '$.engine'), json_extract(workload, '$.io_size'),"
    "  json_extract(workload, '$.ranks'), json_extract(workload, '$.read'),"
    "  json_extract(workload, '$.write'), json_extract(workload, '$.mode'))"
    "  WHERE workload IS NOT NULL;"

    /* disturbed: other programs' I/O spoilt it. other_knobs: it has an Answer. */
    "ALTER TABLE runs ADD COLUMN disturbed INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE runs ADD COLUMN other_knobs INTEGER NOT NULL DEFAULT 0;"
    "UPDATE runs SET disturbed = 1 WHERE id IN ("
    "  SELECT run FROM (SELECT * FROM recommendations UNION ALL SELECT * FROM studies),"
    "  json_each(document, '$.warnings') WHERE json_extract(value, '$.code') = 'busy'"
    "  AND ifnull(json_extract(document, '$.check.verdict'), 'busy') = 'busy');"
    "UPDATE answers SET run = (SELECT id FROM runs JOIN recommendations ON recommendations.run = id"
    "  WHERE runs.device = answers.device AND runs.workload = answers.workload"
    "  ORDER BY disturbed, id DESC LIMIT 1) WHERE (SELECT disturbed FROM runs WHERE id = run);"
    "DROP INDEX runs_by_kind;"
    "CREATE INDEX runs_by_kind ON runs (device, kind, disturbed DESC);"

    /* What is known of each device's sustained write rate, from undisturbed runs. */
    "CREATE TABLE sustained ("
    "  device TEXT PRIMARY KEY REFERENCES devices, document TEXT NOT NULL) WITHOUT ROWID;"
    "INSERT OR REPLACE INTO sustained SELECT device, json_extract(document, '$.sustained')"
    "  FROM runs JOIN recommendations ON run = id WHERE NOT disturbed"
    "  AND json_extract(document, '$.sustained.direction') = 'write'"
    "  ORDER BY json_extract(document, '$.sustained.cliff_bytes') IS NOT NULL, id;"

    /* A hold's age and end, in microseconds since boot. No end is 0. */
    "ALTER TABLE holds ADD COLUMN since_at INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE holds ADD COLUMN since_usec INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE holds ADD COLUMN until_usec INTEGER NOT NULL DEFAULT 0;"
    "UPDATE holds SET since_at = CAST(strftime('%s') AS INTEGER);"

    "ALTER TABLE answers ADD COLUMN pinned INTEGER NOT NULL DEFAULT 0;"

    /* The ids that a device got when it was made again. Its rows stay under its first id. */
    "CREATE TABLE later_ids ("
    "  id TEXT PRIMARY KEY, device TEXT NOT NULL REFERENCES devices) WITHOUT ROWID;"

    /* A check was a sweep of a grid with one setting. Ended jobs never need their spec again. */
    "ALTER TABLE jobs RENAME COLUMN work_order TO spec;"
    "UPDATE jobs SET spec = json_set(spec, '$.request.grid', NULL,"
    "  '$.request.workload', json_extract(spec, '$.study.checked'),"
    "  '$.request.checked', json_object('knobs', 'aio', 'values', (SELECT json_group_object(key,"
    "    json(trim(value, '[]'))) FROM json_each(spec, '$.request.grid'))))"
    "  WHERE state IN ('queued', 'running') AND json_extract(spec, '$.study.kind') = 'check';"
    "UPDATE jobs SET spec = json_patch(json_object("
    "  'type', CASE ifnull(json_extract(spec, '$.study.kind'), 'sweep') WHEN 'sweep' THEN 'sweep'"
    "    WHEN 'check' THEN 'check' WHEN 'compare' THEN 'compare' ELSE 'bench' END,"
    "  'caller', json_extract(spec, '$.caller'),"
    "  'unattended', json(json_type(spec, '$.unattended')),"
    "  'device_ids', json_extract(spec, '$.device_ids'),"
    "  'bench', nullif(nullif(json_extract(spec, '$.study.kind'), 'check'), 'compare'),"
    "  'options', json_extract(spec, '$.study.options'),"
    "  'sides', json_extract(spec, '$.study.sides'),"
    "  'accept', json(json_type(spec, '$.study.accept'))), json_extract(spec, '$.request'))"
    "  WHERE state IN ('queued', 'running');"
    "UPDATE jobs SET spec = '{}' WHERE state NOT IN ('queued', 'running');",

    /* A workload has an answer for each variant, as result_variant() gives it. */
    "ALTER TABLE runs ADD COLUMN variant TEXT NOT NULL DEFAULT '';"
    "UPDATE runs SET variant = ifnull((SELECT json_extract(document, '$.postgres.server.folder')"
    "  FROM recommendations WHERE run = id AND json_extract(document, '$.postgres.server.named')),"
    "  '') WHERE other_knobs;"
    "CREATE INDEX sweeps ON runs (device, workload, variant, disturbed, id DESC)"
    "  WHERE kind = 'sweep';"
    "CREATE INDEX runs_by_job ON runs (job);"
    "ALTER TABLE answers RENAME TO old_answers;"
    "CREATE TABLE answers ("
    "  device TEXT NOT NULL REFERENCES devices, workload TEXT NOT NULL, variant TEXT NOT NULL,"
    "  run INTEGER NOT NULL UNIQUE REFERENCES recommendations, pinned INTEGER NOT NULL,"
    "  PRIMARY KEY (device, workload, variant)) WITHOUT ROWID;"
    "INSERT INTO answers SELECT runs.device, runs.workload, variant, run, pinned"
    "  FROM old_answers JOIN runs ON id = run;"
    "INSERT OR IGNORE INTO answers SELECT device, workload, variant, id, 0 FROM runs"
    "  WHERE other_knobs ORDER BY disturbed, id DESC;"
    "DROP TABLE old_answers;"
    "CREATE INDEX answers_by_workload ON answers (workload);"

    /* The jobs whose trials are to be looked at once they are keep_trials old. */
    "CREATE TABLE prunable (job INTEGER PRIMARY KEY);"
    "INSERT INTO prunable SELECT DISTINCT job FROM trials;"
    "CREATE TRIGGER answer_replaced AFTER UPDATE OF run ON answers BEGIN"
    "  INSERT INTO prunable SELECT job FROM runs WHERE id = old.run AND job IS NOT NULL"
    "  AND job NOT IN prunable; END;"

    /* The training job that a section's options describe, by a hash of those options. */
    "CREATE TABLE section_jobs (options INTEGER PRIMARY KEY, document TEXT NOT NULL);"

    /* A queued check gets the time to confirm a drop, in microseconds. */
    "UPDATE jobs SET spec = json_set(spec, '$.confirm_usec', 55000000)"
    "  WHERE state IN ('queued', 'running') AND json_extract(spec, '$.type') = 'check';"

    /* Two verdicts were told apart from drop and busy only by other fields. */
    "UPDATE studies SET document = json_set(document, '$.check.verdict', 'failed')"
    "  WHERE json_extract(document, '$.check.failure') IS NOT NULL;"
    "UPDATE studies SET document = json_set(document, '$.check.verdict', 'inconclusive')"
    "  WHERE json_extract(document, '$.check.inconclusive');",

    NULL,
};

uint32_t store_schema_version(void) {
    return LENGTH(migrations) - 1;
}

int store_migrate(Store *store, const char *const *steps, uint32_t version, Error *error) {
    if (!steps[version])
        return 0;
    /* All the steps or none, so that a failure leaves a database that the old release opens. */
    store_begin(store);
    for (; steps[version]; version++) {
        sql_script(store, steps[version]);
        sql_script(store, PATH("PRAGMA user_version = %u", version + 1));
    }
    return store_end(store, error);
}
