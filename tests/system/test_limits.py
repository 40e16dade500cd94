"""Each limit, just under and over. test_protocol.py has those of a request."""
import contextlib
import grp
import resource
import signal
import socket
from pathlib import Path

import pytest

from harness import HOUR, MIB, until
from harness.daemon import QUICK
from harness.varlink import Refusal, User, frame

GROUP = grp.getgrnam("users").gr_gid
ONE, TWO, THREE = (User(uid, GROUP) for uid in (60001, 60002, 60003))


@pytest.mark.root
def test_connections(start_daemon, cleanup):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    daemon = start_daemon("[limits]\nconnections = 1030")

    def open_some(user, n):
        connections = [cleanup.enter_context(daemon.connect(user)) for _ in range(n)]
        assert connections[-1].call("GetStatus")
        return connections

    def refused(user, limit):
        for _ in range(50):
            with daemon.connect(user) as connection, pytest.raises(Refusal, match=limit):
                connection.reply("GetStatus")
    first = open_some(ONE, 1024)
    refused(ONE, r"1024 connections.*\(connections_per_user\)")
    open_some(TWO, 6)
    refused(THREE, r"\(connections\)")
    assert "(connections)" in daemon.tunectl("status", user=THREE, status=1).stderr
    assert daemon.json("status")["connections"] == 1031
    first[0].socket.close()
    until(lambda: daemon.tunectl("status", user=ONE, status=None).returncode == 0)


def test_a_client_that_never_reads_is_paused_and_loses_nothing(swept):
    daemon = swept[0]
    call = frame("org.varlink.service.GetInterfaceDescription", {"interface": "org.aiotune.tuner"})
    with daemon.connect() as connection:
        connection.socket.settimeout(2)
        sent = 0
        with pytest.raises(socket.timeout):
            while sent < 64 * MIB:
                sent += connection.socket.send((call * 64)[sent % len(call):])
        assert daemon.json("status")
        connection.socket.settimeout(60)
        connection.socket.shutdown(socket.SHUT_WR)
        replies = 0
        while data := connection.socket.recv(MIB):
            replies += data.count(b"\0")
    assert replies == sent // len(call)


def test_clients_that_never_finish_a_request_hold_up_nobody(swept, cleanup):
    for _ in range(100):
        cleanup.enter_context(swept[0].connect()).send(b'{"method": "' + b"x" * 100000)
    assert swept[0].json("recommend", swept[1]) == swept[2]


def fill_share(daemon, user, cleanup):
    """Sends calls, and reads no reply, until the daemon has paused each of a few connections."""
    call = frame("org.varlink.service.GetInterfaceDescription", {"interface": "org.aiotune.tuner"})
    connections = [cleanup.enter_context(daemon.connect(user)) for _ in range(3)]
    for connection in connections:
        connection.send(call * 100)
    return connections


def long_request_fits(daemon, user):
    with daemon.connect(user) as connection:
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            connection.send(frame("GetStatus")[:-1].ljust(20000) + b"\0")
        try:
            return bool(connection.reply("GetStatus"))
        except Refusal as refusal:
            assert f"uid {user.uid}'s share of 1 MiB (client_memory)" in refusal.message
            return False


@pytest.mark.root
def test_a_user_who_never_reads_uses_up_only_their_own_share(start_daemon, cleanup):
    daemon = start_daemon("[limits]\nclient_memory = 1M")
    connections = fill_share(daemon, ONE, cleanup)
    until(lambda: not long_request_fits(daemon, ONE))
    assert daemon.call("GetStatus", ONE)
    assert long_request_fits(daemon, TWO)
    for connection in connections:
        assert all("description" in connection.receive()["parameters"] for _ in range(100))
    assert long_request_fits(daemon, ONE)


def test_a_reply_that_is_larger_than_the_share_is_refused_by_name(start_daemon):
    daemon = start_daemon("[limits]\nclient_memory = 64K\n" + "".join(
        f"[mount m{i}]\npath = /no/{i}{'/x' * 1900}\n" for i in range(40)))
    with daemon.connect() as connection:
        with pytest.raises(Refusal, match=r"LimitExceeded.*the reply .*\(client_memory\)"):
            connection.call("ListMounts")
        assert connection.call("GetStatus")["status"]["mounts"] == 40


def test_a_request_that_would_take_much_memory_to_parse_is_refused(swept):
    with pytest.raises(Refusal, match=r"too many values.*\(request_size\)"):
        swept[0].call("GetStatus", junk=[{}] * 200000)


@pytest.mark.root
def test_users_are_served_in_turn(start_daemon, cleanup):
    """All calls are waiting when the daemon goes on, and the holds record their order."""
    daemon = start_daemon("[daemon]\ngroup = users")
    single = cleanup.enter_context(daemon.connect(TWO))
    crowd = [cleanup.enter_context(daemon.connect(ONE)) for _ in range(40)]
    for connection in crowd:
        connection.call("GetStatus")
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        for i, connection in enumerate(crowd):
            connection.send(frame("Hold", {"name": f"crowd-{i}"}))
        single.send(frame("Hold", {"name": "single"}))
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    assert len(single.reply("Hold")["holds"]) < len(crowd)


