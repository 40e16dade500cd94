"""A sweep from end to end, and asking for its answer again."""
import json
import os
import signal
import sqlite3
import time
from collections import Counter

import pytest

from harness import DEFAULTS, GIB, KIB, MIB, idl, warnings
from harness.daemon import QUICK, SMALL


def snapshot(directory):
    return [(path, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns,
             path.is_file() and path.read_bytes())
            for path in (directory, *sorted(directory.rglob("*"))) for status in [path.lstat()]]


def check_rates(shown):
    """The rates are total bytes over total time, of the answer's trials after the choice."""
    run, result = shown["run"], shown["run"]["recommendation"]
    ranks = result["workload"]["ranks"]
    last_search = max(t["start_usec"] for t in shown["trials"] if t["phase"] == "search")
    for way in "read", "write":
        fresh = [t for t in shown["trials"] if (t["phase"], t["direction"]) == ("rate", way)]
        assert all(t["aio"] == result["aio"] and t["start_usec"] > last_search for t in fresh)
        moved, total = [t["bytes"] for t in fresh], result[way]["bytes_per_second"]
        assert total == pytest.approx(sum(moved) / sum(t["duration_usec"] for t in fresh) * 1e6,
                                      abs=1)
        if ranks > 1:
            # All ranks start at once, so the slowest sets the total. Only in a transfer that the
            # deadline cut short may it have moved less than the others.
            transfer = ranks * run["cost"]["transfer_bytes"]
            whole = moved.count(transfer) * transfer / sum(moved)
            assert whole * total / (ranks + 0.01) <= result[way]["slowest_rank"] < total


def test_the_result_is_whole(swept):
    _, _, result = swept
    idl.check(result, "Recommendation")
    assert (result["status"], result["source"]) == ("fresh", "measured")
    assert result["workload"] == {"engine": "libaio", "io_size": 8 * MIB, "ranks": 1,
                                  "read": True, "write": True, "mode": "search",
                                  "profile": None, "job": None}
    for rate in result["read"], result["write"]:
        assert 0 < rate["low"] < rate["bytes_per_second"] < rate["high"]


def test_the_directory_stays_as_it_was(start_daemon, product, directory):
    daemon = start_daemon(programs=product)
    (directory / "model.ckpt").write_text("weights")
    before = snapshot(directory)
    daemon.sweep(directory, *SMALL)
    assert snapshot(directory) == before


def test_the_answer_survives_kill_9(daemon, directory):
    result = daemon.sweep(directory)
    daemon.restart(signal.SIGKILL)
    assert daemon.json("recommend", directory) == result


def test_the_text_ends_with_a_section_to_paste(daemon, directory):
    result = daemon.tunectl("sweep", directory, *QUICK)
    labels = [line.split()[0] for line in result.stdout.split("\n\n")[0].splitlines()]
    assert {"Device", "Setting", "Read", "Write", "Gain"} <= set(labels)
    pasted = json.loads("{" + result.stdout.split("\n\n")[-1] + "}")
    assert pasted == daemon.json("recommend", directory, "--format", "deepspeed")
    assert "job 1: " in result.stderr and "\x1b" not in result.stderr


def test_deepspeed_format(swept):
    daemon, directory, result = swept
    aio = dict(result["aio"])
    aio["thread_count"] = aio["intra_op_parallelism"] = aio.pop("threads")
    printed = json.loads(daemon.tunectl("recommend", directory, "--format=deepspeed").stdout)
    assert json.dumps(printed, sort_keys=True) == json.dumps({"aio": aio}, sort_keys=True)


def test_recommend_takes_any_name_for_the_device(swept, home):
    daemon, directory, result = swept
    (home / "file").touch()
    (home / "link").symlink_to(directory)
    mount_name = daemon.json("mounts")["mounts"][0]["name"]
    for name in home / "file", "link", "./link/", ".", result["device"]["id"], mount_name:
        assert daemon.json("recommend", name, cwd=home) == result, name
    assert daemon.call("GetRecommendation", path=str(home / "link"))["recommendation"] == result


def test_recommend_takes_the_kernels_name(daemon, model_disk):
    disk = model_disk()
    result = daemon.sweep(disk.path)
    before = disk.counters()[0]
    assert result["device"]["name"] == disk.name
    assert daemon.json("recommend", disk.name) == result
    assert daemon.json("recommend", f"/dev/{disk.name}") == result
    assert disk.counters()[0] == before


def test_no_result_yet(daemon, directory):
    assert "tunectl sweep" in daemon.tunectl("recommend", directory, status=3).stderr
    assert daemon.json("recommend", directory, status=3)["error"].endswith(".NoResult")
    assert daemon.json("recommend", directory / "none", status=1)["error"].endswith(".NoSuchPath")


