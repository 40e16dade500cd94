"""tunectl doctor. tests/unit/test_device.c has the PCIe link and the temperature."""
import json
import os
from pathlib import Path

import pytest

from harness import BUILD, MIB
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
    assert set(found) - {"memlock"} == {"scheduler", "nearly_full", "alignment", "direct_io"}
    assert (sick.path.stat().st_mtime_ns, daemon.database.read_bytes()) == before

    run(["sh", "-c", found["scheduler"]["fix"].replace("sudo ", "")])
    daemon.tunectl("register", sick.path)
    assert set(problems(daemon)) == set(found) - {"scheduler"}


def test_the_callers_own_limits(daemon, directory):
    found = problems(daemon, directory, "--ranks", 8,
                     prefix=["prlimit", "--memlock=65536", BUILD / "forbid_io_uring"])
    assert "3.12 GiB" in found["memlock"]["message"] and "io_uring" in found


@pytest.mark.root
def test_a_stranger_starts_no_io(daemon, model_disk):
    disk = model_disk()
    disk.path.chmod(0o777)
    before = disk.counters()[0]
    findings = daemon.call("Diagnose", User(60001, 60001), path=str(disk.path))["findings"]
    assert [finding["code"] for finding in findings] == ["unchecked"]
    assert disk.counters()[0] == before
