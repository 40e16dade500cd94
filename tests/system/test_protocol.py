"""Varlink, as other people's clients speak it."""
import contextlib
import json
import os
import socket

import pytest

from harness import MIB, TOP, idl
from harness.daemon import QUICK, run
from harness.varlink import Refusal, frame


def test_socat(swept):
    daemon, directory, result = swept
    call = frame("GetRecommendation", {"path": str(directory)}).decode()
    reply = run(["socat", "-t", "60", "-", f"UNIX-CONNECT:{daemon.socket}"], input=call).stdout
    assert json.loads(reply.removesuffix("\0")) == {"parameters": {"recommendation": result}}


def test_the_go_client(swept, home):
    daemon, directory, result = swept
    go = {**os.environ, "GO111MODULE": "off", "GOPATH": "/usr/share/gocode", "CGO_ENABLED": "0",
          "GOCACHE": str(home / "cache"), "GOFLAGS": "", "GOROOT": ""}
    run(["/usr/bin/go", "build", "-o", home / "client", TOP / "tests/system/client.go"], env=go)
    found = json.loads(run([home / "client", daemon.socket, directory]).stdout)
    assert found["recommendation"] == result
    assert {"Sweep", "GetRecommendation", "GetInfo"} <= set(found["methods"])


def test_introspection_gives_the_interface_files(swept):
    daemon = swept[0]
    for name in daemon.call("org.varlink.service.GetInfo")["interfaces"]:
        reply = daemon.call("org.varlink.service.GetInterfaceDescription", interface=name)
        assert reply["description"] == (TOP / "proto" / f"{name}.varlink").read_text()


def test_every_method_of_the_interface_is_served(swept):
    methods = [line.split()[1].partition("(")[0] for line in
               (TOP / "proto/org.aiotune.tuner.varlink").read_text().splitlines()
               if line.startswith("method ")]
    assert len(methods) > 10
    for method in methods:
        with pytest.raises(Refusal, match="InvalidParameter.*nonsense"):
            swept[0].call(method, nonsense=1)


def test_pipelined_calls_are_answered_in_order(swept, home):
    daemon, _, result = swept
    # The first needs a look-up, so it is the slowest.
    calls = frame("GetRecommendation", {"path": str(home)}) + frame("Nope", oneway=True)
    calls += b"".join(frame("GetJob", {"job": number}) for number in range(100, 400))
    with daemon.connect() as connection:
        for at in range(0, len(calls), 7):
            connection.send(calls[at:at + 7])
        connection.socket.shutdown(socket.SHUT_WR)
        assert connection.reply("GetRecommendation")["recommendation"] == result
        for number in range(100, 400):
            assert f"job {number};" in connection.receive()["parameters"]["message"]
        assert connection.receive() is None


def test_progress_is_streamed(daemon, directory, drive):
    drive.set(stall=1)
    daemon.tunectl("hold")
    job = daemon.submit(directory, *QUICK)
    with daemon.connect() as connection:
        connection.send(frame("WatchJob", {"job": job}, more=True))
        replies = [connection.receive()]
        daemon.tunectl("release")
        while not replies[-1]["parameters"]["job"]["progress"]:
            replies.append(connection.receive())
        drive.set(stall=0)
        while replies[-1].get("continues"):
            replies.append(connection.receive())
        assert connection.call("GetStatus")["status"]["running_job"] is None
    for reply in replies:
        idl.check(reply["parameters"], "org.aiotune.tuner.WatchJob")
    jobs = [reply["parameters"]["job"] for reply in replies]
    assert (jobs[0]["state"], jobs[-1]["state"], jobs[-1]["runs"]) == ("queued", "done", [1])
    assert any(job["progress"] for job in jobs)


@pytest.mark.parametrize("method, parameters, error", [
    ("Nope", {}, "MethodNotFound"),
    ("org.example.Nope", {}, "InterfaceNotFound"),
    ("WatchJob", {"job": 1}, "ExpectedMore"),
    ("GetJob", {}, "InvalidParameter.*'job'"),
    ("GetJob", {"job": "1"}, "InvalidParameter.*'job'"),
    ("GetJob", {"job": 1.0}, "InvalidParameter.*'job'"),
    ("GetJob", {"job": -1}, "InvalidParameter.*'job'"),
    ("GetJob", {"job": 2 ** 70}, "InvalidParameter.*'job'"),
    ("GetJob", {"job": 99}, "NoSuchJob"),
    ("GetRun", {"run": 99}, "NoSuchRun"),
    ("GetRecommendation", {"path": "/no/such/path"}, "NoSuchPath"),
    ("GetRecommendation", {"path": "/" * 5000}, "InvalidParameter.*'path'"),
    ("Sweep", {"paths": ["/"], "workload": {"ranks": 0}}, "InvalidParameter.*'workload.ranks'"),
    ("Sweep", {"paths": []}, "InvalidRequest"),
    ("Sweep", {"paths": ["relative"]}, "InvalidRequest"),
    ("Sweep", {"paths": ["/dev/null"]}, "Unsuitable.*not a directory"),
])
def test_typed_errors_leave_the_connection_usable(swept, method, parameters, error):
    with swept[0].connect() as connection:
        with pytest.raises(Refusal, match=error):
            connection.call(method, **parameters)
        assert connection.call("GetStatus")["status"]["queued_jobs"] == 0


STATUS = b'"method": "org.aiotune.tuner.GetStatus"'


@pytest.mark.parametrize("message", [
    b"", b"{", b"[]", b"{}", b'{"method": 1}', b'{"method": "\xff"}', b"{%s} {}" % STATUS,
    b'{%s, "extra": 1}' % STATUS, b'{%s, "more": true, "oneway": true}' % STATUS,
    b'{%s, "parameters": []}' % STATUS, b'{%s, "parameters": {"x": NaN}}' % STATUS,
    b'{"method\\u0000x": "org.aiotune.tuner.GetStatus"}',
])
def test_malformed_calls_close_the_connection(swept, message):
    with swept[0].connect() as connection:
        connection.send(frame("GetStatus") + message + b"\0" + frame("GetStatus"))
        assert connection.reply("GetStatus")
        assert connection.receive() is None


@pytest.mark.parametrize("rest", [b"", b', "parameters": null', b', "org.example.hint": 1'])
def test_what_the_specification_allows(swept, rest):
    with swept[0].connect() as connection:
        connection.send(b"{%s%s}\0" % (STATUS, rest))
        assert connection.reply("GetStatus")["status"]["pid"] == swept[0].pid


def padded(size):
    return (b"{%s}" % STATUS).ljust(size) + b"\0"


def nested(depth):
    return b'{%s, "org.example.x": %s}\0' % (STATUS, b"[" * (depth - 1) + b"]" * (depth - 1))


@pytest.mark.parametrize("make, most, over, name", [
    (padded, MIB, MIB + 1, "request_size"), (padded, MIB, 200 * MIB, "request_size"),
    (nested, 32, 34, "request_depth"), (nested, 32, 100000, "request_depth")])
def test_request_limits(swept, make, most, over, name):
    with swept[0].connect() as connection:
        connection.send(make(most))
        assert connection.reply("GetStatus")
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            connection.send(make(over))
        with pytest.raises(Refusal, match=f"LimitExceeded.*{name}"):
            connection.reply("GetStatus")
