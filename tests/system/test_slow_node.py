"""Finding the slow node where there is no history: seeds, exports, and arrays made again."""
import copy
import json
import os

import pytest

from harness import GIB, idl, warnings

SECTION = "[mount scratch]\npath = {}\nio_size = 8M\ntime = 4s\n"


@pytest.fixture
def disk(simulated_disk):
    return simulated_disk()


@pytest.fixture
def golden(start_daemon, disk, home):
    """The export of a good host."""
    good = start_daemon(SECTION.format(disk.path), name="good")
    good.tunectl("sweep", "scratch")
    (home / "golden.json").write_text(json.dumps({**good.json("export"), "host": "node01"}))
    good.stop()
    return home / "golden.json"


def autotune(daemon, *words):
    return daemon.json("autotune", *words)["mounts"][0]["recommendation"]


def check(daemon, *words, status=0):
    return daemon.json("check", "scratch", *words, status=status)["check"]


def test_a_check_holds_a_drive_against_an_export_or_an_import(start_daemon, disk, golden):
    daemon = start_daemon(SECTION.format(disk.path))
    good = check(daemon, "--against", golden)
    assert (good["verdict"], good["against"]) == ("ok", "host node01")
    export = daemon.json("export")
    idl.check(export, "Results")
    assert export["results"] == [] and export["checks"][0]["check"] == good

    disk.drive.set(slow=5)
    slow = check(daemon, "--against", golden, status=5)
    assert slow["of_normal"]["ratio"] == pytest.approx(1 / 5, rel=0.05)
    with disk.drive.neighbour():
        busy = check(daemon, "--against", golden, "--timeout", "10min", status=6)
    assert busy["verdict"] == "busy" and busy["read"]["watched_usec"] < 10 ** 7
    for run in good["run"], slow["run"], busy["run"]:
        daemon.tunectl("forget", run)
    daemon.tunectl("import", golden, "--to", "scratch")
    imported = daemon.json("recommend", "scratch")["run"]
    assert check(daemon, status=5)["against"] == f"the imported run {imported}"

    other = json.loads(golden.read_text())
    other["results"][0]["recommendation"]["device"]["model"] = "Other"
    refusal = daemon.tunectl("check", "scratch", "--against", "-", input=json.dumps(other),
                             status=1)
    assert "for another model" in refusal.stderr
    daemon.tunectl("check", "--against", golden, status=2)


def test_a_seed_is_verified_and_a_slow_node_is_told_of(start_daemon, disk, golden):
    config = SECTION.format(disk.path) + f"seed = {golden}"
    seeded = autotune(start_daemon(config, name="first boot"))
    assert seeded["source"] == "verified" and "slow_for_kind" not in warnings(seeded)
    assert seeded["aio"] == json.loads(golden.read_text())["results"][0]["recommendation"]["aio"]

    disk.drive.set(slow=5)
    daemon = start_daemon(config, name="second boot")
    assert "slow for its kind" in daemon.tunectl("autotune").stderr
    result = daemon.json("recommend", "scratch")
    assert result["source"] == "measured"
    assert "seed from node01" in warnings(result)["slow_for_kind"]
    assert "seed from node01" in check(daemon, status=5)["against"]
    check(daemon, "--accept")
    assert check(daemon)["against"] is None


@pytest.mark.parametrize("content, cause", [
    (None, "No such file"), ("{", "line 1"), ("export", "no result for this workload")])
def test_a_seed_of_no_use_costs_only_a_sweep(start_daemon, disk, home, content, cause):
    if content == "export":
        other = start_daemon(name="other")
        other.sweep(disk.path)
        content = other.tunectl("export").stdout
    if content:
        (home / "seed").write_text(content)
    daemon = start_daemon(f"[mount scratch]\npath = {disk.path}\nseed = {home}/seed\n"
                          "io_size = 2M\nmax_write = 32M\ntime = 1s")
    said = daemon.tunectl("autotune").stderr
    assert "seed is not used" in said and cause in said
    assert daemon.json("recommend", "scratch")["source"] == "measured"


