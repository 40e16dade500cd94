"""Fixtures for the tests of the packages. Each package is built once."""
import contextlib
import os

import pytest

from harness import TOP
from harness.bench import scratch
from harness.daemon import run
from harness.root import require_root

os.environ["PATH"] += ":/usr/sbin"


def pytest_runtest_setup(item):
    require_root()


@pytest.fixture
def home():
    with scratch() as folder:
        yield folder


@pytest.fixture
def cleanup(home):
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture(scope="session")
def archive():
    with scratch() as folder:
        yield run([TOP / "scripts/package", "--archive", folder]).stdout.strip()
