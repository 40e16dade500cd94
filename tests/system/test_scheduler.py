"""Beside a batch scheduler: holds that end, and commands that do not wait."""
import os
import signal
import subprocess
import time

import pytest

from harness import HOUR, MINUTE, text_so_far, until
from harness.daemon import ENDLESS, QUICK
from harness.varlink import Refusal


def holds(daemon):
    return {hold["name"]: hold for hold in daemon.call("GetStatus")["status"]["hold_times"] or ()}


def open_jobs(daemon):
    return [job for job in daemon.call("ListJobs")["jobs"] if not job["ended_at"]]


def test_a_hold_ends_by_itself_and_has_an_age(start_daemon, directory, home):
    daemon = start_daemon(f"[daemon]\nmetrics_file = {home}/metrics")
    before = int(time.time())
    daemon.tunectl("hold", 'job "1"', "--for", "2h")
    job = daemon.submit(directory, *QUICK)
    daemon.restart(signal.SIGKILL)
    hold = holds(daemon)['job "1"']
    assert hold["since_at"] >= before and hold["age_usec"] + hold["remaining_usec"] == 7200e6
    assert 'job "1" (began' in daemon.tunectl("status").stdout
    sample = f'aiotune_hold_since_timestamp_seconds{{hold="job \\"1\\""}} {hold["since_at"]}\n'
    until(lambda: sample in text_so_far(home / "metrics"))

    [renewed] = daemon.json("hold", 'job "1"', "--for", "10min")["hold_times"]
    assert renewed["since_at"] == hold["since_at"]
    daemon.pass_time(11 * MINUTE)
    assert daemon.wait_until_ended(job)["state"] == "done"
    until(lambda: "aiotune_hold" not in (home / "metrics").read_text())
    daemon.restart()
    assert holds(daemon) == {}


def test_releasing_all_holds_or_an_unknown_one(daemon):
    for name in "a", "b":
        daemon.tunectl("hold", name)
    assert "no hold named c" in daemon.tunectl("release", "c").stderr
    daemon.tunectl("release", "a", "--all", status=2)
    with pytest.raises(Refusal, match="either a name or all"):
        daemon.call("Release")
    assert daemon.json("release", "--all")["released"] == ["a", "b"]
    daemon.restart(signal.SIGKILL)
    assert holds(daemon) == {}


def test_nothing_waits_for_a_hold_if_asked_not_to(start_daemon, directory):
    daemon = start_daemon(f"[mount scratch]\npath = {directory}\nallow_root_filesystem = yes")
    daemon.tunectl("hold", "slurm-7")
    for words in (("check", "scratch", "--timeout", "1min"), ("check", "--timeout", "1min"),
                  ("autotune", "--unless-held")):
        refusal = daemon.json(*words, status=6)
        assert "held by slurm-7" in refusal["message"] and refusal["error"].endswith("NotNow")
    assert daemon.json("jobs")["jobs"] == []

    # A hold that comes later cancels the job, even if it is gone again at once.
    daemon.tunectl("release", "slurm-7")
    ahead = daemon.submit(directory, *ENDLESS)
    with subprocess.Popen(daemon.tunectl_command("autotune", "--unless-held")) as client:
        until(lambda: len(open_jobs(daemon)) == 2)
        daemon.call("Hold", name="slurm-8")
        daemon.call("Release", name="slurm-8")
        assert client.wait() == 6
    assert [job["id"] for job in open_jobs(daemon)] == [ahead]


def test_a_check_that_gets_no_turn_leaves_no_job(daemon, directory):
    daemon.sweep(directory)
    ahead = daemon.submit(directory, *ENDLESS)
    with subprocess.Popen(daemon.tunectl_command("check", directory, "--timeout", "10min")) as late:
        until(lambda: len(open_jobs(daemon)) == 2)
        daemon.wait_until_measuring(ahead)
        daemon.pass_time(10 * MINUTE)
        assert late.wait() == 6
    assert daemon.wait_until_ended(ahead + 1)["not_now"]

    # Neither its client's death nor the daemon's keeps it in the queue.
    job = daemon.call("Check", path=str(directory), timeout_usec=3600 * 10 ** 6)["jobs"][0]["id"]
    daemon.restart(signal.SIGKILL)
    assert daemon.wait_until_ended(job)["not_now"]

    os.kill(daemon.pid, signal.SIGSTOP)
    try:
        refusal = daemon.json("check", directory, "--timeout", "1s", status=6)
    finally:
        os.kill(daemon.pid, signal.SIGCONT)
    assert "did not answer" in refusal["message"]


def test_a_stalled_drive_fails_its_check_within_the_timeout(start_daemon, model_disk):
    disk = model_disk()
    daemon = start_daemon(f"[limits]\njob_grace = 1d\n[mount scratch]\npath = {disk.path}")
    daemon.sweep(disk.path)
    daemon.tunectl("check", "--last", "scratch", status=3)

    def check(has_come_to_rest):
        [job] = daemon.call("Check", path="scratch", timeout_usec=HOUR * 10 ** 6)["jobs"]
        disk.wait_for_a_request()
        until(lambda: has_come_to_rest(daemon.job(job["id"])))
        daemon.pass_time(HOUR)
        [run] = daemon.wait_until_ended(job["id"])["runs"]
        return daemon.call("GetRun", run=run)["run"]["study"]

    with disk.stalled():
        assert "may be hung" in check(lambda job: job["state"] == "running")["check"]["failure"]
        # This one never starts, since the first one's worker is still stuck.
        second = check(lambda job: job["message"])
        assert "stopped answering" in second["check"]["failure"]
        daemon.tunectl("hold")
        assert daemon.json("check", "--last", disk.path, status=5) == second
        assert daemon.json("check", "--last", status=5) == {"studies": [second]}
    daemon.tunectl("release")

    until(lambda: not daemon.workers())
    good = daemon.json("check", "scratch", "--accept", "--timeout", "10min")
    before = disk.counters()[0]
    assert daemon.json("check", "--last", "scratch") == good and disk.counters()[0] == before
    assert "takes no --accept" in daemon.tunectl("check", "--last", "--accept", status=2).stderr
