"""Each allocation and each store call fails in turn. Under --sanitize, a leak fails it too."""
import contextlib
import copy
import itertools
import os
import sqlite3

import pytest

from harness import MIB, until
from harness.faults import ALLOCATION, STORE, FaultyDaemon
from harness.varlink import Refusal

# AIOTUNE_LONG=1 takes every call of a job's life too, in place of a sample.
LONG = bool(os.environ.get("AIOTUNE_LONG"))
KINDS = pytest.mark.parametrize("kind", [ALLOCATION, STORE], ids=["allocation", "store"])
TINY = {"workload": {"io_size": MIB, "write": False}, "time_usec": 1000000, "grid": {
    "block_size": [MIB], "queue_depth": [1], "threads": [1], "single_submit": [False],
    "overlap_events": [True]}}


@pytest.fixture
def daemon(home, memory, directory, programs, swept):
    config = f"[daemon]\npublish_directory = {home}/out\n[limits]\nqueued_jobs_per_user = 1000"
    with FaultyDaemon(home / "daemon", config, programs, state=memory / "state") as daemon:
        daemon.call("Import", export=swept[0].call("Export")["export"], path=str(directory))
        yield daemon
    with sqlite3.connect(daemon.database) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("PRAGMA foreign_key_check").fetchall() == []


def in_turn(daemon, kind, attempt, step=1):
    """Yields the result of each attempt, or None if it failed, until no call is left to fail."""
    for nth in itertools.count(1, step):
        daemon.fail_call(kind, nth)
        result = None
        with contextlib.suppress(Refusal, ConnectionError):
            result = attempt(nth)
        came = daemon.disarm()
        yield nth, result
        if not came:
            assert result is not None and nth > 1
            return


def stored(daemon, query):
    with contextlib.closing(sqlite3.connect(daemon.database, timeout=60)) as database:
        return [row[0] for row in database.execute(query)]


@pytest.mark.parametrize("method, kind", [
    ("GetRecommendation", ALLOCATION), ("ListMounts", ALLOCATION), ("Export", ALLOCATION),
    ("ListRuns", ALLOCATION), ("ListRuns", STORE)])
def test_a_query_is_right_or_refused(daemon, directory, kind, method):
    parameters = {} if method == "ListMounts" else {"path": str(directory)}
    right = daemon.call(method, **parameters)
    for _, reply in in_turn(daemon, kind, lambda _: daemon.call(method, **parameters)):
        assert reply in (None, right)


@KINDS
def test_a_submitted_job_is_in_the_store_and_the_queue_or_in_neither(daemon, directory, kind):
    daemon.call("Hold", name="test")

    def submit(nth):
        return daemon.call("Sweep", paths=[str(directory)], **{**TINY, "time_usec": 10 ** 6 + nth})
    for _, reply in in_turn(daemon, kind, submit):
        queued = stored(daemon, "SELECT id FROM jobs WHERE state = 'queued'")
        assert daemon.call("GetStatus")["status"]["queued_jobs"] == len(queued)
        assert reply is None or reply["job"]["id"] in queued
    assert stored(daemon, "SELECT id FROM jobs WHERE state != 'queued'") == []


@KINDS
def test_cancel_and_hold(daemon, directory, kind):
    daemon.call("Hold", name="test")
    for nth, reply in in_turn(daemon, kind, lambda nth: daemon.call("Hold", name=str(nth))):
        holds = daemon.call("GetStatus")["status"]["holds"]
        assert holds == stored(daemon, "SELECT name FROM holds ORDER BY name")
        assert reply is None or str(nth) in holds
        daemon.call("Release", name=str(nth))

    job = daemon.submit(directory)
    for _, reply in in_turn(daemon, kind, lambda _: daemon.call("CancelJob", job=job)):
        state = daemon.job(job)["state"]
        assert stored(daemon, f"SELECT state FROM jobs WHERE id = {job}") == [state]
        assert reply is None or reply["job"]["state"] == "cancelled"
        if state == "cancelled":
            job = daemon.submit(directory)


@KINDS
def test_register(daemon, home, kind):
    for _, reply in in_turn(daemon, kind, lambda _: daemon.call("Register", path=str(home)),
                            step=1 if LONG or kind == STORE else 3):
        paths = [mount["path"] for mount in daemon.call("ListMounts")["mounts"]]
        assert paths == stored(daemon, "SELECT path FROM registrations ORDER BY path")
        assert reply is None or str(home) in paths
        if str(home) in paths:
            daemon.call("Unregister", path=str(home))


@KINDS
def test_an_import_is_whole_or_absent(daemon, kind):
    export = daemon.call("Export")["export"]
    export["results"].append(copy.deepcopy(export["results"][0]))
    export["results"][1]["recommendation"]["workload"]["ranks"] = 2

    def give(nth):
        for result in export["results"]:
            result["recommendation"]["measured_at"] += 1
        return daemon.call("Import", export=export)
    before = 1
    for _, reply in in_turn(daemon, kind, give, step=1 if LONG or kind == STORE else 5):
        [runs] = stored(daemon, "SELECT count(*) FROM runs JOIN recommendations ON run = id")
        assert runs - before in ((2,) if reply else (0, 2))
        assert stored(daemon, "SELECT count(*) FROM runs") == [before := runs]


def test_forgetting_is_whole_or_absent(daemon, directory):
    export = daemon.call("Export")["export"]

    def give():
        export["results"][0]["recommendation"]["measured_at"] += 1
        daemon.call("Import", export=export)

    def answer():
        return daemon.call("GetRecommendation", path=str(directory))["recommendation"]["run"]

    give()
    newest = answer()
    for _, reply in in_turn(daemon, STORE, lambda _: daemon.call("Forget", run=newest)):
        runs = stored(daemon, "SELECT id FROM runs JOIN recommendations ON run = id ORDER BY id")
        assert runs == stored(daemon, "SELECT id FROM runs ORDER BY id") and answer() == runs[-1]
        assert (newest in runs) == (reply is None)
        if reply is not None:
            break
    assert answer() < newest


@KINDS
def test_a_jobs_life(daemon, directory, kind):
    def run_job(nth):
        daemon.disarm()
        daemon.call("Hold", name="test")
        job = daemon.call("Sweep", paths=[str(directory)], **TINY)["job"]["id"]
        with daemon.connect() as connection:
            connection.call("GetStatus")
            daemon.fail_call(kind, nth)
            with contextlib.suppress(Refusal, ConnectionError):
                connection.call("Release", name="test")
        # Through the log and the store, so as to add no calls.
        until(lambda: stored(daemon, "SELECT name FROM holds") or any(
            f"job {job}{words}" in daemon.log.read_text()
            for words in (f" on {directory}: done", f" on {directory}: failed", ": cannot")))
        return job
    step = 1 if LONG else 97 if kind == ALLOCATION else 5
    for _, job in in_turn(daemon, kind, run_job, step):
        daemon.call("CancelJob", job=job)
        ended = daemon.job(job)
        assert (ended["state"] == "done") == bool(ended["runs"])
        assert stored(daemon, f"SELECT id FROM runs WHERE job = {job}") == ended["runs"]
