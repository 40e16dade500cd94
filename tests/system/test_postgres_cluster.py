"""How a sweep meets the user's cluster, and how its advice is checked there. The servers are
fake_postgres.py, so a cluster is only its files."""
import os

import pytest

from harness import until, warnings
from harness.postgres import account, advised_settings, statements, way_back
from test_postgres_choice import AMPLE, BRIEF, SMALL, advice, gains, install, sweep

pytestmark = pytest.mark.root


def make_cluster(path, major, conf="", auto=""):
    path.mkdir(0o700, parents=True)
    files = {"PG_VERSION": f"{major}\n", "postgresql.conf": conf, "postgresql.auto.conf": auto}
    for name, text in files.items():
        (path / name).write_text(text)
    owner = account("postgres")
    for made in path, *path.iterdir():
        os.chown(made, owner.uid, owner.gid)
    return path


def sql(daemon, path, *words):
    return daemon.tunectl("recommend", path, "--format", "sql", *words).stdout


def check(daemon, data, status):
    narrow = daemon.tunectl("postgres", "check", data, status=status,
                            env={**os.environ, "COLUMNS": "80"}).stdout
    assert all(len(line) <= 80 or "/" in line for line in narrow.splitlines())
    return daemon.tunectl("postgres", "check", data, status=status).stdout


def await_reasons(daemon, path, reasons):
    """A look at the cluster serves all the queries of a second."""
    until(lambda: daemon.json("recommend", path, "--for", "postgres",
                              status=None)["stale_reasons"] == reasons)


def test_earlier_tuning_that_hurts_is_undone(start_daemon, directory, home):
    # As under the service's unit, root cannot enter other users' directories.
    daemon = start_daemon(prefix=("setpriv", "--bounding-set=-all,+setuid,+setgid,+kill"))
    data = make_cluster(directory / "16/main", 16, "max_connections = 50\n",
                        "effective_io_concurrency = 200\n")
    os.chown(data.parent, data.stat().st_uid, 0)
    data.parent.chmod(0o700)
    # Only the file of the last start tells where this server's programs are.
    (data / "postmaster.opts").write_text(
        f'{install(home / "pg", "16.1", "shallow")}/postgres "-D" "{data}" "-N" "7"\n')
    result = daemon.json("sweep", directory, "--for", "postgres", *SMALL, *AMPLE)
    assert gains(result) == {"bitmap": 4}
    text = sql(daemon, directory)
    assert statements(text) == ["ALTER SYSTEM RESET effective_io_concurrency;"]
    assert way_back(text) == ["ALTER SYSTEM SET effective_io_concurrency = '200';"]
    assert "needs a reload" in text and "199 MiB less shared memory" in text
    assert "postgresql.auto.conf overrides it" in advice(daemon, directory)
    for _ in range(2):
        sql(daemon, directory, "--output", home / "advice.sql")
    assert f"{data}/postgresql.auto.conf:1 sets it" in check(daemon, data, 5)

    (data / "postgresql.conf").write_text("max_connections = 50\neffective_io_concurrency = 9\n")
    await_reasons(daemon, data, [
        'effective_io_concurrency outside postgresql.auto.conf changed from "1" to "9"'])
    (data / "postgresql.conf").write_text("max_connections = 50\n")
    (data / "postgresql.auto.conf").write_text("")
    await_reasons(daemon, data, [])
    assert "effective_io_concurrency is 1, as advised" in check(daemon, data, 0)
    (data / "postgresql.auto.conf").write_text("shared_buffers = '1.5 GB'\n")
    await_reasons(daemon, data, ['shared_buffers changed from "128MB" to "1536MB"'])
    (data / "PG_VERSION").unlink()
    await_reasons(daemon, data, [f"there is no longer a cluster in {data}"])


def test_a_check_names_what_overrides_the_advice(daemon, directory, home):
    data = make_cluster(directory / "data", 16)
    assert "no result for the cluster" in daemon.tunectl("postgres", "check", data, status=3).stderr
    sweep(daemon, directory, install(home / "pg", "16.1", "rewarding"), *BRIEF)
    (data / "conf.d").mkdir()
    (data / "conf.d/10-aiotune.conf").write_text(advice(daemon, directory))
    assert f"neither {data}/postgresql.conf nor a file" in check(daemon, data, 5)

    (data / "postgresql.conf").write_bytes(
        b"Effective_IO_Concurrency 3\r\ninclude_if_exists 'none'\r\ninclude_dir'conf.d' # x\r\n")
    (data / "conf.d/20-old.conf.bak").write_text("effective_io_concurrency = 5\n")
    assert f"is 64, as advised ({data}/conf.d/10-aiotune.conf:" in check(daemon, data, 0)
    (data / "conf.d/20-late.conf").write_text("include '../it''s.conf'")
    (data / "it's.conf").write_text("#effective_io_concurrency=6\n\teffective_io_concurrency=0x10")
    assert f"is 16, and the advice is 64: {data}/conf.d/../it's.conf:2" in check(daemon, data, 5)

    # The command line counts while that server runs.
    (data / "conf.d/20-late.conf").unlink()
    (data / "postmaster.opts").write_text('/none/postgres "-c" "effective-io-concurrency=8"\n')
    check(daemon, data, 0)
    (data / "postmaster.pid").write_text(f"{1 << 23}\n{data}\n0\n")
    assert "command line sets it" in check(daemon, data, 5)

    (data / "postgresql.conf").write_text("include 'postgresql.conf'\n")
    assert "too deep" in daemon.tunectl("postgres", "check", data, status=1).stderr


