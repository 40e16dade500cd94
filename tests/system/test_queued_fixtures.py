"""The jobs that a released version left queued run after an upgrade."""
import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest

from harness import TOP, until
from harness.daemon import Daemon

FIXTURES = TOP / "tests/fixtures"
# As the drive that the fixtures were recorded on.
DRIVE = {"read_mibs": 40, "write_mibs": 40}


def move_to(database, disk, device_id):
    """Has the stored jobs and runs be of this disk, and the hold be of this boot."""
    with contextlib.closing(sqlite3.connect(database)) as db:
        [(old_id,)] = db.execute("SELECT id FROM devices")
        [(old_path,)] = db.execute("SELECT path FROM registrations")
        for table, in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            for _, column, kind, *_ in db.execute(f"PRAGMA table_info({table})").fetchall():
                if kind == "TEXT":
                    db.execute(f"UPDATE {table} SET {column} = replace(replace({column}, ?, ?), "
                               "?, ?)", (old_id, device_id, old_path, str(disk.path)))
        boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        db.execute("UPDATE holds SET boot_id = ?", (boot_id,))
        db.commit()


@pytest.fixture
def run_queued(daemon, simulated_disk, programs, home):
    """Gives the runs from before the upgrade, and each queued job at its end with its run."""
    def run(name):
        disk = simulated_disk()
        disk.drive.set(**DRIVE, slow=5)
        upgraded = Daemon(home / "upgraded", programs=programs)
        upgraded.state.mkdir()
        shutil.copy(FIXTURES / name, upgraded.database)
        move_to(upgraded.database, disk, daemon.json("register", disk.path)["device"]["id"])
        with upgraded:
            past = upgraded.call("ListRuns")["runs"]
            assert [(run["study"] or {}).get("kind") for run in past] == ["check", "check", None]
            ids = [job["id"] for job in upgraded.call("ListJobs")["jobs"]
                   if job["state"] == "queued"]
            upgraded.tunectl("release", "upgrade")
            until(lambda: upgraded.job(ids[0])["ended_at"], 120)
            jobs = [upgraded.job(number) for number in ids]
            runs = [upgraded.call("GetRun", run=job["runs"][0])["run"] for job in jobs
                    if job["runs"]]
        return past, jobs, runs
    return run


def check_the_usual_jobs(past, sweep, compare, curve, check):
    # Only the history from before the upgrade can tell that the drive was faster.
    assert check["study"]["check"]["verdict"] == "drop"
    assert check["study"]["check"]["aio"] == past[-1]["recommendation"]["aio"]
    assert curve["study"]["options"] == [{"name": "depth", "value": "2"}]
    assert "depth 1" in compare["study"]["tables"][0]["rows"][0]["label"]
    assert sweep["recommendation"]["workload"]["ranks"] == 2
    assert sweep["recommendation"]["aio"]["block_size"] == 128 << 10


def test_the_jobs_of_database_1(run_queued):
    past, jobs, runs = run_queued("queued-1.db")
    assert [job["kind"] for job in jobs] == ["sweep", "compare", "curve", "check"]
    check_the_usual_jobs(past, *runs)


def test_the_jobs_of_database_2(run_queued):
    past, [postgres, *jobs], [training, *runs] = run_queued("queued-2.db")
    assert [job["kind"] for job in jobs] == ["sweep", "sweep", "compare", "curve", "check"]
    check_the_usual_jobs(past, *runs)
    assert runs[0]["recommendation"]["label"] == "queued"
    assert training["recommendation"]["workload"] == jobs[0]["workload"]
    assert training["recommendation"]["step"]["written_bytes"] > 0
    # Its programs were in a folder of the host that made the fixture.
    assert postgres["workload"]["ranks"] == 2
    assert "no program postgres in /mnt/queued2/postgres/bin" in postgres["message"]
