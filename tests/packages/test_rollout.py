"""The long run: each package is built on a bare system with only what it declares, installed by
the Ansible role, and run under real systemd."""
import json
import platform
import re
import shutil
import ssl
import subprocess
from pathlib import Path

import pytest

from declared import RPM_IN_DEBIAN, deb_needs, rpm_needs, rpmlint, script_needs
from harness import TOP
from harness.bench import scratch
from harness.daemon import run
from roots import run_inside
from vm import machine

KINDS = "deb", "rpm", "archive"


def bootstrap(root, packages):
    """Debian's essential packages, and these."""
    run(["mmdebstrap", "--variant=essential", *(f"--include={name}" for name in packages),
         platform.freedesktop_os_release()["VERSION_CODENAME"], root])


def declared_for(kind):
    if kind == "deb":
        return ["build-essential", *deb_needs()]
    if kind == "rpm":
        return ["rpm", *(package for name in rpm_needs() for package in RPM_IN_DEBIAN[name])]
    return script_needs("archive")


def lend_micromamba(root):
    """With this host's way of reaching its channel."""
    certificates = Path(ssl.get_default_verify_paths().cafile).resolve()
    for file in shutil.which("micromamba"), "/etc/hosts", certificates:
        copy = root / Path(file).relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)


def build_on_a_bare_system(kind, out):
    with scratch() as folder:
        root = folder / "root"
        bootstrap(root, declared_for(kind))
        shutil.copytree(TOP, root / "source", symlinks=True,
                        ignore=lambda at, names: [name for name in names if Path(at) == TOP
                                                  and name.startswith(("build", ".git"))])
        (root / "source/scripts/install-packages").write_text("#!/bin/sh\n")
        if kind == "archive":
            lend_micromamba(root)
        made = run_inside(root, f"/source/scripts/package --{kind} /out", kind == "archive")
        return Path(shutil.copy(root / made.stdout.strip().lstrip("/"), out))


@pytest.fixture(scope="module")
def packages():
    with scratch() as out:
        yield {kind: build_on_a_bare_system(kind, out) for kind in KINDS}


def test_the_rpm_passes_rpmlint(packages):
    rpmlint(packages["rpm"])


@pytest.fixture(scope="module")
def managed_system(packages):
    """It has apt and dnf, and the libraries that the .deb and the RPM need."""
    depends = run(["dpkg-deb", "--field", packages["deb"], "Depends"]).stdout
    with scratch() as folder:
        bootstrap(folder / "root", ["ansible-core", "apt", "python3-apt", "dnf", "rpm", "systemd",
                                    *(item.split()[0] for item in depends.split(","))])
        yield folder / "root"


def tell_rpm_of_debians_packages(root, package):
    """rpm's database is empty on Debian, so an empty package provides what dpkg installed."""
    required = run(["rpm", "-qp", "--requires", package]).stdout.splitlines()
    provides = "".join(f"Provides: {name}\n" for name in required
                       if not name.startswith(("rpmlib(", "config(")))
    (root / "base.spec").write_text(
        f"Name: base\nVersion: 1\nRelease: 1\nSummary: Debian\nLicense: MIT\n{provides}"
        "Provides: system-release(releasever) = 1\n%description\n%files\n")
    run_inside(root, "rpmbuild -bb --define '_rpmdir /base' /base.spec; rpm -i /base/*/*.rpm")


@pytest.mark.parametrize("kind", KINDS)
def test_the_role_installs(packages, managed_system, home, cleanup, kind):
    root = home / "root"
    run(["cp", "-a", managed_system, root])
    shutil.copytree(TOP / "contrib/ansible/roles", root / "roles")
    shutil.copy(packages[kind], root)
    (root / "data").mkdir()
    # Autotune waits for an idle device, and the machine's own disk may never be idle.
    run(["mke2fs", "-q", "-t", "ext4", "-E", "lazy_itable_init=0,lazy_journal_init=0",
         home / "data.img", "256M"])
    run(["mount", "-o", "loop", home / "data.img", root / "data"])
    cleanup.callback(run, ["umount", "--lazy", root / "data"])
    if kind == "rpm":
        tell_rpm_of_debians_packages(root, packages[kind])
    # No systemd runs in this root, so the role's reload starts the daemon.
    start = ("mkdir -p /run/aiotune; PATH=$PATH:/usr/local/sbin aiotuned >/log 2>&1 &"
             "until grep -qs 'is ready' /log; do kill -0 $! || exit; sleep 0.1; done")
    variables = {"aiotune_package": f"/{packages[kind].name}",
                 "aiotune_reload": ["sh", "-c", start],
                 "aiotune_mounts": [{"name": "data", "path": "/data", "io_size": "1M"}],
                 "aiotune_settings": {"sweep": {"time": "10min", "max_write": "32M"}},
                 "ansible_python_interpreter": "/usr/bin/python3"}
    (root / "site.yml").write_text(json.dumps(
        [{"hosts": "localhost", "gather_facts": False, "vars": variables, "roles": ["aiotune"]}]))

    result = run_inside(root, """for run in first second; do ansible-playbook /site.yml; done
                                 PATH=/usr/bin /etc/ansible/facts.d/aiotune.fact >/facts""",
                        status=None, stdin=subprocess.DEVNULL,
                        env={"PATH": "/usr/sbin:/usr/bin", "HOME": "/root", "LC_ALL": "C.UTF-8"})
    assert result.returncode == 0, result.stdout + result.stderr
    first, second = map(int, re.findall(r"changed=(\d+)", result.stdout))
    assert first > 0 and second == 0
    assert json.loads((root / "facts").read_text())["mounts"]["data"]["state"] == "tuned"


def test_the_archive_and_the_rpm_under_real_systemd(packages, home, monkeypatch):
    monkeypatch.setattr(machine, "PACKAGES", machine.PACKAGES + ",rpm")
    (home / "image").mkdir()
    guest = machine.Machine(home, machine.Image(home / "image", packages["deb"]))
    shutil.copy(packages["rpm"], guest.share / "aiotune.rpm")
    shutil.copy(packages["archive"], guest.share / "aiotune.tar.gz")
    shutil.copy(Path(__file__).with_name("guest.sh"), guest.share / "packages.sh")
    found = guest.boot("packages", guest.drive("AAA", 256, "plain"))

    for kind, daemon in ("archive", "/opt/aiotune/sbin/aiotuned"), ("rpm", "/usr/sbin/aiotuned"):
        def recorded(name):
            return (found / f"{kind}-{name}.out").read_text()
        assert recorded("enabled").split() == ["enabled", "enabled", "disabled"]
        swept = json.loads(recorded("sweep"))
        assert swept["device"]["id"] == "nvme-QEMU_NVMe_Ctrl-AAA-n1"
        assert json.loads(recorded("upgraded"))["run"] == swept["run"]
        # A daemon that the upgrade had left running would show as "(deleted)".
        assert recorded("program") == daemon + "\n"
        assert recorded("units") == "" and recorded("state") == "/var/lib/aiotune/aiotune.db\n"
