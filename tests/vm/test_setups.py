"""The confined service on LVM, dm-crypt, btrfs and md, and for PostgreSQL."""
import re

import pytest

from recording import Boot, flaws


@pytest.fixture(scope="module")
def stacks(machine):
    sizes_mib = {"BTRFS": 256, "POOL1": 320, "POOL2": 320, "LVM": 192, "CRYPT": 256, "BARE1": 64,
                 "BARE2": 64}
    drives = [machine.drive(serial, size) for serial, size in sizes_mib.items()]
    return Boot(machine.boot("stacks", *drives))


@pytest.fixture(scope="module")
def postgres(machine):
    return Boot(machine.boot("postgres", machine.drive("PG", 320, "database")))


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
    assert not flaws(result)


def test_an_array_without_a_superblock_keeps_its_answer_when_it_is_built_again(stacks):
    assert stacks.text("bare-uuid") != stacks.text("rebuilt-uuid")
    assert stacks.json("rebuilt")["run"] == stacks.json("bare")["run"]


def test_a_resized_volume_is_stale(stacks):
    assert stacks.json("resized", 4)["stale_reasons"] == [
        'the capacity changed from "96 MiB" to "128 MiB"']


def test_postgres_runs_under_the_unit_with_an_account_of_its_own(postgres):
    result = postgres.json("sweep")
    assert result["postgres"]["server"]["bindir"] == "/usr/lib/postgresql/15/bin"
    assert len(result["postgres"]["scans"]) == 3 and not flaws(result)
    assert postgres.text("owner").split() == ["aiotune-postgres"]
    assert "Permission denied" in postgres.text("state", status=2)
    assert postgres.text("left").split() == ["lost+found"]


def test_a_service_that_is_killed_leaves_no_server_and_tidies_at_its_start(postgres):
    assert postgres.text("abandoned").split() == ["lost+found", "pgsql_tmp.aiotune.0"]
    assert postgres.text("tidied").split() == ["lost+found"]
    assert "aiotune" not in postgres.text("segments")
