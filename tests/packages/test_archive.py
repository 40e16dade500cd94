"""The self-contained archive, on a system that has glibc 2.28, BusyBox and nothing else."""
import json
import os
import re
import shutil

import pytest

from harness import TOP
from harness.bench import scratch
from harness.daemon import SMALL, run
from roots import run_inside

pytestmark = pytest.mark.skipif(not shutil.which("micromamba"),
                                reason="the archive is built from conda-forge, with micromamba")

ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/bin", "HOME": "/root"}
SWEEP = f"tunectl --json sweep /data {' '.join(SMALL)}"
START_DAEMON = """
aiotuned --socket /tmp/socket --state-dir /tmp/state --config /etc/aiotune/aiotune.conf 2>/tmp/log &
until grep -qs 'is ready' /tmp/log; do kill -0 $!; sleep 0.1; done
export AIOTUNE_SOCKET=/tmp/socket
"""


@pytest.fixture(scope="module")
def unpacked(archive):
    with scratch() as folder:
        run(["tar", "-xzf", archive, "-C", folder])
        yield next(folder.iterdir())


@pytest.fixture(scope="module")
def old_glibc():
    with scratch() as folder:
        run(["micromamba", "create", "--yes", "--quiet", "--prefix", folder / "conda",
             "--override-channels", "--channel", "conda-forge", "sysroot_linux-64=2.28"])
        yield folder / "conda/x86_64-conda-linux-gnu/sysroot/lib64"


@pytest.fixture
def old_system(home, unpacked, old_glibc):
    for folder in "bin", "etc", "data", "root", "tmp", "lib64":
        (home / folder).mkdir()
    for library in old_glibc.glob("*.so*"):
        if library.exists():
            shutil.copy(library, home / "lib64")
    shutil.copy("/bin/busybox", home / "bin")
    run(["chroot", home, "/bin/busybox", "--install", "-s", "/bin"])
    (home / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\nalice:x:1500:1500::/:/bin/sh\n")
    (home / "etc/group").write_text("root:x:0:\nalice:x:1500:\ntuners:x:1600:alice\n")
    run([unpacked / "install", "--root", home])
    return home


def test_it_sweeps_with_glibc_2_28_and_its_own_libraries(old_system):
    script = f"{SWEEP} >/tmp/libaio; {SWEEP} --engine io_uring >/tmp/io_uring;" + """
        cat /proc/$(pidof aiotuned)/maps >/tmp/maps; /lib64/libc.so.6"""
    assert "version 2.28" in run_inside(old_system, script, env=ENVIRONMENT).stdout
    for engine in "libaio", "io_uring":
        result = json.loads((old_system / "tmp" / engine).read_text())
        assert result["workload"]["engine"] == engine
        assert result["read"]["bytes_per_second"] > 0 < result["write"]["bytes_per_second"]
    mapped = set(re.findall(r" (/\S+\.so\S*)$", (old_system / "tmp/maps").read_text(), re.M))
    assert {os.path.dirname(path) for path in mapped} == {"/lib64", "/opt/aiotune/lib/aiotune"}


def test_groups_come_from_the_hosts_name_service(old_system):
    (old_system / "etc/nsswitch.conf").write_text("passwd: files\ngroup: compat\n")
    (old_system / "etc/aiotune/aiotune.conf").write_text("[daemon]\ngroup = tuners\n")
    os.chown(old_system / "data", 1500, 1500)
    as_alice = f"su alice -c '/usr/local/bin/{SWEEP} --socket /tmp/socket'"
    swept = run_inside(old_system, START_DAEMON + as_alice, env=ENVIRONMENT)
    assert json.loads(swept.stdout)["run"] == 1

    # The same group is unknown without the module that nsswitch.conf names.
    (old_system / "lib64/libnss_compat.so.2").unlink()
    refused = run_inside(old_system, "aiotuned --config /etc/aiotune/aiotune.conf --check-config",
                         status=None, env=ENVIRONMENT)
    assert "tuners" in refused.stderr


def test_other_programs_do_not_get_its_libraries(old_system):
    """tunectl runs diff. The daemon passes its environment on to workers, and they to theirs."""
    (old_system / "usr/local/bin/diff").write_text("#!/bin/sh\nenv >/tmp/diff\n")
    (old_system / "usr/local/bin/diff").chmod(0o755)
    (old_system / "config.json").write_text("{}")
    run_inside(old_system, START_DAEMON + f"""{SWEEP}
        tunectl deepspeed merge /config.json --from /data --dry-run
        tr '\\0' '\\n' </proc/$!/environ >/tmp/daemon""", env=ENVIRONMENT)
    for program in "diff", "daemon":
        environment = (old_system / "tmp" / program).read_text()
        assert "HOME=/root" in environment and "LD_" not in environment
    # An RPATH, unlike a RUNPATH, would also be searched for what the host's NSS modules need.
    dynamic = run(["readelf", "-d", old_system / "opt/aiotune/sbin/aiotuned"]).stdout
    assert re.findall(r"\((R\w*PATH)\).*\[(.*)]", dynamic) == [
        ("RUNPATH", "$ORIGIN/../lib/aiotune")]


def test_install_upgrade_and_uninstall(unpacked, home):
    root = home / "an image"
    (root / "etc").mkdir(parents=True)
    units, config = root / "etc/systemd/system", root / "etc/aiotune/aiotune.conf"
    run([unpacked / "install", "--root", root], umask=0o077)
    assert (root / "opt/aiotune/sbin/aiotuned").stat().st_mode & 0o777 == 0o755
    assert "aiotune:" in (root / "etc/passwd").read_text()
    assert "=/opt/aiotune/sbin/aiotuned --config /etc/aiotune/aiotune.conf\n" in (
        units / "aiotuned.service").read_text()
    assert config.read_text() == (TOP / "etc/aiotune.conf").read_text()
    assert {link.name for link in units.glob("*.wants/*")} == {"aiotuned.socket",
                                                               "aiotune-ready.target"}

    config.write_text("# mine")
    (units / "multi-user.target.wants/aiotune-ready.target").unlink()
    (root / "opt/aiotune/of-the-old-release").touch()
    (root / "opt/aiotune.old").mkdir()
    run([unpacked / "install", "--root", root])
    assert [link.name for link in units.glob("*.wants/*")] == ["aiotuned.socket"]
    assert not (root / "opt/aiotune/of-the-old-release").exists()
    assert sorted(os.listdir(root / "opt")) == ["aiotune", "aiotune.old"]

    run([root / "opt/aiotune/install", "--root", root, "--uninstall"])
    left = [path for path in root.rglob("*tune*") if not path.is_dir()]
    assert left == [config] and config.read_text() == "# mine"


@pytest.mark.parametrize("present, cause", [("usr/sbin/aiotuned", "a package of aiotune"),
                                            ("opt/aiotune/notes", "holds something else")])
def test_the_installer_leaves_other_files_alone(unpacked, home, present, cause):
    (home / present).parent.mkdir(parents=True)
    (home / present).touch()
    assert cause in run([unpacked / "install", "--root", home], 1).stderr
    assert [path for path in home.rglob("*") if not path.is_dir()] == [home / present]
