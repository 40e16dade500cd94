"""Who may do what, and as whom it is done."""
import grp
import os
from pathlib import Path

import pytest

from harness.daemon import ENDLESS, QUICK
from harness.varlink import Refusal, User

pytestmark = pytest.mark.root

GROUP = grp.getgrnam("users").gr_gid
STRANGER, MEMBER, OTHER = User(60001, 60001), User(60002, 60002, (GROUP,)), User(60003, GROUP)


@pytest.fixture
def daemon(start_daemon):
    return start_daemon("[daemon]\ngroup = users\n")


def folder_of(user, path):
    path.mkdir(0o700)
    os.chown(path, user.uid, user.gid)
    return path


def worker_status(daemon, job):
    daemon.wait_until_measuring(job)
    worker = daemon.job_worker()
    lines = Path(f"/proc/{worker}/status").read_text().splitlines()
    status = {key: value.split() for key, _, value in (line.partition(":") for line in lines)}
    return {**status, "dumpable": os.stat(f"/proc/{worker}/status").st_uid != 0}


def test_anyone_may_read_but_not_change(daemon, directory):
    directory.chmod(0o777)
    result = daemon.sweep(directory)
    assert daemon.json("recommend", directory, user=STRANGER) == result
    assert daemon.json("status", user=STRANGER)["state_directory"] is None
    for words in (("sweep", directory), ("register", directory), ("unregister", directory),
                  ("cancel", 1), ("hold",), ("release",), ("autotune",)):
        assert "group users" in daemon.tunectl(*words, user=STRANGER, status=1).stderr
    with pytest.raises(Refusal, match="PermissionDenied"):
        daemon.call("Sweep", STRANGER, paths=[str(directory)])


def test_a_worker_is_its_caller_and_no_more(daemon, home):
    job = daemon.submit(folder_of(MEMBER, home / "own"), *ENDLESS, user=MEMBER)
    status = worker_status(daemon, job)
    assert status["Uid"] == status["Gid"] == ["60002"] * 4 and status["Groups"] == [str(GROUP)]
    assert [int(status[key][0], 16) for key in ("CapPrm", "CapEff", "CapAmb")] == [0, 0, 0]
    assert not status["dumpable"]


def test_root_sweeps_as_the_directorys_owner(daemon, home):
    inner = folder_of(STRANGER, folder_of(OTHER, home / "outer") / "inner")
    status = worker_status(daemon, daemon.submit(inner, *ENDLESS))
    assert status["Uid"] == ["60001"] * 4 and int(status["CapPrm"][0], 16) == 0


def test_a_member_sweeps_only_where_they_may_write(daemon, directory, home):
    assert "Permission denied" in daemon.tunectl("sweep", directory, user=MEMBER, status=1).stderr
    assert daemon.sweep(folder_of(MEMBER, home / "own"), user=MEMBER)["run"] == 1


def test_a_directory_swapped_for_a_link_is_refused(daemon, home):
    own, elsewhere = folder_of(MEMBER, home / "own"), folder_of(MEMBER, home / "elsewhere")
    daemon.tunectl("hold")
    jobs = [daemon.submit(own, *QUICK, user=user) for user in (MEMBER, None)]
    own.rmdir()
    own.symlink_to(elsewhere)
    daemon.tunectl("release")
    for job in jobs:
        assert "symbolic link" in daemon.wait_until_ended(job)["message"]


def test_jobs_belong_to_their_user(daemon, directory):
    directory.chmod(0o777)
    daemon.tunectl("hold")
    job = daemon.submit(directory, user=MEMBER)
    assert daemon.submit(directory, user=OTHER) != job
    for words in ("cancel", job), ("unregister", directory):
        assert "permission denied" in daemon.tunectl(*words, user=OTHER, status=1).stderr
    assert daemon.json("cancel", job, user=MEMBER)["state"] == "cancelled"


def test_no_reply_tells_of_hidden_paths(daemon, home):
    secret = folder_of(MEMBER, folder_of(MEMBER, home / "own") / "secret")
    daemon.sweep(secret, user=MEMBER)
    daemon.tunectl("unregister", secret, user=MEMBER)
    for words in ("jobs",), ("history",), ("mounts",), ("show", 1), ("watch", 1):
        assert "secret" not in str(daemon.json(*words, user=STRANGER))
    assert "secret" in str(daemon.json("jobs", user=MEMBER))

    replies = set()
    for path in secret, secret.with_name("absent"):
        with pytest.raises(Refusal) as refusal:
            daemon.call("GetRecommendation", STRANGER, path=str(path))
        replies.add((refusal.value.name, refusal.value.message.replace(path.name, "")))
    assert len(replies) == 1
