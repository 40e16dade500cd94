"""The measured drive fails, hangs, fills up or is unmounted in mid-job."""
import os

import pytest

from harness import until
from harness.daemon import ENDLESS, QUICK, run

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
    failing = cause == "Input/output error"
    served = daemon.json("recommend", earlier["device"]["id"], status=4 if failing else 0)
    assert served["run"] == earlier["run"] and failing == (cause in str(served["stale_reasons"]))
    assert daemon.sweep(directory)["status"] == "fresh"


@pytest.fixture
def disk(model_disk):
    """A drive that answers again when the test is over, so that it can be taken down."""
    disk = model_disk()
    yield disk
    disk.set(stall=0)


def test_a_hung_drive_holds_up_nothing_else(daemon, disk, directory):
    earlier = daemon.sweep(disk.path)
    # Only this job gets the short grace, and it starts on a drive that is already stalled.
    daemon.tunectl("hold")
    job = daemon.submit(disk.path, *QUICK)
    daemon.reload("[limits]\njob_grace = 2s")
    disk.set(stall=1)
    daemon.tunectl("release")
    assert daemon.call("GetRecommendation", path=str(disk.path))["recommendation"] == earlier
    assert "may be hung" in daemon.wait_until_ended(job)["message"]
    assert "hung" in daemon.tunectl("sweep", disk.path, "--io-size", "8M", status=1).stderr

    daemon.reload("")
    assert daemon.sweep(directory)["status"] == "fresh"
    assert len(daemon.workers()) >= 1
    disk.set(stall=0)
    until(lambda: not daemon.workers())
    assert daemon.sweep(disk.path)["status"] == "fresh"


def test_cancel_and_shutdown_work_while_a_drive_hangs(daemon, disk):
    earlier = daemon.sweep(disk.path)
    job = daemon.submit(disk.path, *ENDLESS)
    daemon.wait_until_measuring(job)
    disk.set(stall=1)
    assert daemon.json("cancel", job)["state"] == "cancelled"
    daemon.restart()
    assert daemon.json("recommend", earlier["device"]["id"]) == earlier