@pytest.mark.parametrize("pipelined", [b"", frame("GetStatus") * 100], ids=["idle", "unread"])
def test_a_watcher_that_half_closes_and_then_leaves_is_let_go(start_daemon, pipelined):
    daemon = start_daemon("[limits]\nrequest_size = 1K")
    with daemon.connect() as watcher:
        watcher.send(frame("WatchMounts", more=True) + pipelined)
        watcher.socket.shutdown(socket.SHUT_WR)
        assert watcher.reply("WatchMounts")["mounts"] == []
        assert daemon.json("status")["connections"] == 2
    until(lambda: daemon.json("status")["connections"] == 1)


@pytest.mark.root
@pytest.mark.slow
def test_queued_jobs(start_daemon, directory):
    daemon = start_daemon("[daemon]\ngroup = users\n[limits]\nqueued_jobs = 102")
    directory.chmod(0o777)
    daemon.tunectl("hold")

    def submit(user, i):
        return daemon.call("Sweep", user, paths=[str(directory)], time_usec=10 ** 6 + i)
    for user, n, limit in (ONE, 100, "queued_jobs_per_user"), (TWO, 2, "queued_jobs"):
        for i in range(n):
            submit(user, i)
        for i in range(n, n + 10):
            with pytest.raises(Refusal, match=rf"LimitExceeded.*\({limit}\)"):
                submit(user, i)
    assert submit(ONE, 0)["joined"]
    daemon.tunectl("cancel", 1)
    assert not submit(TWO, 99)["joined"]


def test_registered_directories_and_holds(start_daemon, directory):
    daemon = start_daemon("[limits]\nmounts = 3\nholds = 3")
    for i in range(6):
        (directory / str(i)).mkdir()
        for verb, limit in ("register", "(mounts)"), ("hold", "(holds)"):
            result = daemon.tunectl(verb, i, cwd=directory, status=int(i >= 3))
            assert (limit in result.stderr) == (i >= 3)
    daemon.tunectl("register", directory / "0")


def test_the_last_of_a_filesystem_is_never_used(start_daemon, simulated_disk):
    disk = simulated_disk()
    plans = [start_daemon(f"[limits]\nreserve_percent = {percent}", str(percent)).json(
        "sweep", disk.path, "--dry-run") for percent in (5, 50)]
    assert 160 * MIB > plans[0]["space_bytes"] > plans[1]["space_bytes"] + 70 * MIB


def is_stuck(pid):
    with contextlib.suppress(OSError):
        return "D (disk sleep)" in Path(f"/proc/{pid}/status").read_text()
    return False


def test_look_ups_of_a_hung_drive_are_capped(start_daemon, model_disk, cleanup):
    disk = model_disk()
    daemon = start_daemon("[limits]\nlookups_per_user = 3\nlookup_timeout = 1h")
    for i in range(3):
        (disk.path / str(i) / "inner").mkdir(parents=True)
    # So that the look-ups have to read the directories.
    disk.unmount()
    disk.mount(disk.path)
    with disk.stalled():
        waiting = [cleanup.enter_context(daemon.connect()) for _ in range(3)]
        for i, connection in enumerate(waiting):
            connection.send(frame("GetRecommendation", {"path": f"{disk.path}/{i}/inner"}))
        until(lambda: len(daemon.workers()) == 3 and all(map(is_stuck, daemon.workers())))
        daemon.pass_time(2 * HOUR)
        for connection in waiting:
            with pytest.raises(Refusal, match=r"tuner\.Failed.*may be hung"):
                connection.reply("GetRecommendation")
        # Those that only waited for the one that reads have let themselves be killed.
        stuck = until(lambda: all(map(is_stuck, workers := daemon.workers())) and workers)
        daemon.reload(f"[limits]\nlookups_per_user = {len(stuck)}")
        with pytest.raises(Refusal, match="lookups_per_user"):
            daemon.call("GetRecommendation", path=f"{disk.path}/0/inner")
        assert daemon.json("status")


def test_a_file_just_under_the_limit(swept, home):
    (home / "grid").write_text('{"queue_depth": [1, 2]}'.ljust(64 * MIB))
    words = "sweep", home, "--dry-run", "--sweep-config", home / "grid"
    assert swept[0].json(*words)["candidates"] == 2
    with open(home / "grid", "a") as file:
        file.write(" ")
    assert "limit of 64 MiB" in swept[0].tunectl(*words, status=2).stderr


def test_old_trials_are_pruned_and_every_recommendation_stays(start_daemon, directory):
    daemon = start_daemon("[daemon]\nkeep_trials = 1")
    results = [daemon.sweep(directory, *QUICK, "--ranks", ranks) for ranks in (2, 1, 1)]
    runs = [daemon.json("show", result["run"]) for result in results]
    # The first is still the answer for its workload.
    assert [bool(run["trials"]) for run in runs] == [True, False, True]
    assert [run["run"]["recommendation"] for run in runs] == results
    assert "Leaders" in daemon.tunectl("show", 2).stdout
