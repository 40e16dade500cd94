"""The daemon keeps its own files up to date, and touches no others."""
import json
import os
import socket
import time
from pathlib import Path

import pytest

from harness import text_so_far, until
from harness.daemon import Daemon, run
from harness.varlink import frame


@pytest.fixture
def out(home):
    (home / "out").mkdir()
    return home / "out"


def configuration(out, **mounts):
    sections = "".join(f"[mount {name}]\npath = {path}\n" for name, path in mounts.items())
    return (f"[daemon]\npublish_directory = {out}\nmetrics_file = {out}/aiotune.prom\n"
            f"[unattended]\nallow_root_filesystem = yes\n{sections}")


def give_answer(daemon, swept, path):
    daemon.call("Import", export=swept[0].call("Export")["export"], path=str(path))


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


def test_other_files_in_the_directory_stay(start_daemon, swept, directory, out):
    (out / "ds_config.json").write_text('{"train_batch_size": 8}')
    (out / "saved.json").write_text(json.dumps(swept[2]))
    theirs = contents(out)
    daemon = start_daemon(configuration(out, scratch=directory, saved="/no/such/mount"))
    give_answer(daemon, swept, directory)
    until((out / "scratch.json").exists)
    assert json.loads((out / "scratch.json").read_text()) == daemon.json("recommend", directory)

    # Its own file goes, even if the mount was taken out while the daemon was down.
    daemon.stop()
    daemon.config.write_text(configuration(out))
    daemon.start().call("ListMounts")
    daemon.stop()
    assert contents(out) == {**theirs, "aiotune.prom": ""}


@pytest.mark.parametrize("name", ["scratch.json", "aiotune.prom"])
@pytest.mark.parametrize("make", [
    lambda path: path.write_text("node_load1 0.5\n"),
    lambda path: path.symlink_to("elsewhere"),
    os.mkfifo,
], ids=["file", "link", "fifo"])
def test_a_file_in_the_way_stays_and_is_named(start_daemon, swept, directory, out, name, make):
    make(out / name)
    before = (out / name).lstat()
    daemon = start_daemon(configuration(out, scratch=directory))
    give_answer(daemon, swept, directory)
    until(lambda: f"{out / name}: a file that aiotuned did not write" in daemon.log.read_text())
    daemon.reload(configuration(out))
    daemon.stop()
    after = (out / name).lstat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_the_state_directory_and_the_socket_may_hold_others_files(programs, home):
    daemon = Daemon(home, programs=programs)
    daemon.state.mkdir(0o751)
    (daemon.state / "notes.json").write_text("mine")
    daemon.socket.write_text("mine")
    assert "is not a socket" in run(daemon.command, 1).stderr
    daemon.socket.unlink()
    with daemon:
        daemon.socket.unlink()
        daemon.socket.write_text("mine too")
    assert daemon.socket.read_text() == "mine too"
    assert (daemon.state / "notes.json").read_text() == "mine"
    assert daemon.state.stat().st_mode & 0o777 == 0o751


@pytest.mark.root
def test_another_users_dead_socket_stays(programs, home):
    daemon = Daemon(home, programs=programs)
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(daemon.socket))
    os.chown(daemon.socket, 60001, 60001)
    assert "a socket of uid 60001" in run(daemon.command, 1).stderr
    assert daemon.socket.stat().st_uid == 60001


def test_a_changed_queue_setting_is_published_unasked(start_daemon, simulated_disk, out):
    disk = simulated_disk()
    daemon = start_daemon(configuration(out, scratch=disk.path))
    daemon.sweep(disk.path)
    setting = Path(f"/sys/block/{disk.name}/queue/nomerges")
    before = setting.read_text()
    with daemon.connect() as watcher:
        watcher.send(frame("WatchMounts", more=True))
        assert watcher.reply("WatchMounts")["mounts"][0]["state"] == "mismatch"
        for value, status, state in ("1", "stale", "stale"), (before, "fresh", "mismatch"):
            setting.write_text(value)
            assert watcher.reply("WatchMounts")["mounts"][0]["state"] == state
            until(lambda: json.loads((out / "scratch.json").read_text())["status"] == status)
            until(lambda: f'state="{state}"}} 1' in text_so_far(out / "aiotune.prom"))


def test_an_answer_that_grows_old_is_published_unasked(start_daemon, swept, directory, out):
    daemon = start_daemon(configuration(out, scratch=directory) + "[daemon]\nmax_age = 1s")
    export = swept[0].call("Export")["export"]
    export["results"][0]["recommendation"]["measured_at"] = int(time.time())
    daemon.call("Import", export=export, path=str(directory))
    until((out / "scratch.json").exists)
    until(lambda: json.loads((out / "scratch.json").read_text())["status"] == "stale")
