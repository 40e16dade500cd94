"""The measured drive fails, hangs, fills up or is unmounted in mid-job."""
import pytest

from harness import HOUR, MINUTE, until
from harness.daemon import ENDLESS, QUICK, run

JOBS = {"sweep": ("sweep", "--io-size", "8M", "--exhaustive", "--max-write", "64G"),
        "bench": ("bench", "flush", "--io-size", "8M")}


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("strike, cause", [
    (lambda disk: disk.set(eio=1), "Input/output error"),
    (lambda disk: disk.fill_up(), "filled up"),
    (lambda disk: run(["umount", "--lazy", disk.path]), "unmounted"),
], ids=["fails", "fills", "unmounted"])
def test_the_job_fails_with_the_cause(daemon, model_disk, directory, job, strike, cause):
    disk = model_disk()
    earlier = daemon.sweep(disk.path)
    disk.drive.set(paced=1, write_us=2000)
    number = int(daemon.tunectl(*JOBS[job], disk.path, "--time", "30s", "--no-wait").stdout)
    daemon.wait_until_measuring(number)
    strike(disk)
    assert cause in daemon.tunectl("watch", number, status=1).stderr
    failing = cause == "Input/output error"
    served = daemon.json("recommend", earlier["device"]["id"], status=4 if failing else 0)
    assert served["run"] == earlier["run"] and failing == (cause in str(served["stale_reasons"]))
    assert daemon.sweep(directory)["status"] == "fresh"


def test_a_hung_drive_holds_up_nothing_else(daemon, model_disk, directory):
    disk = model_disk()
    earlier = daemon.sweep(disk.path)
    job = daemon.submit(disk.path, *ENDLESS)
    daemon.wait_until_measuring(job)
    with disk.stalled():
        disk.wait_for_a_request()
        assert daemon.call("GetRecommendation", path=str(disk.path))["recommendation"] == earlier
        daemon.pass_time(2 * HOUR)
        assert "may be hung" in daemon.wait_until_ended(job)["message"]

        job = daemon.submit(disk.path, *QUICK)
        daemon.pass_time(MINUTE)
        until(lambda: "earlier job" in daemon.job(job)["message"])
        daemon.pass_time(MINUTE)
        assert "hung" in daemon.tunectl("watch", job, status=1).stderr

        assert daemon.sweep(directory)["status"] == "fresh"
        assert len(daemon.workers()) >= 1
    until(lambda: not daemon.workers())
    assert daemon.sweep(disk.path)["status"] == "fresh"


def test_cancel_and_shutdown_work_while_a_drive_hangs(daemon, model_disk):
    disk = model_disk()
    earlier = daemon.sweep(disk.path)
    job = daemon.submit(disk.path, *ENDLESS)
    daemon.wait_until_measuring(job)
    with disk.stalled():
        disk.wait_for_a_request()
        assert daemon.json("cancel", job)["state"] == "cancelled"
        daemon.restart()
        assert daemon.json("recommend", earlier["device"]["id"]) == earlier
