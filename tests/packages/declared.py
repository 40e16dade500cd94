"""What each package declares that its build needs."""
import re

from harness import TOP
from harness.daemon import run

SPEC = TOP / "packaging/rpm/aiotune.spec"

# Debian's packages for each of the spec's BuildRequires, with what RPM systems bring along.
RPM_IN_DEBIAN = {
    "cmake": ["cmake"],
    "gcc": ["gcc", "libc6-dev"],
    "libaio-devel": ["libaio-dev"],
    "ninja-build": ["ninja-build"],
    "pkgconfig": ["pkg-config"],
    "pkgconfig(inih)": ["libinih-dev"],
    "pkgconfig(json-c)": ["libjson-c-dev"],
    "pkgconfig(libevent_core)": ["libevent-dev"],
    "pkgconfig(libsystemd)": ["libsystemd-dev"],
    "pkgconfig(liburing)": ["liburing-dev"],
    "pkgconfig(libutf8proc)": ["libutf8proc-dev"],
    "pkgconfig(mount)": ["libmount-dev"],
    "pkgconfig(sqlite3)": ["libsqlite3-dev"],
    "systemd-rpm-macros": [],  # packaging/rpm/debian.macros stands in for it.
    "xfsprogs-devel": ["xfslibs-dev"],
    "python3": ["python3"],
}


def deb_needs():
    control = (TOP / "packaging/debian/control").read_text()
    field = re.search(r"^Build-Depends:(.*(?:\n .*)*)", control, re.M)[1]
    return [item.split()[0] for item in field.split(",")]


def rpm_needs():
    return re.findall(r"^BuildRequires: +(\S+)", SPEC.read_text(), re.M)


def script_needs(purpose):
    script = (TOP / "scripts/install-packages").read_text()
    return re.search(rf'\[{purpose}]="([^"]*)"', script)[1].split()


def rpmlint(file):
    """Fails on a warning too."""
    result = run(["rpmlint", "--strict", "--config", SPEC.with_name("rpmlint.toml"), file], None)
    assert result.returncode == 0 and "0 errors, 0 warnings" in result.stdout, result.stdout
