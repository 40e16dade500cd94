"""What a sweep for PostgreSQL advises, and how that is served, on fake_postgres.py's speeds."""
import json
import os
from pathlib import Path

import pytest

from harness import until, warnings
from harness.postgres import advised_settings
from harness.varlink import Refusal

SMALL = ("--max-write", "160M")
# For a test that needs only some result. Each trial starts two programs, and this buys few trials.
BRIEF = ("--time", "10s")
AMPLE = ("--time", "25s")


def install(folder, version, model="flat"):
    folder.mkdir(exist_ok=True)
    text = (Path(__file__).parent / "fake_postgres.py").read_text()
    for name in "initdb", "postgres", "psql":
        (folder / name).write_text(text.replace("@VERSION@", version).replace("@MODEL@", model))
        (folder / name).chmod(0o755)
    return folder


def sweep(daemon, directory, bindir, *words):
    return daemon.json("sweep", directory, "--for", "postgres", "--pg-bindir", bindir, *SMALL,
                       *words)


def advice(daemon, directory, **options):
    return daemon.tunectl("recommend", directory, "--format", "postgresql", **options).stdout


def gains(result):
    """Of the scans that change."""
    found = {scan["name"]: round(scan["gain"]["ratio"], 2) for scan in result["postgres"]["scans"]}
    return {name: gain for name, gain in found.items() if gain != 1}


def test_each_proven_change_is_advised_and_no_other(daemon, directory, home):
    result = sweep(daemon, directory, install(home / "pg", "18.1", "rewarding"))
    assert advised_settings(advice(daemon, directory)) == {
        "effective_io_concurrency": "64", "maintenance_io_concurrency": "64"}
    assert gains(result) == {"bitmap": 4, "vacuum": 2}
    assert "shared_buffers=128MB" not in result["postgres"]["server"]["settings"]
    assert result["gain_over_default"]["ratio"] == pytest.approx(2)

    # This build has no io_uring, which is no fault.
    trials = daemon.call("GetRun", run=result["run"], trials=True)["trials"]
    assert {trial["setting"]["values"]["io_method"] for trial in trials} == {"worker", "sync"}
    assert not {"skipped", "no_io_uring"} & set(warnings(result))


@pytest.mark.parametrize("version, knobs", [
    ("16.4", ["effective_io_concurrency", "wal_sync_method"]),
    ("17.0", ["effective_io_concurrency", "wal_sync_method", "io_combine_limit"])])
def test_a_gain_in_one_scan_does_not_excuse_a_loss_in_another(daemon, directory, home, version,
                                                              knobs):
    result = sweep(daemon, directory, install(home / "pg", version, "lopsided"), *AMPLE)
    assert list(result["setting"]["values"]) == knobs
    assert advised_settings(advice(daemon, directory)) == {"effective_io_concurrency": "16"}
    assert gains(result) == {"bitmap": 4}


def test_a_pick_that_slows_vacuum_gives_way_to_the_defaults(daemon, directory, home):
    result = sweep(daemon, directory, install(home / "pg", "16.1", "hurts-vacuum"), *AMPLE)
    assert advised_settings(advice(daemon, directory)) == {}
    assert result["gain_over_default"] == {"ratio": 1, "low": 1, "high": 1}
    assert "made the vacuum scan take 25% longer" in warnings(result)["slower_scan"]
    assert "No change is proven" in advice(daemon, directory)


def test_a_check_measures_the_answer_with_its_own_server(daemon, directory, home):
    bindir = install(home / "pg", "15.2", "rewarding")
    result = sweep(daemon, directory, bindir, *BRIEF)
    # Another user may have named those programs, so they run only when they are named again.
    assert f"programs in {bindir};" in daemon.tunectl("check", directory, status=2).stderr
    named = "check", directory, "--pg-bindir", bindir
    check = daemon.json(*named)["check"]
    assert (check["verdict"], check["setting"]) == ("ok", result["setting"])
    assert check["of_normal"]["ratio"] == pytest.approx(1, rel=0.01)
    assert "takes 30 s" in daemon.tunectl(*named, "--timeout=15s", status=6).stderr

    # Its bitmap scan is now a quarter as fast, so the mean of the two scans is half.
    install(bindir, "15.2", "flat")
    check = daemon.json(*named, status=5)["check"]
    assert check["verdict"] == "drop"
    assert check["of_normal"]["ratio"] == pytest.approx(0.5, rel=0.01)

    install(bindir, "17.0")
    assert "sweep it first" in daemon.tunectl(*named, status=1).stderr


