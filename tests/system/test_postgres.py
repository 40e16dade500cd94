"""Sweeps with real PostgreSQL servers: that they accept the advice, and that a sweep is safe."""
import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import HOUR, until, warnings
from harness.daemon import run
from harness.postgres import CONDA, DEBIAN, Cluster, account, advised_settings, statements, way_back

pytestmark = pytest.mark.root

FOLDER = "pgsql_tmp.aiotune.0"
SMALL = ("--pg-bindir", DEBIAN, "--max-write", "160M")

# On the virtual clock a trial takes this long, so the default time buys little more than the
# fewest trials that a sweep needs.
FEW_TRIALS = {"server_start_us": 4_800_000, "level_scans": 1}


def children(pid):
    return [int(child) for child in run(["pgrep", "-P", pid], None).stdout.split()]


def read(pid, name):
    """Empty once the process has gone."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/{name}").read_text()
    return ""


def is_running(pid):
    return bool(read(pid, "cmdline"))


class Scene:
    """A sweep in the middle of a scan, which its long budget makes last. The worker is paused, so
    the same server stays until the test has done."""

    def __init__(self, daemon, directory, *words, **options):
        self.job = daemon.submit(directory, *SMALL, "--time", "1h", *words, **options)
        daemon.wait_until_measuring(self.job)
        self.worker = until(lambda: [pid for pid in daemon.workers() if children(pid)])[0]
        until(self.pause)
        self.processes = [self.server, self.janitor, *children(self.server),
                          *children(self.worker)]

    def pause(self):
        os.kill(self.worker, signal.SIGSTOP)
        until(lambda: "T (stopped)" in read(self.worker, "status"))
        named = {read(pid, "comm").strip(): pid for pid in children(self.worker) if is_running(pid)}
        self.server, self.janitor = named.get("postgres"), named["aiotuned-tidy"]
        if self.server and "psql" in named:
            return True
        os.kill(self.worker, signal.SIGCONT)
        return False

    def wait_until_gone(self):
        until(lambda: not any(map(is_running, self.processes)))

    def segments(self):
        lines = Path("/proc/sysvipc/shm").read_text().splitlines()
        return [line for line in lines if line.split()[4] == str(self.server)]


def check_accepted(bindir, home, advice):
    cluster = Cluster(bindir, home / "judge")
    with cluster.running(advice):
        assert cluster.sql("SELECT error FROM pg_file_settings WHERE error IS NOT NULL") == ""
        for name in advised_settings(advice):
            row = cluster.sql("SELECT setting <> boot_val, context = 'postmaster' FROM pg_settings "
                              f"WHERE name = '{name}'")
            [line] = (line for line in advice.splitlines() if line.startswith(f"{name} "))
            assert row == ("t|t" if "# needs a restart" in line else "t|f"), name


@pytest.mark.slow
def test_version_18_is_swept_and_accepts_a_change_of_every_knob(start_daemon, model_disk, mount,
                                                                home):
    """test_postgres_choice.py has what is advised for which speeds, and bench/postgres the gain."""
    if not CONDA.exists() and not shutil.which("micromamba"):
        pytest.skip("PostgreSQL 18 comes from conda-forge, and there is no micromamba")
    # Other users may be unable to enter the source tree.
    bindir = mount("--bind", CONDA.parent, home / "pg18") / "bin"
    daemon, disk = start_daemon(), model_disk(size_mib=256)
    disk.drive.set(**FEW_TRIALS)
    result = daemon.json("sweep", disk.path, *SMALL, "--pg-bindir", bindir)
    assert [scan["name"] for scan in result["postgres"]["scans"]] == [
        "sequential", "bitmap", "cached_sequential", "cached_bitmap", "vacuum"]
    assert not {"busy", "not_direct"} & set(warnings(result))
    assert [path.name for path in disk.path.iterdir()] == ["lost+found"]

    export = daemon.json("export")
    values = export["results"][0]["answer"]["setting"]["values"]
    values.update(effective_io_concurrency=256, maintenance_io_concurrency=64, io_workers=8,
                  io_combine_limit=512 << 10, wal_sync_method="open_datasync")
    for method in "worker", "sync":
        values["io_method"] = method
        other = start_daemon(name=method)
        other.tunectl("import", "-", "--to", disk.path, input=json.dumps(export))
        advice = other.tunectl("recommend", disk.path, "--format", "postgresql").stdout
        assert set(values) - set(advised_settings(advice)) == (
            {"io_method"} if method == "worker" else set())
        check_accepted(bindir, home / method, advice)


def check_sql_and_its_way_back(daemon, cluster):
    """All settings tied in the sweep, so this makes up advice to undo the earlier tuning."""
    export = daemon.json("export")
    export["results"][0]["answer"]["setting"]["values"]["effective_io_concurrency"] = 1
    daemon.tunectl("forget", export["results"][0]["answer"]["run"])
    daemon.tunectl("import", "-", "--to", cluster.path, input=json.dumps(export))
    sql = daemon.tunectl("recommend", cluster.path, "--format", "sql", status=None).stdout
    assert statements(sql) == ["ALTER SYSTEM RESET effective_io_concurrency;"]
    with cluster.running():
        cluster.sql(*statements(sql))
        daemon.tunectl("postgres", "check", cluster.path)
        cluster.sql(*way_back(sql))
        assert f"{cluster.path}/postgresql.auto.conf:3 sets it" in daemon.tunectl(
            "postgres", "check", cluster.path, status=5).stdout


@pytest.mark.slow
def test_a_live_cluster_is_the_baseline_and_is_left_alone(daemon, drive):
    live = Cluster(DEBIAN, drive.path / "live", "fsync = off\nshared_buffers = 24MB")
    os.chown(drive.path, live.user.uid, live.user.gid)
    with live.running(options=["max_connections=30"]):
        live.sql("CREATE TABLE kept AS SELECT generate_series(1, 50000)", "CHECKPOINT",
                 "ALTER SYSTEM SET effective_io_concurrency = 2")
        table = live.path / live.sql("SELECT pg_relation_filepath('kept')")
        run(["sync", table])
        before = set(os.listdir(live.path))
        scene = Scene(daemon, live.path, "--pg-if-busy", "run")
        assert f"Uid:\t{live.user.uid}\t" in read(scene.server, "status")
        assert set(os.listdir(live.path)) == before
        assert (drive.path / f"pgsql_tmp.aiotune.{live.user.uid}").is_dir()
        daemon.tunectl("cancel", scene.job)

        # Its programs are those that it runs.
        drive.set(**FEW_TRIALS)
        result = daemon.json("sweep", live.path, "--for", "postgres", "--clients", "2", *SMALL[2:],
                             "--pg-if-busy", "run")
        assert os.listdir(drive.path) == ["live"] and set(os.listdir(live.path)) == before
        assert int(run(["fincore", "-nbo", "RES", table]).stdout) > 0
        assert live.sql("SELECT count(*) FROM kept") == "50000"
    assert {"effective_io_concurrency=2", "shared_buffers=24MB", "max_connections=30"} < set(
        result["postgres"]["server"]["settings"].split())
    check_sql_and_its_way_back(daemon, live)


def test_a_busy_server_is_not_disturbed(daemon, drive):
    live = Cluster(DEBIAN, drive.path / "live", "fsync = off")
    words = "sweep", drive.path, *SMALL
    with live.running():
        with drive.neighbour():
            assert "or its drive is" in daemon.tunectl(*words, status=1).stderr
        with subprocess.Popen([DEBIAN / "psql", "-h", live.path, "-U", "judge", "postgres", "-c",
                               "DO 'BEGIN LOOP END LOOP; END'"], stderr=subprocess.DEVNULL):
            spinning = "FROM pg_stat_activity WHERE query LIKE 'DO%'"
            until(lambda: live.sql(f"SELECT pid {spinning}"))
            refusal = daemon.tunectl(*words, status=None).stderr
            live.sql(f"SELECT pg_terminate_backend(pid) {spinning}")
        assert f"the server of {live.path} is busy," in refusal and "--pg-if-busy run" in refusal
    assert os.listdir(drive.path) == ["live"]


def test_the_server_has_no_rights_and_no_visitors(daemon, home):
    directory = home / ("closed, \"to\" $all " + "x" * 120)
    directory.mkdir(0o700)
    scene = Scene(daemon, directory)
    status = dict(line.split(":\t") for line in read(scene.server, "status").splitlines())
    assert "0" not in status["Uid"].split() + status["Gid"].split()
    assert status["Groups"].strip() == "" and int(status["CapPrm"], 16) == 0
    assert status["NoNewPrivs"] == "1"

    opened = run(["ls", "-l", f"/proc/{scene.server}/fd"]).stdout
    assert str(daemon.state) not in opened and str(daemon.log) not in opened
    sockets = run(["ss", "-Hltunp"]).stdout
    assert f"pid={scene.server}," not in sockets
    for path in directory / FOLDER, directory / FOLDER / "cluster":
        assert path.stat().st_mode & 0o7777 == 0o700
    daemon.tunectl("cancel", scene.job)
    scene.wait_until_gone()
    assert list(directory.iterdir()) == [] and scene.segments() == []


def test_a_caller_s_programs_run_as_that_caller(start_daemon, home):
    caller = account("daemon")
    daemon = start_daemon("[daemon]\ngroup = daemon\n")
    for name in "pg", "data":
        (home / name).mkdir(0o700)
        os.chown(home / name, caller.uid, caller.gid)
    for name in "initdb", "postgres", "psql":
        (home / "pg" / name).write_text(
            "#!/bin/sh\n# postgres (PostgreSQL) 18.0\necho error: I am $(id -u) $(id -G)\nexit 1\n")
        (home / "pg" / name).chmod(0o755)
    words = "sweep", home / "data", "--pg-bindir", home / "pg"
    assert (f"failed: error: I am {caller.uid} {caller.gid}\n"
            in daemon.tunectl(*words, user=caller, status=1).stderr)
    assert list((home / "data").iterdir()) == []

    # Root's sweep runs them as the directory's owner, whatever the directory's group is.
    (home / "pg").chmod(0o755)
    os.chown(home / "data", caller.uid, 0)
    assert f"I am {caller.uid} {caller.gid}\n" in daemon.tunectl(*words, status=1).stderr
    os.chown(home / "data", 60001, 60001)
    assert "has no account on this host" in daemon.tunectl(*words, status=1).stderr

    os.chown(home / "data", caller.uid, caller.gid)
    (home / "pg").chmod(0o700)
    os.chown(home / "pg", 0, 0)
    assert "Permission denied" in daemon.tunectl(*words, user=caller, status=1).stderr


@pytest.mark.parametrize("victim", ["hold", "worker", "server", "daemon", "all"])
def test_nothing_is_left_however_it_ends(start_daemon, directory, victim):
    daemon = start_daemon("[limits]\nattempts = 1\n")
    scene = Scene(daemon, directory)
    if victim == "hold":
        daemon.tunectl("hold")
    elif victim == "daemon":
        daemon.stop(signal.SIGKILL)
    elif victim == "all":
        for pid in scene.janitor, scene.server, scene.worker:
            os.kill(pid, signal.SIGKILL)
    else:
        os.kill(getattr(scene, victim), signal.SIGKILL)
    if victim == "server":
        os.kill(scene.worker, signal.SIGCONT)
        assert "PostgreSQL" in daemon.wait_until_ended(scene.job)["message"]
    scene.wait_until_gone()

    if victim == "all":
        assert daemon.wait_until_ended(scene.job)["state"] == "failed"
        assert (directory / FOLDER).exists()
        daemon.restart()
        daemon.tunectl("mounts")
    assert list(directory.iterdir()) == [] and scene.segments() == []


def test_a_full_disk_ends_it_and_gives_the_space_back(daemon, model_disk):
    disk = model_disk(size_mib=256)
    before = disk.counters()[1]
    scene = Scene(daemon, disk.path)
    size = int(run(["du", "--summarize", "--bytes", disk.path], None).stdout.split()[0])
    assert disk.counters()[1] - before < 1.15 * size, "the cluster is written once"
    disk.fill_up()
    os.kill(scene.worker, signal.SIGCONT)
    message = daemon.wait_until_ended(scene.job)["message"]
    assert "filled up" in message, message
    scene.wait_until_gone()
    assert sorted(path.name for path in disk.path.iterdir()) == ["ballast", "lost+found"]


def check_marked(daemon, job, cause):
    assert cause in daemon.wait_until_ended(job)["message"]
    [mount] = daemon.call("ListMounts")["mounts"]
    assert mount["state"] == "failing" and mount["fault"]


@pytest.mark.slow
def test_a_drive_that_fails_under_the_server_is_marked(daemon, model_disk):
    disk = model_disk(size_mib=256)
    job = daemon.submit(disk.path, *SMALL, "--time", "1h")
    daemon.wait_until_measuring(job)
    disk.set(read_eio=1)
    check_marked(daemon, job, "Input/output error")
    until(lambda: not daemon.workers())


@pytest.mark.slow
def test_a_drive_that_hangs_under_the_server_is_marked(daemon, model_disk):
    disk = model_disk(size_mib=256)
    job = daemon.submit(disk.path, *SMALL, "--time", "1h")
    daemon.wait_until_measuring(job)
    with disk.stalled():
        disk.wait_for_a_request()
        daemon.pass_time(2 * HOUR)
        check_marked(daemon, job, "may be hung")
    until(lambda: not daemon.workers())


@pytest.mark.slow
def test_autotune_does_not_take_the_servers_io_for_another_programs(start_daemon, model_disk):
    disk = model_disk(size_mib=384, sector=4096)
    disk.drive.set(**FEW_TRIALS)
    daemon = start_daemon(f"[mount db]\npath = {disk.path}\nfor = postgres\nclients = 8\n"
                          f"pg_bindir = {DEBIAN}\nmax_write = 264M\n")
    [answer] = daemon.json("autotune", "--timeout", "0")["mounts"][0]["answers"]
    assert "busy" not in warnings(answer) and "gave way" not in daemon.log.read_text()


@pytest.mark.parametrize("marker", [None, "", "aiotune made this folder, inode 1, for a throwaway "
                                    "PostgreSQL cluster, and will remove it.\n"])
def test_a_folder_that_is_not_provably_ours_is_kept(daemon, directory, marker):
    (directory / FOLDER / "cluster").mkdir(parents=True)
    (directory / FOLDER / "cluster/precious").write_text("data")
    if marker is not None:
        (directory / FOLDER / "marker").write_text(marker)
    before = set(directory.rglob("*"))
    assert "is in the way" in daemon.tunectl("sweep", directory, *SMALL, status=1).stderr
    assert set(directory.rglob("*")) == before
