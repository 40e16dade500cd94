"""The confined service on LVM, dm-crypt, btrfs and md, and for PostgreSQL."""
import re

import pytest

from machine import LONG
from recording import flaws


@pytest.mark.parametrize("name, id_prefix, layout, members", [
    ("btrfs", "nvme-QEMU_NVMe_Ctrl-BTRFS-n1", "", []),
    ("pool", "btrfs-", "btrfs of 2", ["POOL1", "POOL2"]),
    ("lvm", "dm-LVM-", "lvm", ["LVM"]),
    ("crypt", "dm-CRYPT-LUKS2-", "crypt", ["CRYPT"]),
    ("bare", "fs-", "raid0 of 2 by 64 KiB", ["BARE1", "BARE2"]),
])
def test_a_stack_is_swept_and_traced_to_its_drives(setups, name, id_prefix, layout, members):
    result = setups.json(name)
    device = result["device"]
    assert device["id"].startswith(id_prefix)
    assert (device.get("layout") or "") == layout
    assert re.findall(r"Ctrl-(\w+)-n1", device.get("members") or "") == members
    assert not flaws(result)


def test_an_array_without_a_superblock_keeps_its_answer_when_it_is_built_again(setups):
    assert setups.text("bare-uuid") != setups.text("rebuilt-uuid")
    assert setups.json("rebuilt")["run"] == setups.json("bare")["run"]


def test_a_resized_volume_is_stale(setups):
    assert setups.json("resized", 4)["stale_reasons"] == [
        'the capacity changed from "96 MiB" to "128 MiB"']


def check_whole_sweep(setups):
    # An emulated machine's speed varies so much that a sweep which ran well may be unable to tell.
    if "too short to tell" in (setups.folder / "sweep.out").read_text():
        assert "best so far" in setups.text("sweep", status=1)
    else:
        result = setups.json("sweep")
        assert result["postgres"]["server"]["bindir"] == "/usr/lib/postgresql/15/bin"
        assert len(result["postgres"]["scans"]) == 5 and not flaws(result)
    assert setups.text("left").split() == ["lost+found"]


def test_postgres_runs_under_the_unit_with_an_account_of_its_own(setups):
    assert setups.text("server").split() == ["ready"]
    assert setups.text("owner").split() == ["aiotune-postgres"]
    assert "Permission denied" in setups.text("state", status=2)
    if LONG:
        check_whole_sweep(setups)


def test_a_service_that_is_killed_leaves_no_server_and_tidies_at_its_start(setups):
    assert setups.text("abandoned").split() == ["lost+found", "pgsql_tmp.aiotune.0"]
    assert setups.text("tidied").split() == ["lost+found"]
    assert "aiotune" not in setups.text("segments")