def test_the_daily_check_runs_only_the_programs_that_a_section_names(start_daemon, directory, home):
    bindir = install(home / "pg", "15.2")
    section = f"[mount db]\npath = {directory}\nallow_root_filesystem = yes\n"
    daemon = start_daemon(section)
    sweep(daemon, directory, bindir, *BRIEF)
    daemon.tunectl("check", status=3)

    daemon.config.write_text(daemon.config.read_text().replace(
        section, f"{section}pg_bindir = {bindir}\n"))
    daemon.restart()
    [study] = daemon.json("check")["studies"]
    assert (study["check"]["verdict"], study["check"]["workload"]["profile"]) == ("ok", "postgres")


def test_a_comparison_has_the_knobs_of_the_installed_version(daemon, directory, home):
    bindir = install(home / "pg", "15.2", "rewarding")
    options = "--pg-bindir", bindir, *SMALL, *BRIEF, "--a=default"
    study = daemon.json("compare", directory, *options, "--b=effective_io_concurrency=64")
    assert study["comparison"]["verdict"] == "faster"
    assert study["comparison"]["ratio"]["ratio"] == pytest.approx(2, rel=0.01)
    refusal = daemon.tunectl("compare", directory, *options, "--b=io_workers=8", status=2)
    assert "any of effective_io_concurrency=1,wal_sync_method=fdatasync\n" in refusal.stderr


def test_the_answer_is_served_everywhere_but_to_deepspeed(start_daemon, directory, home):
    daemon = start_daemon(f"[daemon]\npublish_directory = {home}/published\n"
                          f"metrics_file = {home}/m.prom\n")
    bindir = install(home / "pg\nfsync = off <b>", "15.2", "rewarding")
    result = sweep(daemon, directory, bindir, "--clients", "2", *BRIEF)
    daemon.restart()
    assert daemon.json("recommend", directory, "--clients", "2") == result
    assert list(advised_settings(advice(daemon, directory))) == ["effective_io_concurrency"]
    [(name, mount)] = json.loads(daemon.tunectl("facts").stdout)["mounts"].items()
    assert mount["answers"] == [result] and mount["recommendation"] is None
    assert json.loads((home / f"published/{name}@postgres.json").read_text()) == result
    assert 'profile="postgres"' in (home / "m.prom").read_text()
    assert "tuned (postgres)" in daemon.tunectl("mounts").stdout
    assert "postgres, 2 clients" in daemon.tunectl("history").stdout
    assert "bitmap: " in daemon.tunectl("show", result["run"]).stdout
    page = daemon.tunectl("report", directory, "--for", "postgres").stdout
    assert "ALTER SYSTEM SET effective_io_concurrency" in page and "off <b>" not in page

    with pytest.raises(Refusal, match="NoResult"):
        daemon.call("GetRecommendation", path=str(directory))
    daemon.tunectl("recommend", directory, "--format", "deepspeed", status=3)
    daemon.tunectl("recommend", directory, "--format", "deepspeed", "--for", "postgres", status=2)
    daemon.tunectl("recommend", directory, "--pg-bindir", "/usr/bin", status=3)
    assert [found["answer"] for found in daemon.call("Export")["export"]["results"]] == [result]
    check_export(daemon, start_daemon(name="other"), directory, home)


