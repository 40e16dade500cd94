"""Each file of tests gets a machine of its own, so that the files can run at once."""
import os

import pytest

from harness import TOP
from harness.bench import scratch
from harness.daemon import run
from machine import Machine


def pytest_runtest_setup(item):
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs root")


@pytest.fixture(scope="session")
def package():
    with scratch() as home:
        yield os.environ.get("AIOTUNE_DEB") or run([TOP / "scripts/package", home]).stdout.strip()


@pytest.fixture(scope="module")
def machine(package):
    with scratch() as home:
        yield Machine(home, package)
