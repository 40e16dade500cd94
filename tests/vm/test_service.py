"""The package on real systemd: a first boot, one with the hardware rearranged, one with LVM,
dm-crypt and btrfs, and one with PostgreSQL."""
import contextlib
import json
import os
import random
import re
import sqlite3
import subprocess
import time
from types import SimpleNamespace

import pytest

from harness import MIB, until
from harness.bench import scratch
from harness.daemon import run
from harness.package import built_package
from machine import Machine

pytestmark = pytest.mark.skipif(os.geteuid() != 0 and not os.environ.get("CI"), reason="needs root")

THROTTLE = 20 * MIB
FLAWS = {"not_direct", "busy", "uncounted", "skipped", "unlocked"}
CUTS = 10 if os.environ.get("AIOTUNE_LONG") else 1


class Boot:
    """What a scenario recorded."""

    def __init__(self, folder):
        self.folder = folder

    def text(self, name, status=0):
        out, err, actual = ((self.folder / f"{name}.{part}").read_text()
                            for part in ("out", "err", "status"))
        assert int(actual) == status, out + err
        return out + err

    def json(self, name, status=0):
        self.text(name, status)
        return json.loads((self.folder / f"{name}.out").read_text())

    def mounts(self, name="mounts"):
        return {mount["name"]: mount for mount in self.json(name)["mounts"] if mount["configured"]}

    def journal(self):
        entries = map(json.loads, (self.folder / "journal").read_text().splitlines())
        return [(int(entry["PRIORITY"]), entry["MESSAGE"]) for entry in entries]


@pytest.fixture(scope="module")
def package():
    with built_package("deb") as path:
        yield path


@pytest.fixture(scope="module")
def vm(package):
    with scratch() as home:
        machine = Machine(home, package)
        yield SimpleNamespace(
            machine=machine,
            plain=machine.drive("AAA", 256, "plain", multipath=True),
            big_sectors=machine.drive("BBB", 256, "big-sectors", sector=4096),
            array=[machine.drive("CCC", 128), machine.drive("DDD", 128)],
            slow=machine.drive("EEE", 192, "slow", throttle=THROTTLE),
            twin=machine.drive("FFF", 192, "spare", throttle=THROTTLE))


@pytest.fixture(scope="module")
def first(vm):
    return Boot(vm.machine.boot("first", vm.plain, vm.big_sectors, *vm.array, vm.slow))


@pytest.fixture(scope="module")
def second(vm, first):
    return Boot(vm.machine.boot("second", *reversed(vm.array), vm.twin, vm.plain, vm.big_sectors))


@pytest.fixture(scope="module")
def stacks(vm):
    sizes_mib = {"BTRFS": 256, "POOL1": 320, "POOL2": 320, "LVM": 192, "CRYPT": 256, "BARE1": 64,
                 "BARE2": 64}
    drives = [vm.machine.drive(serial, size) for serial, size in sizes_mib.items()]
    return Boot(vm.machine.boot("stacks", *drives))


@pytest.fixture(scope="module")
def postgres(vm):
    return Boot(vm.machine.boot("postgres", vm.machine.drive("PG", 320, "database")))


def warning_codes(recommendation):
    return {warning["code"] for warning in recommendation["warnings"]}


def test_lintian_finds_no_error(package):
    run(["lintian", "--allow-root", "--fail-on", "error", package])


def test_the_first_boot_tunes_every_mount(first):
    first.text("autotune")
    mounts = first.mounts()
    assert {name: mount["state"] for name, mount in mounts.items()} == dict.fromkeys(
        ("plain", "4k", "array", "slow"), "tuned")
    assert all(job["unattended"] for job in first.json("jobs")["jobs"])
    assert re.search(r"nvme\dc\dn1", first.text("multipath"))
    assert mounts["plain"]["device"]["id"] == "nvme-QEMU_NVMe_Ctrl-AAA-n1"
    assert mounts["4k"]["device"]["sector_size"] == 4096
    assert mounts["array"]["device"]["layout"].startswith("raid0 of 2")
    assert mounts["array"]["recommendation"]["workload"]["ranks"] == 2
    assert first.json("published") == mounts["plain"]["recommendation"]
    for mount in mounts.values():
        assert not warning_codes(mount["recommendation"]) & FLAWS


def test_a_throttled_drives_rate(first):
    result = first.mounts()["slow"]["recommendation"]
    for direction in "read", "write":
        assert result[direction]["bytes_per_second"] == pytest.approx(THROTTLE, rel=0.1)


def test_boot_and_login_do_not_wait(first):
    multi_user, login, ready = map(int, first.text("times").split())
    assert 0 < multi_user < ready and 0 < login < ready


def test_the_service_is_confined(first):
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", first.text("security"))[1]) <= 2
    assert "aiotune" not in first.text("verify")
    assert re.findall(r"Cap(?:Inh|Prm|Eff|Amb):\s+(\w+)", first.text("worker")) == ["0" * 16] * 4
    assert int(first.text("watchdog")) > 0
    first.text("unmount")
    assert first.text("timer", 1) == "disabled\n"


def test_who_may_sweep_where(first):
    assert first.json("stranger", 1)["error"].endswith("PermissionDenied")
    assert "cannot create files there" in first.json("trespass", 1)["message"]
    for name in "member", "uring", "sudo":
        assert first.json(name)["device"]["name"] == "vda"


def test_reload(first):
    first.text("bad-reload", 1)
    first.text("good-reload")
    journal = first.journal()
    assert any(priority == 3 and "bad.conf:2: holds" in line for priority, line in journal)
    assert (6, "reloaded /etc/aiotune/aiotune.conf") in journal