def test_each_cluster_has_its_own_answer(start_daemon, directory, home):
    bindir = install(home / "pg", "16.1", "rewarding")
    first = make_cluster(directory / "first", 16)
    second = make_cluster(directory / "second", 16, "effective_io_concurrency = 128\n")
    daemon = start_daemon(f"[mount db]\npath = {directory}\nallow_root_filesystem = yes\n"
                          f"pg_data = {first}\npg_bindir = {bindir}\npg_prefer = cold\n")
    refusal = daemon.tunectl("sweep", directory, "--pg-bindir", bindir, status=2).stderr
    assert f"2 clusters ({first}, {second}); say which to tune with --pg-data" in refusal

    (home / "link").symlink_to(second)
    daemon.tunectl("sweep", "db", *SMALL, *BRIEF)
    sweep(daemon, directory, bindir, "--pg-data", home / "link", *BRIEF)
    daemon.restart()
    assert statements(sql(daemon, "db")) == ["ALTER SYSTEM SET effective_io_concurrency = '64';"]
    assert statements(sql(daemon, directory, "--pg-data", second)) == []
    daemon.reload("")
    assert statements(sql(daemon, first)) != [] and statements(sql(daemon, second)) == []
    # A file of advice keeps what an earlier one had set.
    assert advised_settings(advice(daemon, second)) == {"effective_io_concurrency": "128"}
    daemon.tunectl("recommend", directory, "--pg-data", "none", status=3)
    third = make_cluster(directory / "third", 16)
    refusal = daemon.tunectl("recommend", third, "--format", "sql", status=3).stderr
    assert "no result for the cluster" in refusal


@pytest.mark.parametrize("connections", [100, 950])
def test_io_uring_is_advised_only_where_the_server_would_start(daemon, directory, home,
                                                               connections):
    make_cluster(directory / "data", 18, f"max_connections = {connections}\n")
    result = sweep(daemon, directory, install(home / "pg", "18.1", "rings"), "--time", "15s")
    text = sql(daemon, directory)
    if connections == 100:
        assert "SET io_method = 'io_uring';" in text and "needs a restart" in text
    else:
        assert statements(text) == []
        assert "more than 1024 open files" in warnings(result)["no_io_uring"]


def test_what_is_scaled_down_is_named(daemon, directory, home):
    make_cluster(directory / "data", 18, "shared_buffers = 4TB\nmax_connections = 2000\n")
    bindir = install(home / "pg", "18.1")
    warning = warnings(sweep(daemon, directory, bindir, "--dry-run"))["scaled_down"]
    assert "shared_buffers from 4TB to " in warning and "max_connections from 2000 to " in warning


def test_a_cluster_that_cannot_be_tuned_is_refused(daemon, directory, home):
    def refusal(*words, **options):
        return daemon.tunectl("sweep", *words, "--for", "postgres", *SMALL, status=1,
                              **options).stderr

    bindir = install(home / "pg", "16.1")
    data = make_cluster(directory / "data", 19)
    assert "of PostgreSQL 19, and versions 15 to 18" in refusal(directory)
    (data / "PG_VERSION").write_text("17\n")
    assert f"of PostgreSQL 17, and {bindir} has 16.1" in refusal(directory, "--pg-bindir", bindir)
    assert "has no PG_VERSION" in refusal(directory, "--pg-data", home)
    assert "cannot read the cluster" in daemon.tunectl(
        "postgres", "check", data, user=account("daemon"), status=1).stderr


def test_the_throwaway_cluster_stays_out_of_a_data_directory(daemon, directory, home, mount):
    words = "--pg-bindir", install(home / "pg", "16.1"), *SMALL, *BRIEF
    data = make_cluster(directory / "data", 16)
    inner = make_cluster(data / "base/5", 16)
    for place in data, inner:
        refusal = daemon.tunectl("sweep", place, *words, status=1).stderr
        assert f"-o {account('postgres').uid} {data}.aiotune\n" in refusal

    sibling = directory / "data.aiotune"
    sibling.mkdir()
    os.chown(sibling, account("postgres").uid, 0)
    for folder in data, sibling:
        os.utime(folder, (0, 0))
    result = daemon.json("sweep", data, *words)
    assert result["postgres"]["server"]["data_directory"] == str(data)
    assert data.stat().st_mtime == 0 < sibling.stat().st_mtime and os.listdir(sibling) == []

    top = mount("-t", "tmpfs", "none", home / "top")
    (top / "PG_16_202307071").mkdir()
    assert "whole filesystem belongs" in daemon.tunectl("sweep", top, *words, status=1).stderr


def test_a_folder_that_the_unit_protects_gets_its_drop_in(start_daemon, home):
    daemon = start_daemon(prefix=("unshare", "--mount", "sh", "-c",
                                  'mount -o bind,ro /usr/local /usr/local && exec "$@"', "sh"))
    refusal = daemon.tunectl("sweep", "/usr/local", "--pg-data", "none", "--dry-run", "--pg-bindir",
                             install(home / "pg", "16.1"), status=1).stderr
    assert "ProtectSystem=full" in refusal and "ReadWritePaths=/usr/local " in refusal
