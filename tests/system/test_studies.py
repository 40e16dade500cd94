"""bench, compare, diff, check and report. bench/workloads checks their figures."""
import csv
import io
import os
import re
from html.parser import HTMLParser

import pytest
import yaml

from harness import BUILD, GIB, KIB, MIB, idl, text_so_far, until, warnings
from harness.bench import scratch
from harness.daemon import Daemon, run

SMALL = ("--time", "3s", "--io-size", "16M", "--max-write", "256M")
KINDS = {"curve": (), "flush": (), "layout": (), "limits": ("--p99", "1min"),
         "samples": ("--count", "256", "--workers", "1,4", "--cache", "cold,warm,direct")}
AWKWARD = '/a: #\n"\\\x7f\x85\x9b\u2028\ufeff\ufffe\xe9\U0001f600'


@pytest.fixture(scope="module")
def studied(programs):
    """A daemon that has run a sweep and every kind: (daemon, directory, studies)."""
    with scratch() as home, Daemon(home / "daemon", programs=programs) as daemon:
        directory = home / '<script>"é'
        directory.mkdir()
        daemon.sweep(directory)
        yield daemon, directory, {kind: daemon.json("bench", kind, directory, *SMALL, *options)
                                  for kind, options in KINDS.items()}


def rows(study, table=0):
    return {(row["series"], row["label"]): {f["name"]: f["value"] for f in row["figures"]}
            for row in study["tables"][table]["rows"]}


# One test, so that one process makes the fixture.
def test_every_kind(studied):
    daemon, directory, studies = studied
    for kind, study in studies.items():
        check_stored_and_printed(daemon, kind, study)
    assert list(directory.iterdir()) == []
    assert "Every queue depth up to 256 kept read p99 within 60 s." in studies["limits"]["advice"]
    check_consumers(daemon, directory, studies["limits"])
    check_report(daemon, directory, studies)
    assert "different kinds" in daemon.tunectl("diff", 1, 2, status=2).stderr


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_does_its_io_on_a_real_device(daemon, model_disk, kind):
    disk = model_disk()
    # Long requests leave time for few of them.
    disk.drive.set(read_us=1000, write_us=1000, command_us=100)
    before = disk.counters()
    study = daemon.json("bench", kind, disk.path, *SMALL, *KINDS[kind])
    check_stored_and_printed(daemon, kind, study)
    written = daemon.call("GetRun", run=study["run"])["run"]["cost"]["written_bytes"]
    assert 0 < written <= disk.counters()[1] - before[1]
    assert not {"busy", "not_direct"} & set(warnings(study))
    assert [path.name for path in disk.path.iterdir()] == ["lost+found"]


def check_stored_and_printed(daemon, kind, study):
    idl.check(study, "Study")
    figures = [figure for table in study["tables"] for row in table["rows"]
               for figure in row["figures"]]
    assert figures and all(f["low"] <= f["value"] <= f["high"] for f in figures)
    shown = daemon.call("GetRun", run=study["run"], trials=True)
    assert shown["run"]["study"] == study and daemon.job(shown["run"]["job"])["kind"] == kind
    assert len(shown["trials"]) == shown["run"]["cost"]["trials"]
    assert shown["run"]["cost"]["written_bytes"] <= 256 * MIB

    assert daemon.tunectl("show", study["run"]).stdout.splitlines()[-1] == study["advice"]
    assert "\n|---|---|" in daemon.tunectl("show", study["run"], "--format", "markdown").stdout
    table = daemon.tunectl("show", study["run"], "--format", "csv").stdout
    values = [float(row["value"]) for row in csv.DictReader(io.StringIO(table)) if row["value"]]
    assert values == pytest.approx([figure["value"] for figure in figures], abs=1)
    same = daemon.json("diff", study["run"], study["run"])
    assert same["comparison"]["ratio"]["ratio"] == 1 and same["differences"] == []


def check_consumers(daemon, directory, limits):
    peaks = rows(limits)
    for options, mount_point in ((), str(directory)), (("--mountpoint", AWKWARD), AWKWARD):
        text = daemon.tunectl("recommend", directory, "--format", "seastar", *options).stdout
        assert yaml.safe_load(text) == {"disks": [{"mountpoint": mount_point, **{
            f"{way}_{key}": round(peaks[way, f"seastar {row}"][key] + 1e-9)
            for way in ("read", "write")
            for key, row in (("iops", "random"), ("bandwidth", "bandwidth"))}}]}