def test_every_trial_is_stored_and_shown(swept):
    daemon, _, result = swept
    shown = daemon.call("GetRun", run=result["run"], trials=True)
    run, trials = shown["run"], shown["trials"]
    with sqlite3.connect(f"file:{daemon.database}?mode=ro", uri=True) as database:
        stored = database.execute("SELECT count(*) FROM trials").fetchone()[0]
    assert stored == len(trials) == run["cost"]["trials"]
    assert run["host"]["kernel"] == os.uname().release and run["host"]["numa_nodes"]
    check_rates(shown)

    text = daemon.tunectl("show", result["run"]).stdout
    assert run["explanation"]["summary"] in " ".join(text.split())
    searched = [t["aio"] for t in trials if t["phase"] == "search"]
    assert all(leader["aio"] in searched for leader in run["explanation"]["leaders"])


@pytest.mark.parametrize("engine", ["libaio", "io_uring"])
@pytest.mark.parametrize("disk", [{"fs": "ext4", "sector": 512},
                                  {"fs": "xfs", "sector": 4096, "size_mib": 320}], ids=str)
def test_the_device_sees_the_io_and_no_more_than_the_budget(daemon, model_disk, engine, disk):
    disk = model_disk(**disk)
    read_before, written_before = disk.counters()
    result = daemon.sweep(disk.path, "--engine", engine, "--max-write", "64M", "--time", "3s")
    read, written = disk.counters()
    cost = daemon.json("show", result["run"])["run"]["cost"]
    assert cost["written_bytes"] <= written - written_before <= 64 * MIB
    assert cost["read_bytes"] <= read - read_before
    assert not {"busy", "not_direct", "skipped"} & set(warnings(result))


@pytest.mark.parametrize("skipped, measured", [("read", "write"), ("write", "read")])
def test_one_direction(daemon, directory, skipped, measured):
    result = daemon.sweep(directory, f"--no-{skipped}")
    assert result[skipped] is None and result[measured]["bytes_per_second"] > 0
    trials = daemon.json("show", result["run"])["trials"]
    assert {t["direction"] for t in trials if t["phase"] != "fill"} == {measured}


def test_a_sweep_file_runs_its_whole_grid_shuffled(daemon, directory, home):
    grid = {"block_size": ["64K", "256K"], "queue_depth": [1, 2, 4], "io_parallel": [1, 3],
            "single_submit": [True], "sequential_requests": [False]}
    (home / "grid.json").write_text(json.dumps(grid))
    result = daemon.json("sweep", directory, "--io-size=2M", "--sweep-config", home / "grid.json")
    trials = daemon.json("show", result["run"])["trials"]
    order = [(t["aio"]["threads"], -t["aio"]["block_size"], t["aio"]["queue_depth"])
             for t in trials if (t["phase"], t["direction"]) == ("screen", "read")]
    assert sorted(order) == [(threads, -block * KIB, depth) for threads in (1, 3)
                             for block in (256, 64) for depth in (1, 2, 4)]
    assert order != sorted(order)
    assert result["workload"]["mode"] == "grid" and result["aio"]["single_submit"]
    assert Counter(str(t["aio"]) for t in trials if t["phase"] == "search")[str(result["aio"])] > 1


def test_exhaustive_runs_every_candidate(daemon, directory):
    options = directory, "--exhaustive", "--io-size", "1M", "--no-write"
    candidates = daemon.json("sweep", *options, "--dry-run")["candidates"]
    trials = daemon.json("show", daemon.json("sweep", *options)["run"])["trials"]
    assert len({str(t["aio"]) for t in trials if t["phase"] == "screen"}) == candidates > 100


def test_ranks(daemon, directory):
    result = daemon.sweep(directory, "--ranks", "4", "--io-size", "4M", "--max-write", "256M")
    assert result["workload"]["ranks"] == 4
    check_rates(daemon.json("show", result["run"]))


@pytest.mark.parametrize("engine", ["libaio", "io_uring"])
def test_rates_by_the_real_clock_add_up(start_daemon, product, directory, engine):
    daemon = start_daemon(programs=product)
    result = daemon.sweep(directory, *SMALL, "--ranks", "2", "--engine", engine)
    idl.check(result, "Recommendation")
    check_rates(daemon.json("show", result["run"]))


def test_the_real_clock_times_a_trial_from_its_first_request_to_its_last(start_daemon, product,
                                                                         simulated_disk, home):
    """Load can only widen the distance to either bound."""
    daemon, disk = start_daemon(programs=product), simulated_disk(read_mibs=20, write_mibs=20)
    (home / "grid.json").write_text('{"block_size": ["256K"]}')
    began = time.monotonic()
    result = daemon.sweep(disk.path, *SMALL, "--sweep-config", home / "grid.json")
    seconds = time.monotonic() - began
    trials = daemon.json("show", result["run"])["trials"]
    assert all(t["duration_usec"] / 1e6 >= t["bytes"] / (20 * MIB) for t in trials)
    assert 0 < sum(t["duration_usec"] for t in trials) / 1e6 < seconds


def test_the_rates_are_the_drives(daemon, drive):
    drive.set(read_mibs=3000, write_mibs=1000)
    result = daemon.json("sweep", drive.path)
    for direction, mibs in ("read", 3000), ("write", 1000):
        assert result[direction]["bytes_per_second"] == pytest.approx(mibs * MIB, rel=0.03)


