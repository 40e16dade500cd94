"""The pick on simulated drives whose best settings are known."""
import json

from harness import DEFAULTS, GIB, KIB, MIB, warnings

SPLIT = 512 * KIB  # The kernel merges a batch up to this, and splits what is larger.


def requests_at_the_device(aio):
    size = min(aio["block_size"], SPLIT) if aio["single_submit"] else SPLIT
    return aio["threads"] * aio["queue_depth"] * aio["block_size"] / size


def test_slow_channels_get_a_deep_queue_and_one_thread(daemon, drive):
    # It takes 48 requests to fill the link. The defaults have 16, and get a third of it.
    drive.set(channels=64, channel_mibs=20, read_mibs=960, write_mibs=960)
    result = daemon.json("sweep", drive.path)
    assert requests_at_the_device(result["aio"]) >= 48
    assert result["aio"]["threads"] == 1 and result["aio"]["block_size"] <= MIB
    assert result["gain_over_default"]["ratio"] > 1.5


def test_a_small_controller_gets_a_shallow_queue(daemon, drive):
    # Four requests fill it, and the defaults' 16 make it three times slower.
    drive.set(channels=4, channel_mibs=250, read_mibs=1000, write_mibs=1000, knee=4, thrash=1)
    result = daemon.json("sweep", drive.path)
    assert 3 <= requests_at_the_device(result["aio"]) <= 4
    assert result["aio"]["threads"] == 1 and result["gain_over_default"]["ratio"] > 1.2


def test_4k_sectors_get_one_thread(daemon, simulated_disk):
    disk = simulated_disk(sector=4096)
    result = daemon.sweep(disk.path)
    trials = daemon.json("show", result["run"])["trials"]
    assert {t["aio"]["threads"] for t in trials if t["phase"] != "fill"} == {1}
    assert "alignment" not in warnings(result)
    libaio, io_uring = (daemon.json("sweep", disk.path, "--dry-run", "--engine", engine)
                        for engine in ("libaio", "io_uring"))
    assert libaio["candidates"] < io_uring["candidates"]


def test_a_large_block_is_warned_of(daemon, directory, home):
    (home / "grid.json").write_text(json.dumps({"block_size": ["2M"]}))
    result = daemon.sweep(directory, "--sweep-config", home / "grid.json")
    assert result["aio"] == {**DEFAULTS, "block_size": 2 * MIB}
    assert "in memory" in warnings(result)["large_block"]


def test_the_usual_memlock_limit_needs_no_warning(start_daemon, directory, drive):
    drive.set(real_io=1, read_mibs=100, write_mibs=100)
    daemon = start_daemon(prefix=["prlimit", f"--memlock={8 * MIB}"])
    result = daemon.sweep(directory, "--io-size", "16M", "--max-write", "128M")
    assert "unlocked" not in warnings(result)


def test_a_sustained_sweep_spreads_its_writes(daemon, simulated_disk):
    disk = simulated_disk(size_mib=1024)
    options = disk.path, "--dry-run", "--sustained", "--io-size", "16M"
    plan = daemon.json("sweep", *options)
    assert 400 * MIB < plan["space_bytes"] < GIB / 2 and plan["memory_bytes"] < 64 * MIB
    assert daemon.json("sweep", *options, "--max-write", "128M")["space_bytes"] <= 128 * MIB