def check_report(daemon, directory, studies):
    page = daemon.tunectl("report", directory).stdout
    tags, text = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = text.append
    parser.feed(page)
    assert not any(tag == "script" or {"src", "href"} & set(found) for tag, found in tags)
    assert sum(tag == "svg" for tag, _ in tags) >= 10 and not re.search(r"\b(nan|inf)\b", page)
    assert {str(directory), *(study["advice"] for study in studies.values())} <= set(text)
    assert "prefers-color-scheme: dark" in page and "class=heat" in page


def test_curve_covers_each_size_and_finds_the_knee(daemon, simulated_disk):
    # At depth 1, a request takes 4 ms and its size over 40 MiB/s, up to 512 KiB.
    disk = simulated_disk(sector=4096)
    disk.drive.set(read_us=4000, write_us=4000, channel_mibs=40, channels=1)
    study = daemon.json("bench", "curve", disk.path, "--time", "8s", "--io-size", "16M")
    sizes = [row["x"] for row in study["tables"][0]["rows"] if row["series"] == "read"]
    assert sizes == [4 * KIB << i for i in range(13)]
    assert rows(study)["read", "4 KiB"]["median"] == pytest.approx(4100, rel=0.1)
    assert re.search("is (512 KiB|[12] MiB) for reads", study["advice"])


def test_curve_gives_the_depth_that_it_reached(daemon, drive):
    """tests/unit/test_slice.c shows that blocking submission gives such a depth."""
    curve = "bench", "curve", drive.path, "--depth", 8, *SMALL
    study = daemon.json(*curve)
    assert study["tables"][0]["title"].endswith("at depth 8") and "shallow" not in warnings(study)

    drive.set(most_in_flight=1.5)
    study = daemon.json(*curve)
    assert study["tables"][0]["title"].endswith("at depth 1.5, of the 8 asked for")
    assert "blocking" in warnings(study)["shallow"]


def test_flush_sees_the_cost_of_a_flush(daemon, drive):
    drive.set(flush_us=20000)
    found = rows(daemon.json("bench", "flush", drive.path, *SMALL, "--time", "8s"))
    for strategy in "fdatasync", "O_DSYNC", "io_uring linked fsync":
        assert found["on return", strategy]["over none"] == pytest.approx(20000, rel=0.01)
    # How many writes share a flush depends on when the flusher's thread gets to run.
    assert 0 < found["in groups", "flusher thread"]["over none"] < 1.01 * 20000


def test_a_strategy_that_the_kernel_lacks_is_listed(start_daemon, directory):
    daemon = start_daemon(prefix=[BUILD / "forbid_io_uring"])
    text = daemon.tunectl("bench", "flush", directory, *SMALL, "--time", "1s").stdout
    assert re.search("io_uring linked fsync +unavailable: Operation not permitted", text)


@pytest.mark.parametrize("cache, passes", [("cold", 4), ("direct", 4), ("warm", 1)])
def test_cold_samples_come_from_the_drive_and_warm_ones_do_not(daemon, model_disk, cache, passes):
    disk = model_disk()
    (disk.path / "other").write_bytes(bytes(MIB))
    before = disk.counters()[0]
    daemon.tunectl("bench", "samples", disk.path, "--count", 64, "--size", "256K",
                   "--workers", "1,8", "--trials", 2, "--cache", cache)
    after = disk.counters()[0]
    assert (after - before) // (16 * MIB) == passes
    (disk.path / "other").read_bytes()
    assert disk.counters()[0] == after


def test_a_large_data_set_is_planned_whole(swept, simulated_disk):
    plan = swept[0].json("bench", "samples", simulated_disk(size_mib=40 << 10).path,
                         "--count", 32768, "--size", "1M", "--dry-run")
    assert plan["max_write_bytes"] > plan["space_bytes"] > 32 * GIB > GIB > plan["memory_bytes"]


