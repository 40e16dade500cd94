"""What released versions wrote opens whole."""
import contextlib
import json
import shutil
import sqlite3

import pytest

from harness import TOP
from harness.daemon import Daemon

FIXTURES = TOP / "tests/fixtures"
# These are judged at each call.
OF_THE_MOMENT = {"status", "stale_reasons"}


def each(pattern):
    found = sorted(FIXTURES.glob(pattern))
    assert found
    return pytest.mark.parametrize("fixture", found, ids=lambda path: path.name)


def assert_holds(now, then, where=""):
    """Later versions may add fields, and no more."""
    if isinstance(then, dict):
        for key in then.keys() - OF_THE_MOMENT:
            assert_holds(now[key], then[key], f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for i, pair in enumerate(zip(now, then)):
            assert_holds(*pair, f"{where}[{i}]")
    else:
        assert now == then, where


def answer(daemon, path, workload):
    if workload.get("profile") == "postgres":
        return daemon.call("GetAnswer", path=path, workload=workload)["answer"]
    return daemon.call("GetRecommendation", path=path, workload=workload)["recommendation"]


@each("database-*.db")
def test_a_database(fixture, programs, home, directory):
    with contextlib.closing(sqlite3.connect(f"file:{fixture}?immutable=1", uri=True)) as database:
        [(registered,)] = database.execute("SELECT count(owner) FROM registrations")
        answers = database.execute(
            "SELECT device, json_extract(recommendations.document, '$.workload'), run "
            "FROM answers JOIN recommendations USING (run)").fetchall()
        [(last_run,)] = database.execute("SELECT max(id) FROM runs")
    daemon = Daemon(home / "daemon", programs=programs)
    daemon.state.mkdir()
    shutil.copy(fixture, daemon.database)
    with daemon:
        for call in map(json.loads, fixture.with_suffix(".jsonl").read_text().splitlines()):
            assert_holds(daemon.call(call["method"], **call["parameters"]), call["reply"])
        assert len(daemon.call("ListMounts")["mounts"]) == registered > 0
        for device, workload, run in answers:
            assert answer(daemon, device, json.loads(workload))["run"] == run
        assert daemon.sweep(directory)["run"] == last_run + 1


def test_an_upgrade_takes_the_answer_back_from_a_busy_run(programs, home):
    daemon = Daemon(home / "daemon", programs=programs)
    daemon.state.mkdir()
    shutil.copy(FIXTURES / "database-1.db", daemon.database)
    with contextlib.closing(sqlite3.connect(daemon.database)) as database:
        # Run 12 repeats run 1 beside other I/O. Run 2 was busy too, and has no rival.
        database.executescript("""
            INSERT INTO runs SELECT 12, job, device, kind, workload, accepted, host, cost,
                explanation FROM runs WHERE id = 1;
            INSERT INTO recommendations SELECT 12, json_set(document, '$.run', 12)
                FROM recommendations WHERE run = 1;
            UPDATE recommendations SET document = json_set(document, '$.warnings[0].code', 'busy')
                WHERE run IN (2, 12);
            UPDATE answers SET run = 12 WHERE run = 1;""")
        [(device,)] = database.execute("SELECT device FROM runs WHERE id = 1")
    with daemon:
        assert [daemon.call("GetRecommendation", path=device, workload={"engine": engine})
                ["recommendation"]["run"] for engine in ("libaio", "io_uring")] == [1, 2]


@pytest.mark.parametrize("stored, verdict", [
    ({"verdict": "drop", "failure": "a read failed"}, "failed"),
    ({"verdict": "busy", "inconclusive": True}, "inconclusive"),
    ({"verdict": "busy"}, "busy")])
def test_an_upgrade_gives_each_verdict_its_own_name(programs, home, stored, verdict):
    daemon = Daemon(home / "daemon", programs=programs)
    daemon.state.mkdir()
    shutil.copy(FIXTURES / "database-2.db", daemon.database)
    with contextlib.closing(sqlite3.connect(daemon.database)) as database, database:
        database.execute("UPDATE studies SET document = json_patch(document, ?) "
                         "WHERE json_extract(document, '$.kind') = 'check'",
                         [json.dumps({"check": stored})])
    with daemon:
        [run] = daemon.call("ListRuns", kind="check")["runs"]
        assert run["study"]["check"]["verdict"] == verdict


@each("export-*.json")
def test_an_export(fixture, daemon, simulated_disk):
    disk = simulated_disk(size_mib=2048)
    daemon.tunectl("import", fixture, "--to", disk.path)
    for result in json.loads(fixture.read_text())["results"]:
        then = result.get("recommendation") or result["answer"]
        now = answer(daemon, str(disk.path), then["workload"])
        for ours in "run", "device", "source":
            del then[ours]
        assert_holds(now, then)
