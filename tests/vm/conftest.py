"""Two machines, made from one image. They run at once, each on one core."""
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.bench import scratch
from harness.root import require_root
from machine import Image, Machine
from recording import Boot

SETUP_DRIVES_MIB = {"BTRFS": 256, "POOL1": 320, "POOL2": 320, "LVM": 192, "CRYPT": 256}


def pytest_runtest_setup(item):
    require_root()


def pytest_collection_modifyitems(items):
    """Tests that wait for the background machine come last, so that the other runs meanwhile."""
    items.sort(key=lambda item: "setups" in item.fixturenames)


@pytest.fixture(scope="session")
def package():
    """scripts/test builds it."""
    return os.environ["AIOTUNE_DEB"]


@pytest.fixture(scope="session")
def image(package):
    with scratch() as home:
        yield Image(home, package)


@pytest.fixture(scope="session")
def setups_boot(image):
    """The boot that test_setups.py judges, running in the background."""
    with scratch() as home, ThreadPoolExecutor(1) as pool:
        machine = Machine(home, image, 1, sockets=2)
        drives = [machine.drive(serial, size) for serial, size in SETUP_DRIVES_MIB.items()]
        drives += [machine.drive("BARE1", 64, node=1), machine.drive("BARE2", 64, node=1),
                   machine.drive("FAST", 64, node=1),
                   machine.drive("SLOW", 64, node=0, write_iops=100),
                   machine.drive("PG", 320, "database")]
        yield pool.submit(machine.boot, "setups", *drives)


@pytest.fixture(scope="session")
def setups(setups_boot):
    return Boot(setups_boot.result())


@pytest.fixture(scope="session")
def machine(image, request):
    if any("setups" in item.fixturenames for item in request.session.items):
        request.getfixturevalue("setups_boot")
    with scratch() as home:
        yield Machine(home, image)
