"""Each file of tests gets a machine of its own, so that the files can run at once."""
import os

import pytest

from harness.bench import scratch
from harness.root import require_root
from machine import Machine


def pytest_runtest_setup(item):
    require_root()


@pytest.fixture(scope="session")
def package():
    """scripts/test builds it, once for all the machines."""
    return os.environ["AIOTUNE_DEB"]


@pytest.fixture(scope="module")
def machine(package):
    with scratch() as home:
        yield Machine(home, package)
