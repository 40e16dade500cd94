"""Fixtures. Everything lives in one scratch folder on a real filesystem, and is taken down."""
import contextlib
import os
import shutil
import sqlite3
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, TOP, until
from harness.bench import scratch
from harness.daemon import SHARED_DISK, Daemon, run
from harness.modeldisk import ModelDisk
from harness.root import require_root

os.environ["PATH"] = f"{TOP}/build-tools/usr/bin:{os.environ['PATH']}:/usr/sbin"


def pytest_runtest_setup(item):
    if item.get_closest_marker("root"):
        require_root()


def pytest_collection_modifyitems(items):
    for item in items:
        if {"model_disk", "mount"} & set(item.fixturenames):
            item.add_marker("root")
    # Each worker takes the tests in runs. Slow ones that came together, or last, would leave the
    # other workers idle, so they are spread over the first half.
    slow = [item for item in items if item.get_closest_marker("slow")]
    items[:] = [item for item in items if item not in slow]
    step = len(items) // (2 * len(slow) + 1) + 1
    for i, item in enumerate(slow):
        items.insert(i * step, item)


@pytest.fixture(scope="session")
def programs():
    with scratch() as folder:
        for name in "aiotuned", "tunectl":
            shutil.copy(BUILD / name, folder)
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


def refuse_unattended_jobs(database):
    """An unattended job gives way to other I/O, so only a disk of its own can test it."""
    if database.exists():
        with contextlib.closing(sqlite3.connect(database)) as db:
            assert not db.execute("SELECT * FROM unattended_writes").fetchall(), "use a model disk"


@pytest.fixture
def start_daemon(home, memory, programs, cleanup, request):
    """Daemons stop before mounts are taken down, whichever came first."""
    with contextlib.ExitStack() as stack:
        def start(config="", name="daemon", **options):
            options.setdefault("state", memory / name)
            if "model_disk" not in request.fixturenames and "idle_rate" not in config:
                config += SHARED_DISK
                stack.callback(refuse_unattended_jobs, options["state"] / "aiotune.db")
            return stack.enter_context(Daemon(home / name, config, programs, **options))
        yield start


@pytest.fixture
def daemon(start_daemon):
    return start_daemon()


@pytest.fixture(scope="session")
def swept(programs):
    """A daemon with one result, for tests that change nothing: (daemon, directory, result)."""
    with scratch() as folder, Daemon(folder / "daemon", SHARED_DISK, programs) as daemon:
        (folder / "data").mkdir()
        yield daemon, folder / "data", daemon.sweep(folder / "data")


@pytest.fixture
def model_disk(home, cleanup):
    def up(profile="flat", name="disk", **settings):
        return cleanup.enter_context(
            ModelDisk(home / name, profile, **{"size_mib": 192, **settings}))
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
