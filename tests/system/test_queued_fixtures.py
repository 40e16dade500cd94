"""The jobs that a released version left queued run after an upgrade."""
import contextlib
import shutil
import sqlite3
from pathlib import Path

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


def test_queued_jobs_run_and_checks_go_on_with_their_history(daemon, simulated_disk, programs,
                                                             home):
    disk = simulated_disk()
    disk.drive.set(**DRIVE, slow=5)
    upgraded = Daemon(home / "upgraded", programs=programs)
    upgraded.state.mkdir()
    shutil.copy(FIXTURES / "queued-1.db", upgraded.database)
    move_to(upgraded.database, disk, daemon.json("register", disk.path)["device"]["id"])

    with upgraded:
        past = upgraded.call("ListRuns")["runs"]
        assert [(run["study"] or {}).get("kind") for run in past] == ["check", "check", None]
        queued = [job for job in upgraded.call("ListJobs")["jobs"] if job["state"] == "queued"]
        assert [job["kind"] for job in queued] == ["sweep", "compare", "curve", "check"]
        upgraded.tunectl("release", "upgrade")
        until(lambda: upgraded.job(queued[0]["id"])["ended_at"], 120)
        sweep, compare, curve, check = (
            upgraded.call("GetRun", run=upgraded.job(job["id"])["runs"][0])["run"]
            for job in queued)

    # Only the history from before the upgrade can tell that the drive was faster.
    assert check["study"]["check"]["verdict"] == "drop"
    assert check["study"]["check"]["aio"] == past[-1]["recommendation"]["aio"]
    assert curve["study"]["options"] == [{"name": "depth", "value": "2"}]
    assert "depth 1" in compare["study"]["tables"][0]["rows"][0]["label"]
    assert sweep["recommendation"]["workload"]["ranks"] == 2
    assert sweep["recommendation"]["aio"]["block_size"] == 128 << 10
