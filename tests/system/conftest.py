"""Fixtures. Everything lives in one scratch folder on a real filesystem, and is taken down.

Unless a test asks for `product`, its daemon measures simulated drives on a virtual clock. See
simulated/README.md."""
import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, TOP, until
from harness.bench import scratch
from harness.daemon import Daemon, run
from harness.faults import FaultyDaemon
from harness.root import require_root
from harness.simulated import DEEP, Disk, SimulatedDrive

os.environ["PATH"] = f"{TOP}/build-tools/usr/bin:{os.environ['PATH']}:/usr/sbin"


def pytest_runtest_setup(item):
    if item.get_closest_marker("root"):
        require_root()


def pytest_collection_modifyitems(items):
    for item in items:
        if {"simulated_disk", "mount"} & set(item.fixturenames):
            item.add_marker("root")
    # Each worker takes the tests in runs. Slow ones that came together, or last, would leave the
    # other workers idle, so they are spread over the first half.
    slow = [item for item in items if item.get_closest_marker("slow")]
    items[:] = [item for item in items if item not in slow]
    step = len(items) // (2 * len(slow) + 1) + 1
    for i, item in enumerate(slow):
        items.insert(i * step, item)


@contextlib.contextmanager
def installed(daemon):
    """Both programs, where other users can run them."""
    with scratch() as folder:
        shutil.copy(BUILD / daemon, folder / "aiotuned")
        shutil.copy(BUILD / "tunectl", folder)
        yield folder


@pytest.fixture(scope="session")
def programs():
    with installed("faulty-aiotuned") as folder:
        yield folder


@pytest.fixture(scope="session")
def product():
    """The programs as they are shipped, which time real I/O by the real clock."""
    with installed("aiotuned") as folder:
        yield folder


@pytest.fixture
def home():
    with scratch() as folder:
        yield folder


@pytest.fixture
def memory():
    """A folder for databases. On a disk, their commits would take most of the tests' time."""
    with tempfile.TemporaryDirectory(prefix="aiotune-", dir="/dev/shm") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture
def cleanup(home):
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def directory(home):
    (home / "data").mkdir()
    return home / "data"


@pytest.fixture
def drives(memory, monkeypatch):
    """The folder from which this test's daemons read the models of their drives."""
    (memory / "drives").mkdir()
    (memory / "drives").chmod(0o755)
    monkeypatch.setenv("AIOTUNE_DRIVES", str(memory / "drives"))
    return memory / "drives"


@pytest.fixture
def drive(drives, directory):
    """The simulated drive under `directory`, and under every other scratch folder."""
    return SimulatedDrive(drives / "default", directory)


@pytest.fixture
def start_daemon(home, memory, programs, drives, cleanup):
    """Daemons stop before mounts are taken down, whichever came first."""
    with contextlib.ExitStack() as stack:
        def start(config="", name="daemon", **options):
            options = {"state": memory / name, "programs": programs, **options}
            return stack.enter_context(FaultyDaemon(home / name, config, **options))
        yield start


@pytest.fixture
def daemon(start_daemon):
    return start_daemon()


@pytest.fixture(scope="session")
def swept(programs):
    """A daemon with one result, for tests that change nothing: (daemon, directory, result)."""
    with scratch() as folder, Daemon(folder / "daemon", programs=programs) as daemon:
        (folder / "data").mkdir()
        yield daemon, folder / "data", daemon.sweep(folder / "data")


@pytest.fixture(scope="session")
def survey(programs):
    """The export of a survey for 8 ranks, of a simulated drive that wants a deep queue."""
    with scratch() as folder, pytest.MonkeyPatch.context() as patch:
        SimulatedDrive(folder / "default", folder).set(**DEEP)
        patch.setenv("AIOTUNE_DRIVES", str(folder))
        with Daemon(folder / "daemon", programs=programs) as daemon:
            patch.undo()
            daemon.tunectl("sweep", folder, "--for", "deepspeed", "--ranks", 8)
            (folder / "export.json").write_text(daemon.tunectl("export").stdout)
        yield folder / "export.json"


@pytest.fixture
def simulated_disk(home, drives, cleanup):
    """Makes a mount with a device of its own, on which the trials are simulated."""
    def up(name="disk", **settings):
        return cleanup.enter_context(Disk(home / name, drives, **settings))
    return up


@pytest.fixture
def model_disk(simulated_disk):
    """The same, but each trial is also done for real, and the counters are the kernel's."""
    def up(**settings):
        disk = simulated_disk(**settings)
        # A slow drive moves few bytes within a budget, which keeps the real I/O short.
        disk.drive.set(real_io=1, read_mibs=40, write_mibs=40)
        return disk
    return up


@pytest.fixture
def mount(cleanup):
    def unmount(target):
        until(lambda: run(["findmnt", "--mountpoint", target], None).returncode
              or run(["umount", target], None).returncode == 0)

    def mount(*words):
        Path(words[-1]).mkdir(exist_ok=True)
        run(["mount", *words])
        cleanup.callback(unmount, words[-1])
        return Path(words[-1])
    return mount


@pytest.fixture(autouse=True)
def unwrapped(monkeypatch):
    """Tests look for phrases in text, which a line break would split."""
    monkeypatch.setenv("COLUMNS", "1000")