def test_a_displaced_pick_leaves_no_trace_in_the_rates(daemon, drive, home):
    # One small request at a time is some ten times slower here than the defaults are.
    drive.set(read_us=4000, write_us=4000, channels=32, flattered_block_size=16 * KIB)
    (home / "grid.json").write_text('{"block_size": ["16K", "1M"], "queue_depth": [1, 8]}')
    result = daemon.sweep(drive.path, "--sweep-config", home / "grid.json", "--ranks", "2",
                          "--io-size", "2M", "--time", "8s", "--max-write", "512M")
    shown = daemon.json("show", result["run"])
    assert result["aio"] == DEFAULTS
    assert shown["run"]["explanation"]["displaced"]["block_size"] == 16 * KIB
    check_rates(shown)


def test_several_directories_in_turn_and_together(daemon, model_disk):
    paths = [model_disk(name=name).path for name in "ab"]
    apart = daemon.sweep(*paths)["recommendations"]
    together = daemon.sweep(*paths, "--together")["recommendations"]
    ids = [result["device"]["id"] for result in apart]
    assert len(set(ids)) == 2
    assert together[0]["aio"] == together[1]["aio"]
    assert [result["together"]["devices"] for result in together] == [ids, ids]
    assert daemon.json("recommend", paths[1], "--together") == together[1]
    assert len(daemon.json("jobs")["jobs"]) == 3


def test_dry_run_does_no_io_and_stores_nothing(daemon, model_disk):
    disk = model_disk(size_mib=1024)
    before = disk.counters()
    plan = daemon.json("sweep", disk.path, "--dry-run", "--ranks", "2")
    assert (plan["time_usec"], plan["max_write_bytes"]) == (20e6, 8 * GIB)
    assert (plan["space_bytes"], plan["memory_bytes"]) == (800 * MIB, 832 * MIB)
    longer = daemon.json("sweep", disk.path, "--dry-run", "--sustained")
    assert longer["time_usec"] > 20e6 and longer["max_write_bytes"] > 8 * GIB
    assert "at most 20 s" in daemon.tunectl("sweep", disk.path, "--dry-run").stdout
    assert disk.counters() == before
    assert daemon.json("jobs")["jobs"] == daemon.json("mounts")["mounts"] == []


def test_an_experiment_does_not_displace_the_answer(daemon, directory):
    standard = daemon.json("sweep", directory, "--time", "1500ms", "--max-write", "96M")
    assert standard["workload"]["io_size"] == 400 * MIB
    assert "shrunk_for_writes" in warnings(standard)
    experiment = daemon.sweep(directory, "--engine", "io_uring")
    assert daemon.json("recommend", directory) == standard
    assert daemon.json("recommend", directory, "--engine", "io_uring") == experiment
    daemon.tunectl("recommend", directory, "--ranks", "8", status=3)

    page = daemon.json("history", directory, "--limit", "1")
    rest = daemon.json("history", "--before", page["next"])
    assert [run["recommendation"] for run in page["runs"] + rest["runs"]] == [experiment, standard]


def test_deepspeed_gets_no_advice_from_io_uring(daemon, directory):
    result = daemon.sweep(directory, "--engine", "io_uring")
    assert daemon.json("recommend", directory) == result
    daemon.tunectl("recommend", directory, "--format", "deepspeed", status=3)


def test_register_and_unregister(daemon, directory):
    assert daemon.json("register", ".", cwd=directory)["state"] == "untuned"
    daemon.restart(signal.SIGKILL)
    assert [mount["path"] for mount in daemon.json("mounts")["mounts"]] == [str(directory)]
    result = daemon.sweep(directory)
    assert daemon.json("mounts")["mounts"][0]["recommendation"] == result
    daemon.tunectl("unregister", directory)
    assert daemon.json("mounts")["mounts"] == []
    assert "not registered" in daemon.tunectl("unregister", directory, status=1).stderr
    assert daemon.json("recommend", directory) == result


def test_awkward_names_stay_text(daemon, home):
    directory = home / os.fsdecode(b"caf\xe9 '; DROP TABLE jobs;--\n\x1b[2J$(id)")
    directory.mkdir()
    result = daemon.sweep(directory)
    daemon.restart()
    assert daemon.json("recommend", directory) == result
    for verb in "mounts", "jobs":
        assert r"caf\xe9 '; DROP TABLE jobs;--\x0a\x1b[2J$(id)" in daemon.tunectl(verb).stdout
    assert "\x1b" not in daemon.log.read_text()


def test_the_defaults_have_no_gain_over_themselves(daemon, directory, home):
    (home / "grid.json").write_text('{"block_size": ["1M"]}')
    result = daemon.sweep(directory, "--sweep-config", home / "grid.json")
    assert result["aio"] == DEFAULTS
    assert result["gain_over_default"] == {"ratio": 1, "low": 1, "high": 1}