class Array:
    """A made-up /sys/dev/block, in which the model disk is a mirror of two NVMe drives."""

    def __init__(self, folder, disk):
        self.directory = folder / disk.name
        files = {"size": "393216", "queue/logical_block_size": "512", "md/level": "raid1"}
        for drive in "nvme0n1", "nvme1n1":
            files.update({f"slaves/{drive}/nsid": "1", f"slaves/{drive}/device/model": "Fast"})
        for name, text in files.items():
            self.write(name, text)
        device = disk.path.stat().st_dev
        (folder / f"{os.major(device)}:{os.minor(device)}").symlink_to(self.directory)
        self.prefix = ("unshare", "--mount", "sh", "-c",
                       'mount --bind "$0" /sys/dev/block && exec "$@"', folder)

    def write(self, name, text):
        (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
        (self.directory / name).write_text(text)

    def make(self, uuid, serials):
        self.write("md/uuid", uuid)
        for number, serial in enumerate(serials):
            self.write(f"slaves/nvme{number}n1/device/serial", serial)


def test_an_array_that_is_made_again_keeps_its_history(start_daemon, disk, home):
    array = Array(home / "sys", disk)
    array.make("11", "AB")
    daemon = start_daemon(SECTION.format(disk.path), prefix=array.prefix)
    first = autotune(daemon)

    def boot(uuid, serials):
        array.make(uuid, serials)
        daemon.restart()
        return len(daemon.json("history", "scratch")["runs"])

    assert boot("22", "BA") == 1
    answer = daemon.json("recommend", "scratch")
    assert (answer["run"], answer["device"]["id"]) == (first["run"], "md-22")
    verified = autotune(daemon)
    assert verified["source"] == "verified" and autotune(daemon)["run"] == verified["run"]

    disk.drive.set(slow=5)
    assert boot("33", "AB") == 2
    slow = check(daemon, status=5)
    assert (slow["verdict"], slow["against"]) == ("drop", None)
    latest = autotune(daemon)
    assert "before it was made again" in warnings(latest)["slow_for_kind"]
    for uuid in 11, 22, 33:
        assert daemon.json("recommend", f"md-{uuid}")["run"] == latest["run"] > slow["run"]

    assert boot("44", "AC") == 0

    wider = copy.deepcopy(first)
    wider["device"].update(layout="raid1 of 3", size_bytes=GIB)
    export = {**daemon.json("export", "md-33"), "host": "node01", "checks": None,
              "results": [{"mount": "scratch", "recommendation": wider}]}
    (home / "wider.json").write_text(json.dumps(export))
    against = check(daemon, "--against", home / "wider.json", status=5)["against"]
    assert against == "host node01 (raid1 of 3, 1 GiB)"


ARRAY = {"model": "Fast", "layout": "raid0 of 4 by 512 KiB", "size_bytes": 4 << 40}


def write_checked_host(home, export, host, rate, file=None, at=2000, failure=None, **device):
    """A host that imported its result, and has only run a check."""
    own = copy.deepcopy({**export, "host": host})
    result = own["results"][0]["recommendation"]
    result.update(source="imported", measured_at=1000)
    result["device"].update({**ARRAY, "id": f"md-{file or host}", **device})
    figures = None if failure else {"bytes_per_second": rate, "low": rate - 9, "high": rate + 9}
    own["results"][0]["mount"] = "scratch"
    own["checks"] = [{"mount": "scratch", "device": result["device"], "busy": False, "burst": False,
                      "check": {"verdict": "ok", "run": 2, "measured_at": at, "accepted": False,
                                "workload": result["workload"], "aio": result["aio"],
                                "read": figures, "write": figures, "failure": failure}}]
    (home / f"{file or host}.json").write_text(json.dumps(own))


def test_fleet_judges_checks_counts_a_host_once_and_names_the_odd(swept, home):
    daemon, export = swept[0], swept[0].json("export")

    def fleet(status):
        return daemon.json("fleet", *home.glob("*.json"), status=status)

    def hosts(drives):
        return {drive["host"] for drive in drives}

    for boot in range(4):
        write_checked_host(home, export, "a", 250 * (boot + 1), file=f"a{boot}", at=2000 + boot)
    assert [(group["drives"], group["hosts"]) for group in fleet(0)["groups"]] == [(1, ["a"])]

    for host in "bcd":
        write_checked_host(home, export, host, 1000)
    write_checked_host(home, export, "new", 1000, model="Faster")
    assert hosts(fleet(0)["odd"]) == {"new"}

    write_checked_host(home, export, "short", 750, layout="raid0 of 3 by 512 KiB",
                       size_bytes=3 << 40)
    assert hosts(fleet(5)["degraded"]) == {"short"}
    text = daemon.tunectl("fleet", *home.glob("*.json"), status=5).stdout
    assert "on short lacks 1 member" in text

    write_checked_host(home, export, "slow", 500)
    write_checked_host(home, export, "dead", 0, failure="Input/output error")
    report = fleet(5)
    assert hosts(slow for group in report["groups"] for slow in group["slow"]) == {"slow"}
    assert hosts(report["failing"]) == {"dead"}
