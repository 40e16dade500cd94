"""What a sweep may pick, and what it warns of."""
import json

from harness import DEFAULTS, MIB, warnings


def test_4k_sectors_get_one_thread(daemon, model_disk):
    disk = model_disk(sector=4096)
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


def test_the_usual_memlock_limit_needs_no_warning(start_daemon, directory):
    daemon = start_daemon(prefix=["prlimit", f"--memlock={8 * MIB}"])
    result = daemon.sweep(directory, "--io-size", "16M", "--max-write", "128M")
    assert "unlocked" not in warnings(result)
