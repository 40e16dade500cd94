"""Bad input gets one line that names the cause, the right exit status, and changes nothing."""
import os

import pytest

from harness import MIB
from harness.daemon import QUICK, run


def refused(daemon, status, cause, *words):
    before = daemon.json("jobs"), daemon.json("mounts")
    result = daemon.tunectl(*words, status=status)
    assert result.stdout == "" and result.stderr.count("\n") == 1
    assert cause in result.stderr
    assert cause in daemon.json(*words, status=status)["message"]
    assert (daemon.json("jobs"), daemon.json("mounts")) == before


@pytest.mark.parametrize("cause, words", [
    ("name a verb", ""),
    ('unknown verb "swep"', "swep /"),
    ("unknown option --tim", "sweep / --tim 5s"),
    ("unknown option -x", "status -x"),
    ("needs DIR", "sweep"),
    ("too many", "status now"),
    ("--time needs a TIME", "sweep / --time"),
    ("takes no value", "sweep / --dry-run=yes"),
    ('"4X" is not a size', "sweep / --io-size 4X"),
    ('"-1G" is not a size', "sweep / --max-write -1G"),
    ("above the maximum", "sweep / --max-write 99999999999999999999G"),
    ("below the minimum, 1 s", "sweep / --time 0"),
    ("--ranks", "sweep / --ranks 0"),
    ("neither libaio nor io_uring", "sweep / --engine spdk"),
    ("nothing to measure", "sweep / --no-read --no-write"),
    ("at least two", "sweep / --together"),
    ("--format", "recommend / --format xml"),
    ("not the number of a job", "watch latest"),
])
def test_wrong_usage(swept, cause, words):
    refused(swept[0], 2, cause, *words.split())


def test_missing_directory_or_a_file(swept, home):
    (home / "file").touch()
    for verb in "sweep", "register":
        refused(swept[0], 1, "No such file", verb, home / "none")
        refused(swept[0], 1, "not a directory", verb, home / "file")
    refused(swept[0], 1, "No such file", "sweep", home, home / "none")


def test_tmpfs(swept):
    refused(swept[0], 1, "tmpfs", "sweep", "/dev/shm")


def test_read_only(daemon, directory, mount, home):
    refused(daemon, 1, "read-only", "sweep", mount("-o", "bind,ro", directory, home / "view"))


def test_full(daemon, simulated_disk):
    disk = simulated_disk()
    result = daemon.sweep(disk.path)
    room = os.statvfs(disk.path)
    run(["fallocate", "-l", room.f_bavail * room.f_frsize - 10 * MIB, disk.path / "ballast"])
    refused(daemon, 1, "free some space", "sweep", disk.path)
    assert daemon.json("recommend", disk.path) == result


def test_no_direct_io(daemon, model_disk):
    disk = model_disk()
    disk.unmount()
    disk.mount(disk.path, "-o", "data=journal")
    result = daemon.tunectl("sweep", disk.path, *QUICK, status=1)
    assert "direct I/O" in result.stderr.splitlines()[-1] and result.stdout == ""
    daemon.tunectl("recommend", disk.path, status=3)


@pytest.mark.parametrize("text, cause", [
    (b"", "line 1"),
    (b'{\n"queue_depth": [1,,]}', "line 2"),
    (b'{"queue_depth": [1, ]}', "column 21: JSON allows no comma"),
    (b'// mine\n{"queue_depth": [1]}', "no comments"),
    (b"[]", "not a JSON object"),
    (b"{}", "no settings"),
    (b'{"depth": [1]}', "depth: no such key"),
    (b'{"queue_depth": []}', "queue_depth: the list"),
    (b'{"queue_depth": [0]}', "queue_depth: 0 is not"),
    (b'{"block_size": ["1Q"]}', "block_size: 1Q is not"),
    (b'{"single_submit": [2]}', "single_submit: 2 is neither"),
    (b'{"overlap_events": [true], "sequential_requests": [true]}', "either"),
])
def test_malformed_sweep_file(swept, home, text, cause):
    (home / "grid.json").write_bytes(text)
    refused(swept[0], 2, cause, "sweep", home, "--sweep-config", home / "grid.json")


def test_missing_or_endless_sweep_file(swept, home):
    refused(swept[0], 1, "No such file", "sweep", home, "--sweep-config", home / "none")
    refused(swept[0], 2, "limit of 64 MiB", "sweep", home, "--sweep-config", "/dev/zero")


def test_a_dead_socket_is_an_error(programs, home):
    environment = {**os.environ, "HOME": str(home), "XDG_STATE_HOME": str(home)}
    for words, more in (["--socket", home / "dead"], {}), ([], {"AIOTUNE_SOCKET": f"{home}/dead"}):
        result = run([programs / "tunectl", "status", *words], 1, env={**environment, **more})
        assert f"cannot connect to {home}/dead" in result.stderr
    assert list(home.iterdir()) == []
