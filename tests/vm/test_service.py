"""The package on real systemd: a first boot, one with the hardware rearranged, and power cuts."""
import contextlib
import random
import re
import sqlite3
import subprocess
import time
from types import SimpleNamespace

import pytest

from harness import MIB, until
from harness.daemon import run
from machine import LONG
from recording import Boot, flaws

CUTS = 10 if LONG else 1


@pytest.fixture(scope="module")
def drives(machine):
    return SimpleNamespace(
        plain=machine.drive("AAA", 256, "plain", multipath=True),
        big_sectors=machine.drive("BBB", 256, "big-sectors", sector=4096),
        array=[machine.drive("CCC", 128), machine.drive("DDD", 128)],
        old=machine.drive("EEE", 192, "old"),
        twin=machine.drive("FFF", 192, "spare"))


@pytest.fixture(scope="module")
def first(machine, drives):
    return Boot(machine.boot("first", drives.plain, drives.big_sectors, *drives.array, drives.old))


@pytest.fixture(scope="module")
def second(machine, drives, first):
    return Boot(machine.boot("second", *reversed(drives.array), drives.twin, drives.plain,
                             drives.big_sectors))


def test_lintian_finds_no_error(package):
    run(["lintian", "--allow-root", "--fail-on", "error", package])


def test_the_first_boot_tunes_every_mount(first):
    assert [job["message"] for job in first.json("jobs")["jobs"] if job["state"] != "done"] == []
    first.text("autotune")
    mounts = first.mounts()
    assert {name: mount["state"] for name, mount in mounts.items()} == dict.fromkeys(
        ("plain", "4k", "array", "old"), "tuned")
    assert all(job["unattended"] for job in first.json("jobs")["jobs"])
    assert re.search(r"nvme\dc\dn1", first.text("multipath"))
    assert mounts["plain"]["device"]["id"] == "nvme-QEMU_NVMe_Ctrl-AAA-n1"
    assert mounts["4k"]["device"]["sector_size"] == 4096
    assert mounts["array"]["device"]["layout"].startswith("raid0 of 2")
    assert mounts["array"]["recommendation"]["workload"]["ranks"] == 2
    assert first.json("published") == mounts["plain"]["recommendation"]
    for mount in mounts.values():
        assert not flaws(mount["recommendation"])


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
    assert second.mounts()["old"]["state"] == "missing"
    assert any("old (/mnt/old) is missing" in line for _, line in second.journal())
    published = second.text("published").split()
    assert "plain.json" in published and "old.json" not in published


def test_a_new_drive_is_known_to_be_of_the_old_ones_model(first, second):
    """tests/system/test_autotune.py has what autotune does with such a drive, at each speed."""
    known, new = first.mounts()["old"], second.mounts("replaced")["old"]
    assert (new["device"]["serial"], new["state"]) == ("FFF", "untuned")
    assert [result["outcome"] for result in second.json("inherit")["results"]] == ["imported"]
    assert second.json("inherited")["aio"] == known["recommendation"]["aio"]


def test_upgrading_and_removing_keep_the_results(second):
    for step in "upgrade", "remove", "install":
        assert "fail" not in second.text(step).lower()
    assert second.text("stopped", 3).split() == ["inactive"] * 2
    assert second.json("upgraded") == second.json("reinstalled")
    assert second.json("upgraded") == second.mounts()["plain"]["recommendation"]


def test_the_manuals_backup_restores(second):
    assert "mv /var/lib/aiotune " in second.text("restore")
    assert second.json("restored") == second.json("reinstalled")


def test_power_cuts_during_commits(machine, second):
    folder = machine.share / "power"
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
        with subprocess.Popen(machine.command("power")) as qemu:
            try:
                until(lambda: acknowledged.read_text().count("run") > known.count("run") + 3, 300)
                time.sleep(chance.random())
            finally:
                qemu.kill()
        check()
    (folder / "go-on").unlink()
    known = acknowledged.read_text()
    machine.boot("power")
    check()
