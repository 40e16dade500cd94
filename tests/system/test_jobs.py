"""The queue: jobs outlive clients and daemons, take turns, join, and can be stopped."""
import os
import pty
import signal
import subprocess
from pathlib import Path

from harness import MINUTE, until
from harness.daemon import ENDLESS, QUICK


def start(daemon, cleanup, *words, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    client = cleanup.enter_context(subprocess.Popen(daemon.tunectl_command(*words), **options))
    cleanup.callback(client.kill)
    return client


def is_alive(pid):
    try:
        return " Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def test_a_job_outlives_its_client(daemon, directory, cleanup):
    daemon.tunectl("hold")
    client = start(daemon, cleanup, "sweep", directory, *QUICK)
    assert "job 1" in client.stderr.readline()
    client.kill()
    daemon.tunectl("release")
    assert daemon.json("watch", 1) == daemon.json("recommend", directory)


def test_jobs_run_one_at_a_time_and_in_order(daemon, directory):
    first = daemon.submit(directory, *ENDLESS)
    second, third = (daemon.submit(directory, *QUICK, "--ranks", ranks) for ranks in (1, 2))
    daemon.wait_until_measuring(first)
    assert [job["state"] for job in daemon.json("jobs")["jobs"]] == ["queued", "queued", "running"]
    status = daemon.json("status")
    assert (status["running_job"], status["queued_jobs"]) == (first, 2)
    assert daemon.json("cancel", first)["state"] == "cancelled"
    assert [daemon.json("watch", job)["run"] for job in (third, second)] == [2, 1]
    assert "cancelled" in daemon.tunectl("watch", first, status=1).stderr
    assert daemon.json("cancel", second)["state"] == "done"


def test_a_repeated_request_joins(daemon, directory, home):
    daemon.tunectl("hold")
    (home / "link").symlink_to(directory)
    job = daemon.submit(directory)
    assert daemon.submit(home / "link", "--io-size", "400M") == job
    assert daemon.submit(directory, "--ranks", "2") != job


def test_queued_and_running_jobs_survive_kill_9(daemon, directory):
    running, queued = daemon.submit(directory, *ENDLESS), daemon.submit(directory, *QUICK)
    daemon.wait_until_measuring(running)
    worker = daemon.job_worker()
    daemon.restart(signal.SIGKILL)
    until(lambda: not is_alive(worker))
    daemon.wait_until_measuring(running)
    assert daemon.job(running)["attempts"] == 2
    daemon.tunectl("cancel", running)
    assert daemon.wait_until_ended(queued)["state"] == "done"
    assert list(directory.iterdir()) == []


def test_a_job_whose_worker_keeps_dying_is_given_up(daemon, directory):
    job = daemon.submit(directory, *ENDLESS)
    for attempt in 1, 2, 3:
        until(lambda: daemon.job(job)["attempts"] == attempt and daemon.job(job)["progress"])
        os.kill(daemon.job_worker(), signal.SIGKILL)
    assert "interrupted 3 times" in daemon.wait_until_ended(job)["message"]


def test_a_client_waits_out_a_restart(daemon, directory, cleanup):
    daemon.tunectl("hold")
    client = start(daemon, cleanup, "sweep", directory, *QUICK)
    client.stderr.readline()
    daemon.restart(signal.SIGKILL)
    daemon.tunectl("release")
    assert '"aio"' in client.communicate()[0] and client.returncode == 0


def test_ctrl_c_cancels_only_what_the_command_started(daemon, directory, cleanup):
    owner = start(daemon, cleanup, "sweep", directory, *ENDLESS)
    owner.stderr.readline()
    daemon.wait_until_measuring(1)
    for words in ("watch", 1), ("sweep", directory, *ENDLESS):
        other = start(daemon, cleanup, *words)
        until(lambda: "job 1: " in other.stderr.readline())
        other.send_signal(signal.SIGINT)
        assert "job 1 goes on" in other.communicate()[1] and other.returncode == -signal.SIGINT
        assert daemon.job(1)["state"] == "running"
    owner.send_signal(signal.SIGINT)
    assert "job 1 is cancelled" in owner.communicate()[1]
    until(lambda: not daemon.workers())


def test_a_terminal_gets_a_progress_bar(daemon, directory, drive, cleanup):
    drive.set(paced=1)
    ours, theirs = pty.openpty()
    cleanup.callback(os.close, ours)
    start(daemon, cleanup, "sweep", directory, "--no-write", "--io-size", "16M", stderr=theirs,
          env={**os.environ, "TERM": "xterm"})
    os.close(theirs)
    seen = b""
    while b"best: block" not in seen:
        seen += os.read(ours, 4096)
    assert b"\r[" in seen and b" s left" in seen and b"\n" not in seen


def test_holds(daemon, directory):
    job = daemon.submit(directory, *ENDLESS)
    daemon.wait_until_measuring(job)
    daemon.tunectl("hold", "slurm-1")
    daemon.tunectl("hold", "slurm-2")
    until(lambda: not daemon.workers())
    daemon.restart(signal.SIGKILL)
    assert daemon.json("release", "slurm-1")["holds"] == ["slurm-2"]
    until(lambda: daemon.job(job)["message"] == "held by slurm-2")
    assert (daemon.job(job)["state"], daemon.job(job)["attempts"]) == ("queued", 0)
    daemon.tunectl("release", "slurm-2")
    daemon.wait_until_measuring(job)


def test_jobs_wait_for_a_stopped_worker_that_is_slow_to_exit(start_daemon, model_disk):
    daemon, disk = start_daemon("[limits]\njob_grace = 1h"), model_disk()
    held, behind = daemon.submit(disk.path, *ENDLESS), daemon.submit(disk.path, *QUICK)
    daemon.wait_until_measuring(held)
    with disk.stalled():
        disk.wait_for_a_request()
        daemon.tunectl("hold")
        daemon.tunectl("release")
        daemon.pass_time(MINUTE)
        until(lambda: "earlier job" in daemon.job(behind)["message"])
        assert [daemon.job(job)["state"] for job in (held, behind)] == ["queued", "queued"]
    daemon.wait_until_measuring(held)
    daemon.tunectl("cancel", held)
    assert daemon.wait_until_ended(behind)["state"] == "done"