def check_export(daemon, other, directory, home):
    export = daemon.json("export")
    (home / "export.json").write_text(json.dumps(export))
    other.tunectl("import", home / "export.json", "--to", directory)
    assert advice(other, directory) == advice(daemon, directory)

    export["results"][0]["answer"]["setting"]["values"]["wal_sync_method"] = "none\nfsync = off"
    (home / "export.json").write_text(json.dumps(export))
    assert "wal_sync_method" in other.tunectl("import", home / "export.json", status=1).stderr


def test_autotune_tunes_a_section_again_for_a_new_major_version(start_daemon, simulated_disk,
                                                                home):
    directory = simulated_disk(size_mib=256).path
    bindir = install(home / "pg", "16.1", "rewarding")
    daemon = start_daemon(f"[mount db]\npath = {directory}\nfor = postgres\nclients = 2\n"
                          f"pg_bindir = {bindir}\nmax_write = 160M\ntime = 10s\n")

    def tuned():
        [mount] = daemon.json("autotune")["mounts"]
        assert mount["state"] == "tuned" and mount["recommendation"] is None
        return mount["answers"][0]

    def answer():
        return daemon.call("GetAnswer", path="db", workload={"profile": "postgres"})["answer"]

    first = tuned()
    for _ in range(2):
        daemon.tunectl("recommend", "db", "--for", "postgres", "--format", "env", "--output",
                       home / "db.env")
    assert first["workload"]["ranks"] == 2
    install(bindir, "16.2", "rewarding")
    assert tuned()["run"] == first["run"]
    with pytest.raises(Refusal, match="NoResult"):
        daemon.call("GetRecommendation", path="db")

    install(bindir, "17.0", "rewarding")
    assert until(lambda: answer()["stale_reasons"]) == [
        "it is for PostgreSQL 16, and 17 is installed now"]
    advice(daemon, "db", status=4)
    assert tuned()["postgres"]["server"]["version"] == "17.0"

    os.rename(bindir, home / "moved")
    assert until(lambda: answer()["stale_reasons"]) == [f"PostgreSQL 17 is no longer in {bindir}"]


def test_autotune_tells_the_servers_late_writes_from_another_programs(start_daemon, drive, home):
    daemon = start_daemon(f"[mount db]\npath = {drive.path}\nallow_root_filesystem = yes\n"
                          f"for = postgres\npg_bindir = {install(home / 'pg', '16.1')}\n"
                          "max_write = 160M\ntime = 15s\n")
    # The kernel is still writing what each server left dirty when the job pauses to look.
    drive.set(dirty_mib=8, writeback_mibs=4)
    assert daemon.json("autotune")["mounts"][0]["state"] == "tuned"
    assert "gave way" not in daemon.log.read_text()

    drive.set(paced=1)
    job = daemon.call("Autotune", force=True)["mounts"][0]["job"]
    until(lambda: daemon.job(job)["state"] == "running")
    with drive.neighbour():
        until(lambda: "gave way" in daemon.log.read_text())


def test_a_server_that_finds_its_filesystem_read_only_marks_the_drive(daemon, directory, home):
    bindir = install(home / "pg", "16.1")
    (bindir / "psql").write_text("#!/bin/sh\necho 'ERROR: Read-only file system'\n")
    refusal = daemon.tunectl("sweep", directory, "--pg-bindir", bindir, *SMALL, status=1).stderr
    assert "PostgreSQL failed: ERROR: Read-only file system" in refusal
    assert daemon.call("ListMounts")["mounts"][0]["state"] == "failing"


def test_another_readahead_makes_it_stale(daemon, simulated_disk, home):
    disk = simulated_disk(size_mib=256)
    readahead = Path(f"/sys/class/block/{disk.name}/queue/read_ahead_kb")
    readahead.write_text("256")
    sweep(daemon, disk.path, install(home / "pg", "15.2"), *BRIEF)
    assert "# Readahead 256 KiB" in advice(daemon, disk.path)
    readahead.write_text("4096")
    result = daemon.json("recommend", disk.path, "--for", "postgres", status=4)
    assert result["stale_reasons"] == ['the readahead changed from "256 KiB" to "4 MiB"']


