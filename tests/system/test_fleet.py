"""Exports, imports, and holding hosts against their peers."""
import copy
import grp
import json
import signal

import pytest

from harness import idl
from harness.varlink import User


@pytest.fixture
def export(swept):
    return swept[0].json("export", swept[1])


def result_of(export):
    return export["results"][0]["recommendation"]


def give(daemon, export, directory, **options):
    return daemon.json("import", "-", "--to", directory, input=json.dumps(export), **options)


def outcomes(reply):
    idl.check(reply, "org.aiotune.tuner.Import")
    return [arrival["outcome"] for arrival in reply["results"]]


def test_an_import_is_labelled_and_never_displaces_a_measurement(swept, daemon, export, directory):
    idl.check(export, "Results")
    assert export == swept[0].json("export") and result_of(export) == swept[2]
    assert outcomes(give(daemon, export, directory)) == ["imported"]
    daemon.restart(signal.SIGKILL)
    assert daemon.json("recommend", directory) == {**swept[2], "source": "imported"}
    assert "imported from another host" in daemon.tunectl("show", 1).stdout
    assert outcomes(give(daemon, export, directory)) == ["unchanged"]

    own = daemon.sweep(directory)
    result_of(export)["measured_at"] = own["measured_at"] + 60
    assert outcomes(give(daemon, export, directory)) == ["kept"]
    assert daemon.json("recommend", directory) == own


def test_an_import_from_another_kernel_is_stale(daemon, export, directory):
    result_of(export)["kernel"] = "2.6.32"
    assert "kernel series" in give(daemon, export, directory)["results"][0]["message"]
    assert daemon.json("recommend", directory, status=4)["source"] == "imported"


@pytest.mark.parametrize("path, value, cause", [
    ("device.model", "Other", "another model"),
    ("device.size_bytes", 1 << 50, "another capacity"),
    ("device.layout", "raid0 of 24", "another array layout"),
    ("aio.queue_depth", 10 ** 6, "aio.queue_depth is missing, mistyped or out of range"),
    ("aio.block_size", 1000, "aio.block_size is out of range"),
    ("aio.single_submit", "false", "aio.single_submit"),
    ("read.low", 10 ** 15, "read is out of range"),
    ("measured_at", 10 ** 11, "in the future"),
    ("version", 4, "newer aiotune"),
    ("format", "other", "not the output of tunectl export"),
])
def test_refused_imports(daemon, export, directory, path, value, cause):
    *parents, key = path.split(".")
    target = export if key in export else result_of(export)
    (target[parents[0]] if parents else target)[key] = value
    assert cause in give(daemon, export, directory, status=1)["message"]
    daemon.tunectl("recommend", directory, status=3)


@pytest.mark.root
def test_the_group_may_not_import(start_daemon, export, directory):
    member = User(60001, grp.getgrnam("users").gr_gid)
    directory.chmod(0o777)
    daemon = start_daemon("[daemon]\ngroup = users")
    assert "only root" in give(daemon, export, directory, user=member, status=1)["message"]


def test_files_as_people_save_them(daemon, export, directory, home):
    export["later_addition"] = 1
    text = json.dumps(export, indent="\t").replace("\n", "\r\n")
    (home / "é.json").write_text(text, encoding="utf-8-sig", newline="")
    assert outcomes(daemon.json("import", home / "é.json", "--to", directory)) == ["imported"]
    (home / "wide.json").write_text(text, encoding="utf-16")
    assert "save it as UTF-8" in daemon.tunectl("import", home / "wide.json", status=1).stderr


def write_host(home, export, name, rate, margin=0.03, file=None, **changes):
    own = copy.deepcopy({**export, "host": name})
    figures = {"bytes_per_second": rate, "low": int(rate * (1 - margin)),
               "high": int(rate * (1 + margin))}
    result_of(own).update(read=figures, write=figures, **changes)
    (home / f"{file or name}.json").write_text(json.dumps(own))


def test_fleet_names_the_slow(swept, export, home):
    for i in range(8):
        write_host(home, export, f"good{i}", 1000 + 10 * i)
    write_host(home, export, "unsure", 800, margin=0.4)
    write_host(home, export, "copied", 100, source="imported")
    write_host(home, export, "good0", 100, file="last-year", measured_at=1)
    write_host(home, export, "other", 100, device={**result_of(export)["device"], "model": "HDD"})

    def fleet(status):
        report = swept[0].json("fleet", *home.glob("*.json"), status=status)
        return report, {slow["host"] for group in report["groups"] for slow in group["slow"]}
    report, slow = fleet(0)
    assert sorted((group["drives"], group["judged"]) for group in report["groups"]) == [
        (1, False), (9, True)]
    assert report["imported"] == 1 and not slow

    (home / "broken.json").write_text("{")
    assert fleet(1)[0]["unreadable"] == [str(home / "broken.json")]
    write_host(home, export, "slow", 800)
    assert fleet(5)[1] == {"slow"}
    assert "78% of" in swept[0].tunectl("fleet", *home.glob("*.json"), status=5).stdout
