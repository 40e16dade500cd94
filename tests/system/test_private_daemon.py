"""Where the service is not installed, tunectl starts a daemon for its user."""
import json
import os
import select
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import until
from harness.daemon import QUICK, Daemon, run


@pytest.fixture
def tunectl(programs, home):
    if Path("/run/aiotune/aiotune.sock").exists():
        pytest.skip("the service is installed on this host")
    environment = {"HOME": str(home), "TMPDIR": str(home)}

    def tunectl(*words, **more):
        return run([programs / "tunectl", "--json", *words], env={**environment, **more})
    yield tunectl
    stop(tunectl)


def stop(tunectl, how=signal.SIGTERM):
    with open(os.pidfd_open(json.loads(tunectl("status").stdout)["pid"])) as process:
        signal.pidfd_send_signal(process.fileno(), how)
        assert select.select([process], [], [], 60)[0]


def test_it_starts_without_a_runtime_directory_and_keeps_results(tunectl, directory, home):
    first = tunectl("sweep", directory, *QUICK)
    assert "started a private daemon" in first.stderr
    assert (home / ".local/state/aiotune" / os.uname().nodename / "aiotune.db").exists()
    assert (home / f"aiotune-{os.geteuid()}").stat().st_mode & 0o777 == 0o700
    assert tunectl("recommend", directory).stderr == ""
    stop(tunectl, signal.SIGKILL)
    assert tunectl("recommend", directory).stdout == first.stdout


def test_racing_starts_share_one_daemon(tunectl):
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(tunectl, ["status"] * 8))
    assert len({json.loads(result.stdout)["pid"] for result in results}) == 1


def test_a_socket_directory_open_to_others_is_not_used(tunectl, home):
    trap = home / "run" / f"aiotune-{os.geteuid()}"
    trap.mkdir(parents=True)
    trap.chmod(0o777)
    tunectl("status", XDG_RUNTIME_DIR=str(home / "run"))
    assert list(trap.iterdir()) == []


def test_a_daemon_exits_when_idle(programs, home):
    daemon = Daemon(home, programs=programs)
    with subprocess.Popen([*daemon.command, "--exit-idle", "200ms"]) as process:
        until(lambda: process.poll() is not None)
    assert process.returncode == 0 and not daemon.socket.exists()
