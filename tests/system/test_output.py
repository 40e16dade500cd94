"""--output replaces our own output of the same kind, and no other file."""
import os

import pytest

from harness.configs import offloading
from test_postgres_choice import BRIEF, install, sweep

VERBS = [("recommend", "--format", name)
         for name in ("text", "json", "deepspeed", "env", "fio", "prometheus")] + [("report",)]
POSTGRESQL_CONF = "# PostgreSQL configuration file\nmax_connections = 100\nshared_buffers = 4GB\n"


def assert_writes_only_over_itself(daemon, words, file, addition="mine = 1\n"):
    file.touch()
    assert " changed" in daemon.tunectl(*words, "--output", file).stderr
    own = file.read_text()
    earlier = own.replace("1", "2")
    file.write_text(earlier)
    daemon.tunectl(*words, "--output", file)
    assert file.read_text() == own != earlier
    for foreign in POSTGRESQL_CONF, addition + own, own + "\0", own + addition:
        file.write_text(foreign)
        assert "left as it is" in daemon.tunectl(*words, "--output", file, status=1).stderr
        assert file.read_text() == foreign


@pytest.mark.parametrize("verb", VERBS, ids=lambda verb: verb[-1])
def test_each_kind_of_output(swept, home, verb, monkeypatch):
    daemon, directory, _ = swept
    monkeypatch.setenv("COLUMNS", "40")
    words = *verb, directory
    assert daemon.tunectl(*words, "--output", "-", cwd=home).stdout == daemon.tunectl(*words).stdout
    assert list(home.iterdir()) == []

    for other in VERBS:
        (home / "other").write_text(daemon.tunectl(*other, directory).stdout)
        daemon.tunectl(*words, "--output", home / "other", status=0 if other == verb else 1)
    assert_writes_only_over_itself(daemon, words, home / "file")


def test_advice_for_postgresql(daemon, directory, home):
    sweep(daemon, directory, install(home / "pg", "18.1", "rewarding"), *BRIEF)
    for name in "text", "postgresql":
        words = "recommend", directory, "--for", "postgres", "--format", name
        (home / name).write_text(daemon.tunectl(*words).stdout)
        daemon.tunectl(*words, "--output", home / name)
    (home / name).write_text((home / name).read_text() + "work_mem = 64MB\n")
    daemon.tunectl(*words, "--output", home / name, status=1)


def test_a_refusal_names_the_command_that_edits_the_file(swept, home):
    daemon, directory, _ = swept
    config = offloading(home / "ds_config.json", directory)
    (home / "postgresql.conf").write_text(POSTGRESQL_CONF)
    for file, command in ((config, f"tunectl deepspeed merge {config}"),
                          (home / "postgresql.conf", "echo \"include 'aiotune.conf'\" >>")):
        assert command in daemon.tunectl("recommend", directory, "--format", "deepspeed",
                                         "--output", file, status=1).stderr


@pytest.mark.root
@pytest.mark.parametrize("verb", ["recommend", "report", "merge"])
def test_another_users_link_does_not_steer_a_write(swept, home, verb):
    def write(path, status):
        words = verb, directory
        if verb == "merge":
            words = "deepspeed", "merge", offloading(home / "config", directory, "offload_param")
        return daemon.tunectl(*words, "--output", path, status=status).stderr

    def link(name, target, uid=60001):
        (home / name).symlink_to(target)
        os.chown(home / name, uid, uid, follow_symlinks=False)
        return home / name

    daemon, directory, _ = swept
    for folder in "sticky", "plain", "secret":
        (home / folder).mkdir()
    (home / "sticky").chmod(0o1777)
    victim = home / "secret/empty"
    victim.touch()
    assert "uid 60001" in write(link("sticky/file", victim), 1)
    assert "uid 60001" in write(link("sticky/folder", victim.parent) / "new", 1)
    assert "uid 60001" in write(link("plain/through", home / "sticky/file", 0), 1)
    assert "uid 60001" in write(link("plain/file", victim), 1)
    assert "does not exist" in write(link("plain/dangling", home / "secret/new"), 1)
    assert list(victim.parent.iterdir()) == [victim] and victim.read_text() == ""

    write(link("sticky/own", "../secret/empty", 0), 0)
    assert victim.read_text()
