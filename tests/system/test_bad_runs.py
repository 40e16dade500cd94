"""A run on a busy drive displaces no good one, and a drive that fails is never called good."""
import json
import re
import signal
import subprocess

import pytest
import yaml

from harness import MIB, text_so_far, until, warnings
from harness.daemon import run

CLIFF = {"read_mibs": 120, "write_mibs": 120, "cache_mib": 96, "drain_mibs": 24}
FAILING = r"aiotune_mount_failing{.*} 1"
SWEEP = ("--time", "3s", "--io-size", "4M")
LIMITS = ("--time", "6s", "--io-size", "4M", "--max-write", "256M")


def test_a_busy_sweep_is_stored_and_marked_but_not_served(daemon, drive, home):
    good = daemon.sweep(drive.path, *SWEEP)
    with drive.neighbour():
        busy = daemon.sweep(drive.path, *SWEEP)
        other = daemon.sweep(drive.path, *SWEEP, "--no-write")
    assert daemon.json("recommend", drive.path, "--no-write") == other
    assert "busy" in warnings(busy) and "busy" not in warnings(good)
    assert daemon.json("recommend", drive.path) == good
    assert good in [result["recommendation"] for result in daemon.json("export")["results"]]

    marked = ["sweep (busy)" in line for line in daemon.tunectl("history").stdout.splitlines()]
    assert marked == [False, True, True, False]
    assert "sweep (busy)" in daemon.tunectl("report", drive.path).stdout
    difference = daemon.json("diff", busy["run"], busy["run"])
    assert f"during run {busy['run']}" in warnings(difference)["busy"]

    # Three hosts, of which the last was measured beside its neighbour, at a tenth of the speed.
    export = daemon.json("export")
    crawl = {key: value // 10 for key, value in busy["read"].items() if value}
    for host, result in ("a", good), ("b", good), ("c", good), ("d", {**busy, "read": crawl}):
        results = [{"mount": "m", "recommendation": result}]
        (home / f"{host}.json").write_text(json.dumps({**export, "host": host, "results": results}))
    fleet = daemon.json("fleet", *sorted(home.glob("?.json")))
    assert [(group["drives"], group["slow"]) for group in fleet["groups"]] == [(3, [])]
    assert [result["host"] for result in fleet["busy"]] == ["d"]
    assert daemon.json("import", home / "d.json")["results"][0]["outcome"] == "kept"


def test_a_busy_sweep_is_served_until_autotune_has_a_better_one(start_daemon, simulated_disk):
    disk = simulated_disk()
    daemon = start_daemon(f"[mount a]\npath = {disk.path}\nio_size = 4M\ntime = 3s")
    with disk.drive.neighbour():
        busy = daemon.sweep(disk.path, *SWEEP)
    assert "busy" in warnings(busy) and daemon.json("recommend", disk.path) == busy
    redone = daemon.json("autotune")["mounts"][0]["recommendation"]
    assert redone["run"] > busy["run"] and "busy" not in warnings(redone)
    assert daemon.json("recommend", disk.path) == redone


def seastar(daemon, drive):
    result = daemon.tunectl("recommend", drive.path, "--format=seastar")
    return yaml.safe_load(result.stdout)["disks"][0], result.stderr


def test_busy_limits_are_not_exported(daemon, drive):
    daemon.tunectl("bench", "limits", drive.path, *LIMITS)
    quiet, remark = seastar(daemon, drive)
    assert "from a short run, after" in remark
    with drive.neighbour():
        assert "busy" in warnings(daemon.json("bench", "limits", drive.path, *LIMITS))
    assert seastar(daemon, drive)[0] == quiet


def metrics_say(home, *patterns):
    until(lambda: all(re.search(pattern, text_so_far(home / "m.prom")) for pattern in patterns))


@pytest.fixture
def checked(start_daemon, simulated_disk, home):
    """A daemon and a disk that it has swept, and checked once."""
    disk = simulated_disk()
    daemon = start_daemon(f"[daemon]\nmetrics_file = {home}/m.prom")
    daemon.sweep(disk.path, *SWEEP)
    daemon.tunectl("check", disk.path, "--accept")
    metrics_say(home, 'state="tuned"} 1', 'verdict="first"} 1', 'verdict="drop"} 0')
    return daemon, disk


def test_a_check_that_meets_io_errors_gives_the_worst_verdict(checked, home):
    daemon, disk = checked
    disk.drive.set(eio=1)
    check = daemon.json("check", disk.path, status=5)["check"]
    assert check["verdict"] == "failed" and "Input/output error" in check["failure"]
    daemon.restart()
    metrics_say(home, 'state="tuned"} 0', FAILING, 'verdict="first"} 0',
                'verdict="failed"} 1')
    [mount] = daemon.json("mounts")["mounts"]
    assert mount["state"] == "failing" and mount["fault"]
    assert "failing" in daemon.tunectl("mounts").stdout
    assert "failed" in daemon.tunectl("history").stdout.splitlines()[1]


def test_a_filesystem_that_has_shut_down_fails_its_check(start_daemon, model_disk, home):
    disk = model_disk(fs="xfs", size_mib=512)
    daemon = start_daemon(f"[daemon]\nmetrics_file = {home}/m.prom")
    daemon.sweep(disk.path, *SWEEP)
    run(["xfs_io", "-x", "-c", "shutdown", disk.path])
    assert "Input/output error" in daemon.json("check", disk.path, status=5)["check"]["failure"]
    metrics_say(home, FAILING)


def test_a_mount_gone_read_only_is_failing_until_it_is_writable(checked, home):
    daemon, disk = checked
    until(lambda: run(["mount", "-o", "remount,ro", disk.path], None).returncode == 0)
    metrics_say(home, FAILING, 'verdict="failed"} 1')
    assert "read-only" in daemon.json("mounts")["mounts"][0]["fault"]
    assert "read-only" in daemon.tunectl("recommend", disk.path, status=4).stderr
    run(["mount", "-o", "remount,rw", disk.path])
    metrics_say(home, 'state="tuned"} 1', 'verdict="failed"} 0')
    assert daemon.json("recommend", disk.path)["status"] == "fresh"


def test_ctrl_c_cancels_only_a_check_that_it_started(checked):
    daemon, disk = checked
    daemon.tunectl("hold")

    def start_check(words):
        process = subprocess.Popen(daemon.tunectl_command("check", disk.path), text=True,
                                   stderr=subprocess.PIPE)
        assert any(words in line for line in process.stderr)
        return process

    with start_check("job 3") as first, start_check("joining job 3") as second:
        second.send_signal(signal.SIGINT)
        assert second.wait() == -signal.SIGINT and daemon.job(3)["state"] == "queued"
        first.send_signal(signal.SIGINT)
        assert first.wait() == -signal.SIGINT and daemon.job(3)["state"] == "cancelled"


def test_the_rate_past_a_cliff_is_what_is_checked_and_exported(daemon, drive):
    drive.set(**CLIFF)
    result = daemon.json("sweep", drive.path, "--sustained", "--io-size", "4M", "--time", "12s")
    assert result["write"]["after_bytes"] > result["sustained"]["cliff_bytes"] > 0
    assert daemon.json("check", drive.path)["check"]["verdict"] == "ok"

    daemon.tunectl("bench", "limits", drive.path, *LIMITS)
    exported, remark = seastar(daemon, drive)
    assert exported["write_bandwidth"] <= 1.15 * 24 * MIB and "sustains" in remark

    drive.set(drain_mibs=6)
    assert daemon.json("check", drive.path, status=5)["check"]["verdict"] == "drop"


def test_limits_can_be_measured_past_the_cliff(daemon, drive):
    drive.set(**CLIFF)
    study = daemon.json("bench", "limits", drive.path, "--sustained", "--io-size", "16M",
                        "--time", "15s")
    assert study["writes_after_bytes"] > study["sustained"]["cliff_bytes"] > 0
    peaks = [figure["value"] for row in study["tables"][0]["rows"] for figure in row["figures"]
             if (row["series"], figure["name"]) == ("write", "bandwidth")]
    assert max(peaks) == pytest.approx(24 * MIB, rel=0.25)
    refusal = daemon.tunectl("bench", "curve", drive.path, "--sustained", status=2)
    assert "an option of limits" in refusal.stderr
