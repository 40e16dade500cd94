"""kill -9 at random moments, a store that cannot be written, and a clock that jumps."""
import contextlib
import os
import random
import signal
import sqlite3
import subprocess
import threading
import time
from pathlib import Path

import pytest

from harness import DAY, MIB, until
from harness.daemon import QUICK, Daemon, run
from harness.varlink import Refusal

KILLS = 1000 if os.environ.get("AIOTUNE_LONG") else 20


class Client(threading.Thread):
    """Keeps the daemon busy, and remembers what it acknowledged."""

    def __init__(self, daemon, directory):
        super().__init__()
        self.server, self.directory, self.stopping = daemon, directory, False
        self.paths, self.jobs, self.results, self.open_jobs = set(), set(), {}, []

    def step(self):
        path = self.directory / str(len(self.paths))
        path.mkdir(exist_ok=True)
        if len(self.open_jobs) < 2:
            job = self.server.call("Sweep", paths=[str(path)], time_usec=10 ** 6, grid={
                "block_size": [MIB // 4], "queue_depth": [2], "threads": [1],
                "single_submit": [False], "overlap_events": [True]}, workload={"io_size": MIB})
            self.paths.add(str(path))
            self.jobs.add(job["job"]["id"])
            self.open_jobs.append(job["job"]["id"])
        job = self.server.job(self.open_jobs[0])
        for number in job["runs"]:
            self.results[number] = self.server.call("GetRun", run=number)["run"]
        if job["ended_at"]:
            self.open_jobs.pop(0)

    def run(self):
        while not self.stopping:
            with contextlib.suppress(OSError, Refusal):
                self.step()
            time.sleep(0.005)


def holders(directory):
    """Processes with a file open there."""
    found = set()
    for link in Path("/proc").glob("[0-9]*/fd/*"):
        with contextlib.suppress(OSError):
            if os.readlink(link).startswith(f"{directory}/"):
                found.add(link.parts[2])
    return found


def test_kill_9_loses_nothing_and_leaves_nothing(start_daemon, directory, drive):
    # Real files, and jobs that last long enough to be hit.
    drive.set(real_io=1, paced=1, stall=1)
    daemon = start_daemon("[limits]\nmounts = 100000\nattempts = 100")
    chance, client = random.Random(1), Client(daemon, directory)
    client.start()
    try:
        # The first kill is sure to interrupt a job.
        until(lambda: client.jobs and daemon.job(1)["progress"])
        daemon.restart(signal.SIGKILL)
        drive.set(stall=0)
        kills = 1
        while kills < KILLS:
            time.sleep(chance.expovariate(1 / 0.15))
            workers = daemon.workers()
            if workers and chance.random() < 0.5:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(chance.choice(workers), signal.SIGKILL)
                    kills += 1
            else:
                daemon.restart(signal.SIGKILL)
                kills += 1
        until(lambda: client.results)
    finally:
        client.stopping = True
        client.join()

    jobs = [daemon.wait_until_ended(number) for number in sorted(client.jobs)]
    assert jobs[0]["attempts"] > 1 and {job["state"] for job in jobs} == {"done"}
    assert client.paths <= {mount["path"] for mount in daemon.call("ListMounts")["mounts"]}
    assert client.results == {n: daemon.call("GetRun", run=n)["run"] for n in client.results}
    until(lambda: not holders(directory))
    assert [path for path in directory.rglob("*") if not path.is_dir()] == []
    daemon.stop()
    with sqlite3.connect(daemon.database) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    print(f"{kills} kills, {len(jobs)} jobs, {len(client.results)} results")


@pytest.fixture
def cramped(start_daemon, mount, home, directory):
    """A daemon with one result, and its state on a small filesystem of its own."""
    (home / "daemon").mkdir()
    mount("-t", "tmpfs", "-o", "size=2m", "tmpfs", home / "daemon/state")
    daemon = start_daemon(state=home / "daemon/state")
    return daemon, daemon.sweep(directory)


def test_a_full_state_directory(cramped, directory, home):
    daemon, result = cramped
    run(["sh", "-c", "cat /dev/zero >ballast"], None, cwd=daemon.state)
    for restart in False, True:
        if restart:
            daemon.restart()
        for words in ("sweep", directory), ("register", home), ("hold",):
            assert "free some space" in daemon.tunectl(*words, status=1).stderr
        assert daemon.json("recommend", directory) == result
        assert (len(daemon.json("jobs")["jobs"]), len(daemon.json("mounts")["mounts"])) == (1, 1)
    (daemon.state / "ballast").unlink()
    assert daemon.sweep(directory)["run"] == 2


@pytest.mark.parametrize("states", ["'done'", "'done', 'failed'"], ids=["result", "failure too"])
def test_a_result_that_cannot_be_stored_is_not_acknowledged(cramped, directory, states):
    daemon, result = cramped
    # The disk fills up at the very commit that ends the job.
    with contextlib.closing(sqlite3.connect(daemon.database, timeout=60)) as database:
        database.executescript(
            "CREATE TABLE ballast (bytes);"
            f"CREATE TRIGGER fill BEFORE UPDATE ON jobs WHEN new.state IN ({states}) "
            f"BEGIN INSERT INTO ballast VALUES (zeroblob({4 * MIB})); END")
    job = daemon.submit(directory, *QUICK)
    assert "free some space" in daemon.tunectl("watch", job, status=1).stderr
    assert daemon.json("recommend", directory) == result
    assert len(daemon.json("history")["runs"]) == 1


def test_a_read_only_state_directory(cramped, directory):
    daemon, result = cramped
    daemon.stop()
    run(["mount", "-o", "remount,ro", daemon.state])
    daemon.start()
    assert daemon.json("recommend", directory) == result
    assert "make it and its directory writable" in daemon.tunectl("hold", status=1).stderr


def test_damage_while_running(daemon, directory):
    result = daemon.sweep(directory)
    daemon.restart()
    with contextlib.closing(sqlite3.connect(daemon.database)) as database:
        [(page,)] = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'trials'")
    with open(daemon.database, "r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xAA" * 4096)
    assert "restore it from a backup" in daemon.tunectl("show", 1, "--trials", status=1).stderr
    damaged = daemon.database.read_bytes()
    assert daemon.json("recommend", directory) == result
    assert "damaged" in daemon.tunectl("hold", status=1).stderr
    daemon.stop()
    assert "damaged" in run(daemon.command, 1).stderr and daemon.database.read_bytes() == damaged


def test_the_clock_jumps(daemon, directory, drive):
    first = daemon.sweep(directory)
    # The drive keeps the job from ending before the clock has moved.
    drive.set(stall=1)
    job = daemon.submit(directory, *QUICK)
    until(lambda: daemon.job(job)["state"] == "running")
    daemon.move_date(-400 * DAY)
    drive.set(stall=0)
    second = daemon.json("watch", job)
    assert second["measured_at"] < first["measured_at"]
    assert daemon.json("recommend", directory) == second
    generation = daemon.json("mounts")["generation"]

    drive.set(stall=1)
    job = daemon.submit(directory, *QUICK, "--ranks", "2")
    daemon.move_date(400 * DAY)
    drive.set(stall=0)
    assert daemon.wait_until_ended(job)["state"] == "done"
    assert "max_age" in daemon.json("recommend", directory, "--ranks", 1,
                                    status=4)["stale_reasons"][0]
    # So that the mount's own answer, the newest, goes stale and then fresh again.
    daemon.move_date(800 * DAY)
    later = daemon.json("mounts")["generation"]
    daemon.move_date(-400 * DAY)
    assert daemon.json("recommend", directory, "--ranks", 1) == second
    assert generation < later < daemon.json("mounts")["generation"]


def test_racing_daemons_leave_one_writer(programs, home, cleanup):
    daemon = Daemon(home, programs=programs)
    racers = [cleanup.enter_context(subprocess.Popen([*daemon.command, "--socket", home / str(i)]))
              for i in range(6)]
    for racer in racers:
        cleanup.callback(racer.terminate)
    until(lambda: sum(racer.poll() == 1 for racer in racers) == 5)
    [winner] = [i for i, racer in enumerate(racers) if racer.poll() is None]
    assert [path.name for path in home.iterdir() if path.is_socket()] == [str(winner)]
