"""Databases that must be refused, and left as they are."""
import shutil
import sqlite3

import pytest

from harness.daemon import Daemon, run


def from_the_future(path):
    with sqlite3.connect(path) as database:
        database.execute("PRAGMA user_version = 999")


def foreign(path):
    path.unlink()
    with sqlite3.connect(path) as database:
        database.execute("CREATE TABLE recipes (name)")


def overwritten(path):
    data = path.read_bytes()
    path.write_bytes(data[:8192] + b"\xAA" * 16384 + data[24576:])


@pytest.mark.parametrize("spoil, cause", [
    (from_the_future, "newer aiotune"),
    (foreign, "not an aiotune database"),
    (overwritten, "damaged"),
    (lambda path: path.write_bytes(path.read_bytes()[:10000]), "damaged"),
    (lambda path: path.write_text("not a database" * 100), "damaged"),
])
def test_refused_by_name_and_left_alone(swept, programs, home, spoil, cause):
    daemon = Daemon(home, programs=programs)
    daemon.state.mkdir()
    shutil.copy(swept[0].database, daemon.database)
    spoil(daemon.database)
    before = daemon.database.read_bytes()
    complaint = run(daemon.command, 1).stderr
    assert cause in complaint and str(daemon.database) in complaint and "move it aside" in complaint
    assert daemon.database.read_bytes() == before
    assert list(daemon.state.iterdir()) == [daemon.database]


def test_a_second_daemon_is_refused(daemon, home):
    assert "another aiotuned" in run([*daemon.command, "--socket", home / "other"], 1).stderr
    assert "another daemon" in run([*daemon.command, "--state-dir", home / "other"], 1).stderr
    assert daemon.json("status")["pid"] == daemon.pid


def test_a_backup_of_a_running_daemon_restores(swept, programs, home):
    daemon = Daemon(home, programs=programs)
    daemon.state.mkdir()
    with sqlite3.connect(swept[0].database) as live, sqlite3.connect(daemon.database) as copy:
        live.backup(copy)
    with daemon:
        assert daemon.json("recommend", swept[1]) == swept[2]


def test_long_lists_come_whole_and_in_order(swept, programs, home):
    """They are read in slices."""
    daemon = Daemon(home, programs=programs)
    daemon.state.mkdir()
    with sqlite3.connect(swept[0].database) as live, sqlite3.connect(daemon.database) as copy:
        live.backup(copy)
        for table, key, rows in (
                ("runs", "id", 250), ("recommendations", "run", 250), ("trials", "id", 2000)):
            copy.executescript(f"CREATE TEMP TABLE one AS SELECT * FROM {table} LIMIT 1;"
                               f"DELETE FROM {table}")
            for number in range(1, rows + 1):
                copy.execute(f"UPDATE one SET {key} = ?", [number])
                copy.execute(f"INSERT INTO {table} SELECT * FROM one")
            copy.execute("DROP TABLE one")
        copy.execute("UPDATE recommendations SET document = json_set(document, '$.run', run)")
        copy.execute("UPDATE trials SET start_usec = id")

    def page(**parameters):
        reply = daemon.call("ListRuns", **parameters)
        return [run["recommendation"]["run"] for run in reply["runs"]], reply["next"]
    with daemon:
        assert page(limit=1000) == page(limit=250) == ([*range(250, 0, -1)], None)
        assert page(limit=200, before=240) == ([*range(239, 39, -1)], 40)
        assert page(limit=101) == ([*range(250, 149, -1)], 150)
        assert page() == ([*range(250, 200, -1)], 201)
        trials = daemon.call("GetRun", run=1, trials=True)["trials"]
        assert [trial["start_usec"] for trial in trials] == [*range(1, 2001)]
