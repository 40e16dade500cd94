"""The measured drive fails, hangs, fills up or is unmounted in mid-job."""
import os

import pytest

from harness import until
from harness.daemon import ENDLESS, run

JOBS = {"sweep": ("sweep", "--io-size", "8M", "--exhaustive", "--max-write", "64G"),
        "bench": ("bench", "flush", "--io-size", "8M")}


def fill_up(disk):
    room = os.statvfs(disk.path)
    run(["fallocate", "-l", room.f_bavail * room.f_frsize, disk.path / "ballast"], None)


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("strike, cause", [
    (lambda disk: disk.set(eio=1), "Input/output error"),
    (fill_up, "filled up"),
    (lambda disk: run(["umount", "--lazy", disk.path]), "unmounted"),
], ids=["fails", "fills", "unmounted"])
def test_the_job_fails_with_the_cause(daemon, model_disk, directory, job, strike, cause):
    disk = model_disk()
    earlier = daemon.sweep(disk.path)
    number = int(daemon.tunectl(*JOBS[job], disk.path, "--time", "30s", "--no-wait").stdout)
    daemon.wait_until_measuring(number)
    strike(disk)
    assert cause in daemon.tunectl("watch", number, status=1).stderr
    assert daemon.json("recommend", earlier["device"]["id"]) == earlier
    assert daemon.sweep(directory)["status"] == "fresh"


@pytest.fixture
def hung(start_daemon, model_disk):
    """Starts a job, and then has its drive answer nothing."""
    disk = model_disk()
    daemon = start_daemon("[limits]\njob_grace = 2s\nlookup_timeout = 2s")
    earlier = daemon.sweep(disk.path)

    def hang(*options):
        job = daemon.submit(disk.path, *ENDLESS, *options)
        daemon.wait_until_measuring(job)
        disk.set(stall=1)
        return job
    yield daemon, disk, earlier, hang
    disk.set(stall=0)


def test_a_hung_drive_holds_up_nothing_else(hung, directory):
    daemon, disk, earlier, hang = hung
    job = hang("--time", "4s")
    assert daemon.call("GetRecommendation", path=str(disk.path))["recommendation"] == earlier
    assert "may be hung" in daemon.wait_until_ended(job)["message"]
    assert daemon.sweep(directory)["status"] == "fresh"
    assert "hung" in daemon.tunectl("sweep", disk.path, "--io-size", "8M", status=1).stderr
    assert len(daemon.workers()) >= 1
    disk.set(stall=0)
    until(lambda: not daemon.workers())
    assert daemon.sweep(disk.path)["status"] == "fresh"


def test_cancel_and_shutdown_work_while_a_drive_hangs(hung):
    daemon, disk, earlier, hang = hung
    assert daemon.json("cancel", hang())["state"] == "cancelled"
    daemon.restart()
    assert daemon.json("recommend", earlier["device"]["id"]) == earlier
