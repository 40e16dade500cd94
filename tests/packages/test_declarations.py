"""The spec, and what the packages declare that they need."""
import re

from declared import RPM_IN_DEBIAN, SPEC, deb_needs, rpm_needs, rpmlint, script_needs
from harness import TOP


def test_the_spec_passes_rpmlint():
    rpmlint(SPEC)


def test_the_spec_has_the_projects_version():
    version = re.search(r"project\(aiotune VERSION (\S+)", (TOP / "CMakeLists.txt").read_text())[1]
    assert re.search(r"^Version: +(\S+)", SPEC.read_text(), re.M)[1] == version


def test_both_packages_declare_all_that_the_build_script_installs():
    needed = set(script_needs("build")) - {"gcc", "libc6-dev"}
    assert needed - set(deb_needs()) == set()
    assert needed - {package for name in rpm_needs() for package in RPM_IN_DEBIAN[name]} == set()
