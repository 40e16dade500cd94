"""Each kind of mount that the manual lists, on block devices. tests/vm has LVM and dm-crypt."""
from pathlib import Path

import pytest

from harness import warnings
from harness.daemon import QUICK, run


def uuid_of(disk):
    return run(["blkid", "-p", "-o", "value", "-s", "UUID", f"/dev/{disk.name}"]).stdout.strip()


def kernel_has(filesystem):
    return (filesystem in Path("/proc/filesystems").read_text().split()
            or run(["sh", "-c", f"modprobe {filesystem}"], None).returncode == 0)


def test_a_default_btrfs(daemon, model_disk, home):
    if not kernel_has("btrfs"):
        pytest.skip("this kernel has no btrfs; tests/vm covers it")
    disk = model_disk(size_mib=320)
    disk.unmount()
    run(["mkfs.btrfs", "--force", "--nodiscard", f"/dev/{disk.name}"])
    disk.mount(disk.path)
    result = daemon.sweep(disk.path)
    assert result["device"]["id"] == "fs-" + uuid_of(disk).replace("-", "")
    assert not {"not_direct", "busy", "uncounted"} & set(warnings(result))
    # Random reads that shared a buffer would fail their checksums.
    daemon.tunectl("bench", "layout", disk.path, "--io-size", "8M", "--time", "3s")
    # Smaller requests would go through the page cache.
    (home / "grid.json").write_text('{"block_size": ["2K", "1M"]}')
    refusal = daemon.tunectl("sweep", disk.path, "--sweep-config", home / "grid.json", status=1)
    assert "the minimum is 4096" in refusal.stderr


@pytest.mark.parametrize("filesystem", ["ext4", "xfs"])
def test_an_overlay_counts_as_its_drive_without_a_serial_number(daemon, model_disk, mount, home,
                                                                filesystem):
    disk = model_disk(fs=filesystem, size_mib=320)
    layers = {name: disk.path / name for name in ("lowerdir", "upperdir", "workdir")}
    for layer in layers.values():
        layer.mkdir()
    options = ",".join(f"{name}={layer}" for name, layer in layers.items())
    merged = mount("-t", "overlay", "-o", options, "overlay", home / "merged")
    result = daemon.sweep(merged)
    assert daemon.json("recommend", disk.path) == result
    if filesystem == "xfs":
        assert result["device"]["id"] == "fs-" + uuid_of(disk).replace("-", "")


def test_journalled_data_is_named_as_the_cause(daemon, model_disk):
    disk = model_disk()
    disk.unmount()
    disk.mount(disk.path, "-o", "data=journal")
    refusal = daemon.tunectl("sweep", disk.path, *QUICK, status=1).stderr
    assert "mounted with data=journal" in refusal and "a local ext4" not in refusal
