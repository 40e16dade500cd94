"""Pins, forgetting, labels and the history's filters."""
import csv
import grp
import html
import io
import json
import os
import signal

import pytest

from harness import warnings
from harness.daemon import QUICK
from harness.varlink import User
from test_postgres_choice import install

LABEL = "<b>new \"fw\"</b>, ü'; --"


def answer(daemon, directory, status=0):
    return daemon.json("recommend", directory, status=status)


def runs(daemon, *words):
    listed = daemon.json("history", *words)["runs"]
    return [run["recommendation"] or run["study"] for run in listed]


@pytest.fixture
def give(swept, daemon, directory):
    """Stores a result without the time of a sweep, and returns what became of it."""
    export = swept[0].json("export")
    result = export["results"][0]["recommendation"]

    def give(*words, **workload):
        result["measured_at"] += 1
        result["workload"].update(workload)
        return daemon.json("import", "-", "--to", directory, *words,
                           input=json.dumps(export))["results"][0]
    return give


def test_a_pin_outlasts_later_results_and_still_goes_stale(daemon, directory, give):
    give()
    give()
    give(ranks=2)
    assert daemon.json("pin", 1)["recommendation"]["pinned"]
    daemon.restart(signal.SIGKILL)
    assert give(ranks=1)["message"] == "the device's answer is pinned"
    queued = daemon.call("Sweep", paths=[str(directory)], workload={"io_size": 8 << 20},
                         time_usec=1500000, max_write_bytes=96 << 20)
    assert "run 1 is pinned" in queued["notes"][0]
    assert daemon.wait_until_ended(queued["job"]["id"])["runs"] == [4]
    assert answer(daemon, directory)["run"] == 1
    assert [run["run"] for run in runs(daemon) if run["pinned"]] == [1]

    config = daemon.config.read_text()
    daemon.reload(config + "[daemon]\nmax_age = 1s")
    daemon.move_date(60)
    assert answer(daemon, directory, 4)["status"] == "stale"
    assert "pin --clear" in daemon.tunectl("recommend", directory, status=4).stderr

    daemon.reload(config)
    assert "is now run 4" in daemon.tunectl("pin", "--clear", directory).stdout
    assert "no pinned run" in daemon.tunectl("pin", "--clear", directory).stderr
    assert "no run 9" in daemon.tunectl("pin", 9, status=1).stderr


def test_forget_says_what_the_answer_is_now(daemon, directory, give):
    give(ranks=2)
    give(ranks=1)
    own = daemon.sweep(directory)
    daemon.tunectl("pin", own["run"])
    now = daemon.json("forget", own["run"])["recommendation"]
    assert (now["run"], now["pinned"]) == (2, None) and daemon.job(1)["runs"] == []
    said = daemon.tunectl("forget", 2).stdout
    assert "No result is left for" in said and "is now run 1" in said
    assert "no answer now" in daemon.tunectl("forget", 1).stdout
    daemon.restart(signal.SIGKILL)
    daemon.tunectl("recommend", directory, status=3)
    assert "no run 1" in daemon.tunectl("forget", 1, status=1).stderr
    assert runs(daemon) == [] and give()["run"] == 4


@pytest.mark.root
def test_the_group_may_not_pin_or_forget(daemon, directory, give):
    give()
    daemon.reload("[daemon]\ngroup = users")
    member = User(60001, grp.getgrnam("users").gr_gid)
    for words in ("pin", 1), ("pin", "--clear", directory), ("forget", 1):
        assert "only root" in daemon.tunectl(*words, user=member, status=1).stderr