def test_a_hold_survives_a_restart_but_not_a_reboot(first, second):
    assert first.json("held")["holds"] == ["until-reboot"]
    assert second.json("status")["holds"] == []


def test_answers_follow_the_hardware_with_no_io(first, second):
    before, after = first.mounts(), second.mounts()
    assert before["plain"]["device"]["name"] != after["plain"]["device"]["name"]
    for name in "plain", "4k", "array":
        for boot in before, after:
            del boot[name]["recommendation"]["device"]["name"]
        assert after[name]["recommendation"] == before[name]["recommendation"]
    unattended = [[job for job in boot.json("jobs")["jobs"] if job["unattended"]]
                  for boot in (first, second)]
    assert unattended[0] == unattended[1]
    written = [int(line.split()[9]) * 512 for line in second.text("counters").splitlines()
               if "nvme" in line]
    assert len(written) >= 5 and max(written) < MIB


def test_the_missing_drive_is_reported(second):
    second.text("autotune")
    assert second.mounts()["slow"]["state"] == "missing"
    assert any("slow (/mnt/slow) is missing" in line for _, line in second.journal())
    published = second.text("published").split()
    assert "plain.json" in published and "slow.json" not in published


def test_a_new_drive_of_a_known_model_is_only_checked(first, second):
    known, new = first.mounts()["slow"], second.mounts("replaced")["slow"]
    assert new["device"]["serial"] == "FFF" and new["recommendation"]["source"] == "verified"
    assert new["recommendation"]["aio"] == known["recommendation"]["aio"]


def test_upgrading_and_removing_keep_the_results(second):
    for step in "upgrade", "remove", "install":
        assert "fail" not in second.text(step).lower()
    assert second.text("stopped", 3).split() == ["inactive"] * 2
    assert second.json("upgraded") == second.json("reinstalled")
    assert second.json("upgraded") == second.mounts()["plain"]["recommendation"]


def test_the_manuals_backup_restores(second):
    assert "mv /var/lib/aiotune " in second.text("restore")
    assert second.json("restored") == second.json("reinstalled")


@pytest.mark.parametrize("name, id_prefix, layout, members", [
    ("btrfs", "nvme-QEMU_NVMe_Ctrl-BTRFS-n1", "", []),
    ("pool", "btrfs-", "btrfs of 2", ["POOL1", "POOL2"]),
    ("lvm", "dm-LVM-", "lvm", ["LVM"]),
    ("crypt", "dm-CRYPT-LUKS2-", "crypt", ["CRYPT"]),
    ("bare", "fs-", "raid0 of 2 by 64 KiB", ["BARE1", "BARE2"]),
])
def test_a_stack_is_swept_and_traced_to_its_drives(stacks, name, id_prefix, layout, members):
    result = stacks.json(name)
    device = result["device"]
    assert device["id"].startswith(id_prefix)
    assert (device.get("layout") or "") == layout
    assert re.findall(r"Ctrl-(\w+)-n1", device.get("members") or "") == members
    assert not warning_codes(result) & FLAWS


def test_an_array_without_a_superblock_keeps_its_answer_when_it_is_built_again(stacks):
    assert stacks.text("bare-uuid") != stacks.text("rebuilt-uuid")
    assert stacks.json("rebuilt")["run"] == stacks.json("bare")["run"]


def test_a_resized_volume_is_stale(stacks):
    assert stacks.json("resized", 4)["stale_reasons"] == [
        'the capacity changed from "96 MiB" to "128 MiB"']


def test_power_cuts_during_commits(vm, second):
    folder = vm.machine.share / "power"
    folder.mkdir()
    acknowledged, chance = folder / "acknowledged", random.Random(1)
    acknowledged.touch()

    def check():
        boot, lines = Boot(folder), set(known.splitlines())
        assert lines <= {
            *(f"job {job['id']}" for job in boot.json("jobs")["jobs"]),
            *(f"path {mount['path']}" for mount in boot.json("mounts")["mounts"]),
            *(f"run {run['recommendation']['run']}" for run in boot.json("history")["runs"])}
        with contextlib.closing(sqlite3.connect(folder / "aiotune.db")) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]

    (folder / "go-on").touch()
    for _ in range(CUTS):
        known = acknowledged.read_text()
        with subprocess.Popen(vm.machine.command("power")) as qemu:
            try:
                until(lambda: acknowledged.read_text().count("run") > known.count("run") + 3, 300)
                time.sleep(chance.random())
            finally:
                qemu.kill()
        check()
    (folder / "go-on").unlink()
    known = acknowledged.read_text()
    vm.machine.boot("power")
    check()


def test_postgres_runs_under_the_unit_with_an_account_of_its_own(postgres):
    result = postgres.json("sweep")
    assert result["postgres"]["server"]["bindir"] == "/usr/lib/postgresql/15/bin"
    assert len(result["postgres"]["scans"]) == 3 and not warning_codes(result) & FLAWS
    assert postgres.text("owner").split() == ["aiotune-postgres"]
    assert "Permission denied" in postgres.text("state", status=2)
    assert postgres.text("left").split() == ["lost+found"]


def test_a_service_that_is_killed_leaves_no_server_and_tidies_at_its_start(postgres):
    assert postgres.text("abandoned").split() == ["lost+found", "pgsql_tmp.aiotune.0"]
    assert postgres.text("tidied").split() == ["lost+found"]
    assert "aiotune" not in postgres.text("segments")
