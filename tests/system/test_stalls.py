"""The disk of the database, of the published files or of the log answers nothing."""
import contextlib
import os
import select
import subprocess

import pytest

from harness import until
from harness.daemon import ENDLESS, QUICK, Daemon
from harness.varlink import Refusal, frame

IMPATIENT = "[limits]\nstore_timeout = 300ms\n"
MAY_YET = "StoreNotAnswering.*not answering.*may yet take effect"


def holds(daemon):
    return daemon.json("status")["holds"]


@pytest.fixture
def faulty(start_daemon, directory, swept):
    """A daemon with an answer for the directory, whose store can be stalled."""
    daemon = start_daemon("[unattended]\nallow_root_filesystem = yes\n")
    daemon.call("Import", export=swept[0].call("Export")["export"], path=str(directory))
    return daemon


def test_a_stalled_state_disk(model_disk, programs, home, directory):
    disk = model_disk()
    daemon = Daemon(home / "daemon", programs=programs)
    daemon.state = disk.path / "state"
    with daemon:
        result = daemon.sweep(directory)
        job = daemon.submit(directory, *ENDLESS)
        daemon.wait_until_measuring(job)
        daemon.reload(IMPATIENT)
        with disk.stalled():
            complaint = daemon.tunectl("hold", "prolog", status=1).stderr
            assert "not answering" in complaint and "may yet take effect" in complaint
            until(lambda: not daemon.workers())
            assert (daemon.job(job)["state"], holds(daemon)) == ("queued", ["prolog"])
            assert daemon.json("recommend", directory) == result
            assert daemon.json("mounts")["mounts"][0]["recommendation"] == result
            assert daemon.json("export")["results"][0]["recommendation"] == result
            with pytest.raises(Refusal, match="StoreNotAnswering.*past runs"):
                daemon.call("ListRuns")
        daemon.config.write_text("")
        daemon.restart()
        assert (daemon.job(job)["attempts"], holds(daemon)) == (0, ["prolog"])


def test_each_change_gets_the_error(faulty, directory, home):
    export = faulty.call("Export")["export"]
    faulty.call("Hold", name="first")
    job = faulty.submit(directory, *QUICK)
    faulty.reload(IMPATIENT)
    with faulty.stalled_store():
        for method, parameters in {
            "Register": {"path": str(home)}, "Unregister": {"path": str(directory)},
            "Sweep": {"paths": [str(directory)]}, "Check": {"path": str(directory)},
            "Import": {"export": export}, "CancelJob": {"job": job},
            "Hold": {"name": "second"}, "Release": {"name": "first"},
        }.items():
            with pytest.raises(Refusal, match=MAY_YET):
                faulty.call(method, **parameters)
    # What stops or frees jobs is never dropped, or a Slurm epilog's release would be lost.
    faulty.config.write_text("")
    faulty.restart()
    assert (holds(faulty), faulty.job(job)["state"]) == (["second"], "cancelled")


def test_nothing_is_acknowledged_before_it_is_stored(faulty, directory):
    faulty.reload("[limits]\nstore_timeout = 1h")
    faulty.call("Hold", name="first")
    with faulty.connect() as first, faulty.connect() as joiner:
        with faulty.stalled_store():
            for connection in first, joiner:
                connection.send(frame("Sweep", {"paths": [str(directory)]}))
                until(lambda: faulty.json("status")["queued_jobs"] == 1 and not faulty.workers())
            assert select.select([first.socket, joiner.socket], [], [], 0)[0] == []
        replies = [connection.reply("Sweep") for connection in (first, joiner)]
    assert [(reply["job"]["id"], reply["joined"]) for reply in replies] == [(1, False), (1, True)]


def test_a_hold_stops_a_job_whose_start_is_being_stored(faulty, directory):
    faulty.reload("[limits]\nstore_timeout = 1h")
    faulty.call("Hold", name="first")
    job = faulty.submit(directory, *ENDLESS)
    # The worker that planned it may outlast the reply.
    until(lambda: not faulty.workers())
    with faulty.connect() as releaser, faulty.connect() as holder:
        with faulty.stalled_store():
            releaser.send(frame("Release", {"name": "first"}))
            until(lambda: holds(faulty) == [])
            holder.send(frame("Hold", {"name": "second"}))
            until(lambda: holds(faulty) == ["second"])
        assert holder.reply("Hold")["holds"] == ["second"]
    assert (faulty.job(job)["state"], faulty.job(job)["attempts"]) == ("queued", 0)
    assert faulty.workers() == [] and "running" not in faulty.log.read_text()


def test_a_stalled_publish_directory(start_daemon, model_disk, swept, directory):
    disk = model_disk()
    daemon = start_daemon(f"[daemon]\npublish_directory = {disk.path}/out")
    with disk.stalled():
        daemon.call("Import", export=swept[0].call("Export")["export"], path=str(directory))
        [mount] = daemon.json("mounts")["mounts"]
        assert mount["recommendation"] == daemon.json("recommend", directory)
        until(lambda: "their disk is not answering" in daemon.log.read_text())
    until((disk.path / f"out/{mount['name']}.json").exists)


def test_a_log_that_nobody_reads(programs, home, cleanup):
    daemon = Daemon(home, programs=programs)
    ours, theirs = os.pipe2(os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(theirs, b"\n" * 4096)
    os.set_blocking(ours, True)
    os.set_blocking(theirs, True)
    process = cleanup.enter_context(subprocess.Popen(daemon.command, stderr=theirs))
    cleanup.callback(process.kill)
    os.close(theirs)
    until(lambda: daemon.tunectl("status", status=None).returncode == 0)
    assert daemon.json("hold", "prolog")["holds"] == ["prolog"]
    process.terminate()
    with open(ours) as log:
        assert "held by prolog" in log.read()