def test_labels_kinds_and_workloads_in_the_history(daemon, directory, give):
    give("--label", LABEL, ranks=2)
    give()
    daemon.call("Sweep", paths=[str(directory)], workload={"io_size": 8 << 20}, label="swept",
                time_usec=1500000, max_write_bytes=96 << 20)
    daemon.tunectl("bench", "flush", directory, *QUICK, "--label", "benched")
    daemon.tunectl("check", directory, "--accept", "--label", "checked")
    assert {kind: [run["label"] for run in runs(daemon, directory, "--kind", kind)]
            for kind in ("sweep", "import", "flush", "check", "curve")} == {
        "sweep": ["swept"], "import": [None, LABEL], "flush": ["benched"], "check": ["checked"],
        "curve": []}
    assert "only a sweep or an import" in daemon.tunectl("pin", 5, status=1).stderr
    assert "not one of sweep" in daemon.tunectl("history", "--kind", "x", status=2).stderr
    assert "limit is 200" in daemon.tunectl("check", "--label", "x" * 201, status=2).stderr

    text = daemon.tunectl("history", env={**os.environ, "COLUMNS": "80"}).stdout
    assert max(map(len, text.splitlines())) <= 80
    assert LABEL in text and " ".join(text.split()).count("2 ranks") == 2
    table = csv.DictReader(io.StringIO(daemon.tunectl("history", "--format", "csv").stdout))
    assert list(table)[-1]["label"] == LABEL
    page = daemon.tunectl("report", directory).stdout
    history = page[page.index("<h2>History"):]
    assert "<b>new" not in page and LABEL in html.unescape(history)
    assert history.count("<svg") == 2 and "2 ranks" in history

    daemon.tunectl("forget", 1)
    assert "no run 1; job 1 stored run 3" in daemon.tunectl("pin", 1, status=1).stderr


def test_autotune_with_another_workload_a_pin_or_force(start_daemon, simulated_disk, home):
    directory = simulated_disk().path
    daemon = start_daemon(f"[daemon]\npublish_directory = {home}/out\n[mount scratch]\n"
                          f"path = {directory}\nranks = 2\nio_size = 4M\ntime = 1500ms\n"
                          "max_write = 64M")
    queued = daemon.call("Sweep", paths=[str(directory)], workload={"io_size": 4 << 20},
                         time_usec=1500000, max_write_bytes=64 << 20)
    daemon.wait_until_ended(queued["job"]["id"])
    [mount] = daemon.call("ListMounts")["mounts"]
    published = json.loads((home / "out/scratch.json").read_text())
    assert mount["other_workload"] and mount["workload"]["ranks"] == 2
    assert queued["notes"] == [mount["message"]] == [warnings(published)["other_workload"]]
    assert "1 rank" in mount["message"] and "2 ranks" in mount["message"]
    assert "other_workload" not in warnings(daemon.json("recommend", "scratch", "--ranks", 1))

    def autotune(*words):
        return daemon.json("autotune", *words)["mounts"][0]["recommendation"]
    assert autotune()["run"] == 2 and not daemon.call("ListMounts")["mounts"][0]["other_workload"]
    forced = autotune("--force", "--label", "again")
    assert (forced["run"], forced["label"]) == (3, "again")
    daemon.tunectl("pin", 1)
    assert autotune()["run"] == 3 and answer(daemon, "scratch")["run"] == 1


def test_all_of_it_serves_postgresql_too(start_daemon, simulated_disk, home):
    directory = simulated_disk(size_mib=256).path
    section = (f"[mount db]\npath = {directory}\nfor = postgres\nmax_write = 160M\ntime = 10s\n"
               f"pg_bindir = {install(home / 'pg', '16.1')}\n")
    first = start_daemon(section, name="first")
    first.tunectl("autotune", "--label", "golden")
    (home / "seed.json").write_text(first.tunectl("export").stdout)
    assert "version 16" in first.json("fleet", home / "seed.json")["groups"][0]["kind"]

    daemon = start_daemon(section + f"seed = {home}/seed.json")
    [seeded] = daemon.json("autotune")["mounts"][0]["answers"]
    assert (seeded["source"], seeded["label"]) == ("imported", "golden")
    assert daemon.json("jobs")["jobs"] == []
    assert daemon.json("pin", 1)["answer"]["pinned"]
    assert daemon.json("autotune", "--force")["mounts"][0]["answers"][0]["run"] == 1
    assert "golden" in daemon.tunectl("report", "db").stdout
    assert daemon.json("forget", 1)["answer"]["run"] == 2