def test_iocost_needs_only_limits(daemon, simulated_disk, home):
    disk = simulated_disk()
    refusal = daemon.tunectl("recommend", disk.path, "--format=iocost", status=3)
    assert "bench limits" in refusal.stderr
    peaks = rows(daemon.json("bench", "limits", disk.path, *SMALL))
    for name in "iocost", "seastar":
        for words in "changed", "unchanged":
            assert f" {words}" in daemon.tunectl("recommend", disk.path, "--format", name,
                                                 "--output", home / name).stderr
    daemon.tunectl("recommend", disk.path, "--format=iocost", "--output", home / name,
                   status=1)
    number, *pairs = daemon.tunectl("recommend", disk.path, "--format=iocost").stdout.split()
    device = os.stat(disk.path).st_dev
    model = dict(pair.split("=") for pair in pairs)
    assert number == f"{os.major(device)}:{os.minor(device)}"
    assert list(model) == "ctrl model rbps rseqiops rrandiops wbps wseqiops wrandiops".split()
    assert int(model["wbps"]) == peaks["write", "iocost bandwidth"]["bandwidth"]


@pytest.mark.parametrize("words, cause", [
    ("bench speed .", "not one of curve, samples"),
    ("bench curve . --p99 2ms", "not an option of curve"),
    ("bench samples . --workers 4,x", '"x" is not a value'),
    ("bench samples . --cache hot", '"hot" is not a value'),
    ("bench samples . --trials 1", "not from 2 to 32"),
    ("compare .", "--a and --b"),
    ("compare . --a default --b depth=4", 'cannot use "depth=4"'),
])
def test_wrong_usage(swept, words, cause):
    assert cause in swept[0].tunectl(*words.split(), cwd=swept[1], status=2).stderr


def test_compare_settings_engines_and_mounts(daemon, model_disk):
    fast, slow = model_disk(name="a"), model_disk(name="b", sector=4096)
    for disk, slowdown in (fast, 1), (slow, 4):
        disk.drive.set(channel_mibs=16, read_us=1500, write_us=2500, slow=slowdown)
    quick = "--io-size", "8M", "--time", "15s"
    study = daemon.json("compare", fast.path, "--a", "queue_depth=1", "--b", "io_uring", *quick)
    assert study["comparison"]["verdict"] == "faster" and study["differences"] == []
    study = daemon.json("compare", fast.path, slow.path, *quick)
    assert study["comparison"]["verdict"] == "slower" and warnings(study).keys() <= {
        "shrunk_for_time"}
    assert "device sector_size: 512 -> 4096" in study["differences"]


def test_check_catches_a_drop_until_it_is_accepted(start_daemon, simulated_disk, home):
    disk = simulated_disk()
    daemon = start_daemon(f"[daemon]\nmetrics_file = {home}/m.prom")
    daemon.tunectl("check", disk.path, status=3)
    result = daemon.sweep(disk.path, "--time", "6s", "--io-size", "4M")
    assert daemon.json("check", disk.path)["check"]["verdict"] == "ok"

    disk.drive.set(slow=6)
    run(["tee", f"/sys/block/{disk.name}/queue/nomerges"], input="2")
    first, second = (daemon.json("check", disk.path, status=5) for _ in range(2))
    assert first["check"]["verdict"] == second["check"]["verdict"] == "drop"
    assert second["check"]["since_at"] == first["measured_at"]
    assert "nomerges=2" in second["differences"][0] and second["check"]["aio"] == result["aio"]
    until(lambda: 'verdict="drop"} 1' in text_so_far(home / "m.prom"))
    run(["promtool", "check", "metrics"], input=(home / "m.prom").read_text())
    slower = daemon.json("diff", 2, first["run"], status=5)
    assert slower["comparison"]["verdict"] == "slower" and "nomerges" in slower["differences"][0]

    assert daemon.json("check", disk.path, "--accept")["check"]["verdict"] == "first"
    assert daemon.json("check", disk.path)["check"]["verdict"] == "ok"
    assert daemon.json("recommend", disk.path, status=4)["run"] == result["run"]


def test_the_timers_check_is_unattended(start_daemon, simulated_disk):
    disk = simulated_disk()
    daemon = start_daemon(f"[mount a]\npath = {disk.path}\nio_size = 4M\ntime = 3s")
    daemon.tunectl("check", status=3)
    daemon.tunectl("autotune")
    daemon.tunectl("check", "--accept")
    disk.drive.set(slow=6)
    [study] = daemon.json("check", status=5)["studies"]
    assert daemon.job(2)["unattended"] and daemon.job(3)["unattended"]
    assert study["check"]["verdict"] == "drop"
    assert daemon.json("mounts")["mounts"][0]["check"] == study["check"]
