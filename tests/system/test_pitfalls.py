"""Ways in which benchmarks mislead. tests/unit has the pure cases."""
import json
import os

import pytest

from harness import BUILD, MIB, until, warnings
from harness.daemon import QUICK, run


def test_4k_sectors(daemon, model_disk, home):
    disk = model_disk(sector=4096)
    (home / "grid.json").write_text('{"block_size": ["2K", "1M"]}')
    refusal = daemon.tunectl("sweep", disk.path, "--sweep-config", home / "grid.json", status=1)
    assert "the minimum is 4096" in refusal.stderr
    # Three threads make slices that need rounding.
    (home / "grid.json").write_text('{"block_size": ["12K"], "io_parallel": [3]}')
    found = warnings(daemon.sweep(disk.path, "--sweep-config", home / "grid.json"))
    assert "alignment" in found and "skipped" not in found


def test_a_write_cache_is_reported_apart(daemon, drive):
    drive.set(cache_mib=256, write_mibs=200, drain_mibs=20)
    result = daemon.json("sweep", drive.path, "--io-size", "16M", "--sustained", "--time", "12s")
    found = result["sustained"]
    assert found["burst_bytes_per_second"] > 2 * found["sustained_bytes_per_second"]
    assert 200 * MIB < found["cliff_bytes"] < 512 * MIB
    assert result["write"]["bytes_per_second"] < 30 * MIB
    assert "(burst)" in daemon.tunectl("recommend", drive.path).stdout


def test_little_space_shrinks_the_file(daemon, model_disk):
    result = daemon.sweep(model_disk(size_mib=64).path, "--io-size", "400M", "--max-write", "1G")
    assert "shrunk_for_space" in warnings(result) and result["workload"]["io_size"] == 400 * MIB


def test_one_granted_core(start_daemon, directory):
    daemon = start_daemon(prefix=["taskset", "-c", min(os.sched_getaffinity(0))])
    result = daemon.sweep(directory)
    assert result["aio"]["threads"] == 1
    assert ("few_cpus" in warnings(result)) == (os.cpu_count() > 1)


def test_io_uring_forbidden(start_daemon, directory, drive):
    drive.set(real_io=1, read_mibs=40, write_mibs=40)
    daemon = start_daemon(prefix=[BUILD / "forbid_io_uring"])
    refusal = daemon.tunectl("sweep", directory, *QUICK, "--engine", "io_uring", status=1)
    assert "io_uring is forbidden on this host; use --engine libaio" in refusal.stderr
    assert daemon.sweep(directory)["workload"]["engine"] == "libaio"


def test_a_tiny_memlock_limit(start_daemon, directory, drive):
    drive.set(real_io=1, read_mibs=40, write_mibs=40)
    daemon = start_daemon(prefix=["prlimit", "--memlock=65536"])
    assert "ulimit -l" in warnings(daemon.sweep(directory))["unlocked"]


def test_another_programs_io_is_labelled(daemon, model_disk):
    disk = model_disk()
    # The job waits at its first trial, so the other program's reads fall within it.
    disk.drive.set(stall=1)
    job = daemon.submit(disk.path, *QUICK)
    until(lambda: daemon.job(job)["progress"])
    run(["dd", f"if=/dev/{disk.name}", "of=/dev/null", "iflag=direct", "bs=1M", "count=16"])
    disk.drive.set(stall=0)
    assert "other programs moved 16" in warnings(daemon.json("watch", job))["busy"]


def test_a_drive_that_is_gone_gets_nothing_written_underneath(daemon, simulated_disk):
    disk = simulated_disk()
    daemon.sweep(disk.path)
    daemon.tunectl("hold")
    job = daemon.submit(disk.path, *QUICK)
    disk.unmount()
    daemon.tunectl("release")
    assert "nothing was written" in daemon.wait_until_ended(job)["message"]
    daemon.restart()
    for verb in "sweep", "recommend":
        assert "its drive is missing" in daemon.tunectl(verb, disk.path, status=1).stderr
    assert daemon.json("mounts")["mounts"][0]["state"] == "missing"


def test_results_follow_the_hardware(daemon, simulated_disk, mount):
    first, second = simulated_disk(name="a"), simulated_disk(name="b", fs="xfs", size_mib=320)
    results = daemon.sweep(first.path, second.path)["recommendations"]
    first.unmount()
    second.unmount()
    mount(f"/dev/{first.name}", second.path)
    mount(f"/dev/{second.name}", first.path)
    assert [daemon.json("recommend", disk.path) for disk in (second, first)] == results


def test_changed_queue_settings_make_it_stale(daemon, simulated_disk):
    disk = simulated_disk()
    result = daemon.sweep(disk.path)
    run(["tee", f"/sys/block/{disk.name}/queue/max_sectors_kb"], input="128")
    printed = daemon.tunectl("recommend", disk.path, "--json", status=4)
    stale = json.loads(printed.stdout)
    assert (stale["status"], stale["aio"]) == ("stale", result["aio"])
    assert "max_sectors_kb=128" in stale["stale_reasons"][0] and "stale" in printed.stderr


@pytest.mark.root
def test_root_writes_nothing_where_it_cannot_become_the_owner(start_daemon, directory):
    daemon = start_daemon(prefix=["setpriv", "--bounding-set", "-setuid", "--inh-caps", "-setuid"])
    directory.chmod(0o777)
    os.chown(directory, 60001, 60001)
    refusal = daemon.tunectl("sweep", directory, *QUICK, status=1)
    assert "cannot act as the directory's owner, uid 60001" in refusal.stderr
    daemon.tunectl("recommend", directory, status=3)
    os.chown(directory, 0, 0)
    assert daemon.sweep(directory)["status"] == "fresh"
