"""tunectl doctor. tests/unit/test_device.c has the PCIe link and the temperature."""
import json
import os
import sys
from pathlib import Path

import pytest

from harness import BUILD, MIB
from harness.configs import memlock_limit, offloading
from harness.daemon import run
from harness.varlink import User


def problems(daemon, *words, prefix=(), **options):
    result = run([*prefix, *daemon.tunectl_command("--json", "doctor", *words)], None, **options)
    found = {finding["code"]: finding for finding in json.loads(result.stdout)["findings"]
             if finding["severity"] == "problem"}
    assert result.returncode == (5 if found else 0) and all(f["fix"] for f in found.values())
    return found


def test_each_fault_of_a_drive_is_found_and_nothing_changes(daemon, model_disk):
    sound, sick = model_disk(name="a"), model_disk(name="b", sector=4096)
    assert set(problems(daemon, sound.path)) <= {"memlock"}

    sick.unmount()
    sick.mount(sick.path, "-o", "data=journal")
    room = os.statvfs(sick.path)
    run(["fallocate", "-l", room.f_bavail * room.f_frsize - 4 * MIB, sick.path / "ballast"])
    queue = Path("/sys/block", sick.name, "queue")
    (queue / "rotational").write_text("0")
    (queue / "scheduler").write_text("mq-deadline")
    before = sick.path.stat().st_mtime_ns, daemon.database.read_bytes()
    found = problems(daemon, sick.path)
    assert set(found) - {"memlock"} == {"scheduler", "nearly_full", "cannot_write", "alignment",
                                        "direct_io"}
    assert (sick.path.stat().st_mtime_ns, daemon.database.read_bytes()) == before

    run(["sh", "-c", found["scheduler"]["fix"].replace("sudo ", "")])
    daemon.tunectl("register", sick.path)
    assert set(problems(daemon)) == set(found) - {"scheduler"}


def test_the_memlock_limit_binds_each_rank_alone(daemon, directory, home):
    found = problems(daemon, directory, "--ranks", 8, prefix=memlock_limit(MIB))
    assert "each rank locks 14.9 GiB" in found["memlock"]["message"]

    def finds_fault(sub_group_size):
        """A rank locks 4 buffers of 4 bytes for each element."""
        config = offloading(home / "config", directory, zero={"sub_group_size": sub_group_size})
        return "memlock" in problems(daemon, directory, "--ranks", 8, "--ds-config", config,
                                     prefix=memlock_limit(MIB))
    assert not finds_fault(MIB // 16) and finds_fault(MIB // 16 + 1)


@pytest.mark.root
def test_the_memlock_limit_does_not_bind_the_privileged(daemon, directory):
    limit = ["prlimit", f"--memlock={MIB}"]
    lock = "import ctypes; exit(ctypes.CDLL(None).mlockall(1) != 0)"
    refused = run([*limit, sys.executable, "-c", lock], None).returncode != 0
    assert ("memlock" in problems(daemon, directory, prefix=limit)) == refused


def test_forbidden_io_uring_is_a_problem_only_where_it_is_used(start_daemon, directory):
    forbidden = [BUILD / "forbid_io_uring"]
    assert "io_uring" not in problems(start_daemon(), directory, prefix=forbidden)
    daemon = start_daemon(f"[mount a]\npath = {directory}\nengine = io_uring\n"
                          "allow_root_filesystem = yes\n", "configured")
    assert "io_uring" in problems(daemon, directory, prefix=forbidden)


@pytest.mark.root
def test_a_stranger_starts_no_io(daemon, model_disk):
    disk = model_disk()
    disk.path.chmod(0o777)
    before = disk.counters()[0]
    findings = daemon.call("Diagnose", User(60001, 60001), path=str(disk.path))["findings"]
    assert [finding["code"] for finding in findings] == ["unchecked"]
    assert disk.counters()[0] == before
