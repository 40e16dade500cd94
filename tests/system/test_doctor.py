"""tunectl doctor. tests/unit/test_health.c has links, temperatures and arrays."""
import json
import os
import sys
from pathlib import Path

import pytest

from harness import BUILD, MIB
from harness.configs import memlock_limit, offloading
from harness.daemon import run
from harness.varlink import User
from test_slow_node import Array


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


def test_the_report_names_a_fault_of_the_drive_and_starts_no_io(daemon, simulated_disk):
    disk = simulated_disk()
    daemon.sweep(disk.path)
    assert "shows no fault" in daemon.tunectl("report", disk.path).stdout
    queue = Path("/sys/block", disk.name, "queue")
    (queue / "rotational").write_text("0")
    (queue / "scheduler").write_text("mq-deadline")
    daemon.tunectl("register", disk.path)
    before = disk.counters()[0]
    for operand in disk.path, disk.name:
        page = daemon.tunectl("report", operand).stdout
        assert f"Warning<td>{disk.name} uses the I/O scheduler" in page
        assert "shows no fault" not in page
    assert disk.counters()[0] == before


def test_doctor_and_the_report_name_a_chunk_that_is_too_large(start_daemon, simulated_disk, home):
    disk = simulated_disk()
    array = Array(home / "sys", disk)
    array.make("11", "AB")
    array.write("md/level", "raid0")
    array.write("md/chunk_size", str(64 * MIB))
    daemon = start_daemon(prefix=array.prefix)
    (home / "grid").write_text('{"block_size": ["1M"], "queue_depth": [8], "io_parallel": [1]}')
    daemon.sweep(disk.path, "--sweep_config", home / "grid")
    for verb in "doctor", "report":
        said = daemon.tunectl(verb, disk.path, status=None).stdout
        assert "chunk of 64 MiB" in said and "cover 1 of a stripe" in said


@pytest.mark.root
def test_the_sandbox_is_named_with_a_drop_in_that_opens_it(start_daemon, directory, home):
    """The daemon's own view of /usr/local is a read-only one, of a scratch folder."""
    protect = f'mount --bind -o ro {directory} /usr/local && exec "$@"'
    daemon = start_daemon(prefix=["unshare", "--mount", "sh", "-c", protect, "sh"])
    found = problems(daemon, "/usr/local")
    assert "cannot_write" not in found and "ProtectSystem=full" in found["protected"]["message"]
    assert "ReadWritePaths=" in daemon.tunectl("sweep", "/usr/local", status=1).stderr

    fix = found["protected"]["fix"].replace("/etc/", f"{home}/etc/").replace("sudo ", "")
    run(["sh", "-c", fix.replace("systemctl ", "true ")])
    drop_in = home / "etc/systemd/system/aiotuned.service.d/writable.conf"
    assert drop_in.read_text() == "[Service]\nReadWritePaths=-/usr/local\n"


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