def test_what_cannot_work_is_refused_with_its_cause(daemon, directory, home):
    def refusal(*words, status=1):
        return daemon.tunectl("sweep", directory, "--for", "postgres", *words, status=status).stderr

    assert "install the package postgresql" in refusal("--pg-bindir", home / "nowhere")
    assert "versions 15 to 18" in refusal("--pg-bindir", install(home / "old", "14.9"))
    bindir = install(home / "pg", "18.0")
    assert "needs at least 10 s" in refusal("--pg-bindir", bindir, "--time", "5s")
    assert "for tables" in refusal("--pg-bindir", bindir, "--max-write", "100M")
    assert "takes no --engine" in refusal("--engine", "io_uring", status=2)
    (bindir / "psql").unlink()
    assert "no program psql" in refusal("--pg-bindir", bindir)
    (bindir / "postgres").write_text("#!/bin/sh\n")
    assert "is not PostgreSQL's server" in refusal("--pg-bindir", bindir)
    assert daemon.json("jobs")["jobs"] == [] and list(directory.iterdir()) == []


@pytest.mark.parametrize("other", [14, 19])
def test_a_version_that_is_passed_over_is_named(start_daemon, directory, home, other):
    supported = install(home / "pg", "18.0")
    unsupported = install(home / "other", f"{other}.0")
    daemon = start_daemon(prefix=("env", f"PATH={unsupported}:{supported}"))
    words = "sweep", directory, "--for", "postgres", "--dry-run"
    warning = warnings(daemon.json(*words))["other_postgres"]
    assert f"PostgreSQL 18, and {other} is installed too" in warning
    assert "other_postgres" not in warnings(daemon.json(*words, "--pg-bindir", supported))


def test_the_version_is_found_where_two_pieces_of_the_program_meet(daemon, directory, home):
    bindir = install(home / "pg", "18.0")
    for offset in 65536 - 24, 65536 - 1, 65536:
        (bindir / "postgres").write_bytes(bytes(offset) + b"postgres (PostgreSQL) 14.12\n")
        refusal = daemon.tunectl("sweep", directory, "--pg-bindir", bindir, status=1)
        assert "has PostgreSQL 14.12," in refusal.stderr


def test_a_server_without_one_of_the_settings_is_refused(daemon, directory, home):
    bindir = install(home / "pg", "18.0", "io_workers")
    refusal = daemon.tunectl("sweep", directory, "--pg-bindir", bindir, *SMALL, status=1)
    assert "has no setting io_workers" in refusal.stderr


def test_a_cold_gain_that_costs_cached_speed_is_only_offered(daemon, directory, home):
    bindir = install(home / "pg", "15.2", "costly")
    result = sweep(daemon, directory, bindir, *AMPLE)
    assert gains(result) == {"bitmap": 4}
    assert ("effective_io_concurrency=64: cold scans 3.00x, cached sequential 1.00x, cached bitmap "
            "0.70x, and 63 MiB more shared memory; --pg-prefer cold") in advice(daemon, directory)
    cold = daemon.json("recommend", directory, "--pg-prefer", "cold")
    assert gains(cold) == {"bitmap": 9, "cached_bitmap": 0.7}
    assert cold["setting"]["values"]["effective_io_concurrency"] == 64

    preferred = sweep(daemon, directory, bindir, *AMPLE, "--pg-prefer=cold")
    assert preferred["setting"] == cold["setting"]
    assert daemon.json("recommend", directory, "--pg-prefer=both")["setting"] == result["setting"]


@pytest.mark.parametrize("model, start_usec", [("rewarding", 1_000_000), ("erratic", 500_000)])
def test_too_short_to_tell_is_no_answer(daemon, drive, home, model, start_usec):
    drive.set(server_start_us=start_usec)
    bindir = install(home / "pg", "15.2", model)
    refusal = daemon.tunectl("sweep", drive.path, "--pg-bindir", bindir, *SMALL, *BRIEF, status=1)
    assert "too short to tell" in refusal.stderr
    daemon.tunectl("recommend", drive.path, "--for", "postgres", status=3)
