"""Unattended jobs, and the published answers."""
import json
import signal
import subprocess

import pytest

from harness import MIB, until, warnings
from harness.daemon import run


@pytest.fixture
def configure(start_daemon, home):
    def start(path, more=""):
        return start_daemon(f"[daemon]\npublish_directory = {home}/published\n"
                            f"[sweep]\ntime = 2s\nmax_write = 64M\n"
                            f"[mount scratch]\npath = {path}\nio_size = 8M\n{more}")
    return start


def autotune(daemon, status=0):
    return daemon.json("autotune", "--timeout", "0", status=status)["mounts"][0]


def endless_job(configure, disk):
    daemon = configure(disk.path, "mode = sustained\nwrite = no\ntime = 1h")
    return daemon, daemon.call("Autotune")["mounts"][0]["job"]


def test_a_fresh_result_is_reused_and_a_stale_one_is_not(configure, model_disk, home):
    disk = model_disk()
    daemon = configure(disk.path, "ranks = 2")
    result = autotune(daemon)["recommendation"]
    file = home / "published/scratch.json"
    assert result["workload"]["ranks"] == 2 and json.loads(file.read_text()) == result
    assert file.stat().st_mode & 0o777 == 0o644
    inode = file.stat().st_ino

    daemon.sweep(disk.path)
    daemon.restart()
    before = disk.counters()[0]
    assert autotune(daemon)["recommendation"] == daemon.json("recommend", disk.path) == result
    assert disk.counters()[0] == before and file.stat().st_ino == inode

    run(["tee", f"/sys/block/{disk.name}/queue/nomerges"], input="2")
    assert autotune(daemon)["recommendation"]["run"] == 3
    until(lambda: json.loads(file.read_text())["run"] == 3)
    disk.unmount()
    until(lambda: not file.exists())


def test_a_late_mount_is_waited_for(configure, simulated_disk, cleanup):
    disk = simulated_disk()
    disk.unmount()
    daemon = configure(disk.path)
    assert autotune(daemon, 1)["state"] == "missing" and daemon.json("jobs")["jobs"] == []
    client = cleanup.enter_context(subprocess.Popen(daemon.tunectl_command("autotune")))
    until(lambda: daemon.json("status")["connections"] == 2)
    disk.mount(disk.path)
    assert client.wait() == 0
    assert daemon.json("recommend", "scratch")["device"]["name"] == disk.name


def test_the_root_filesystem_is_left_alone_unless_allowed(configure):
    daemon = configure("/usr")
    assert "allow_root_filesystem" in autotune(daemon, 1)["message"]
    assert daemon.json("jobs")["jobs"] == []
    daemon.reload(daemon.config.read_text() + "[unattended]\nallow_root_filesystem = yes")
    assert daemon.json("mounts")["mounts"][0]["state"] == "untuned"


def test_the_daily_cap_counts_across_restarts(configure, simulated_disk):
    disk = simulated_disk()
    # A job needs 16 MiB to be left, and the first one leaves less.
    daemon = configure(disk.path, "[unattended]\ndaily_write = 20M")
    run_id = autotune(daemon)["recommendation"]["run"]
    assert daemon.call("GetRun", run=run_id)["run"]["cost"]["written_bytes"] > 4 * MIB
    daemon.restart(signal.SIGKILL)
    run(["tee", f"/sys/block/{disk.name}/queue/nomerges"], input="2")
    mount = autotune(daemon, 1)
    assert mount["state"] == "stale" and "daily_write" in mount["message"]
    assert daemon.sweep(disk.path)["status"] == "fresh"


def test_it_waits_for_an_idle_device_and_gives_way(configure, simulated_disk, directory):
    disk = simulated_disk()
    with disk.drive.neighbour():
        daemon, job = endless_job(configure, disk)
        # It gives up its turn meanwhile.
        daemon.sweep(directory)
        until(lambda: daemon.job(job)["message"] == "waiting for the device to be idle")
    daemon.wait_until_measuring(job)
    with disk.drive.neighbour():
        until(lambda: daemon.job(job)["state"] == "queued")
    until(lambda: "gave way" in daemon.log.read_text())


def test_a_job_that_keeps_giving_way_ends(configure, simulated_disk):
    disk = simulated_disk()
    # The stall keeps each attempt from ending before the neighbour has come.
    disk.drive.set(stall=1)
    daemon = configure(disk.path, "time = 20s")
    job = daemon.call("Autotune")["mounts"][0]["job"]
    for _ in range(3):
        until(lambda: daemon.job(job)["state"] == "running")
        disk.drive.set(stall=0, neighbour_mibs=40)
        until(lambda: daemon.job(job)["state"] != "running")
        disk.drive.set(stall=1, neighbour_mibs=0)
    assert "gave way to other I/O 3 times" in daemon.wait_until_ended(job)["message"]


def test_a_device_that_stays_busy_is_given_up(configure, model_disk):
    disk = model_disk()
    with disk.neighbour():
        mount = autotune(configure(disk.path, "[unattended]\nidle_wait = 1s"), 1)
    assert "idle_wait" in mount["message"]


@pytest.mark.parametrize("slow, source", [(1, "verified"), (3, "measured")])
def test_a_new_drive_of_a_known_model(configure, simulated_disk, mount, slow, source):
    old, new = simulated_disk(name="old"), simulated_disk(name="new")
    new.drive.set(slow=slow)
    daemon = configure(old.path, "time = 4s\nmax_write = 1G")
    known = autotune(daemon)["recommendation"]
    old.unmount()
    mount("--bind", new.path, old.path)
    result = autotune(daemon)["recommendation"]
    assert result["device"]["id"] != known["device"]["id"] and result["source"] == source
    assert source == "measured" or result["aio"] == known["aio"]
    assert ("slow_for_kind" in warnings(result)) == (slow > 1)
