"""tunectl tune: what becomes of the command's processes, its files and the drive's settings."""
import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import MIB, TOP, text_so_far, until, warnings
from harness.daemon import SHARED_DISK, run
from harness.varlink import User

SCORED = ("--maximize", "rate ([0-9]+)", "--run-timeout", "10min")
# It leaves one process in its group and one in a session of its own, and then waits.
HANG = "sleep 600 & a=$!; setsid sleep 600 & echo $PPID $$ $a $! >>pids; wait"


def is_alive(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


@contextlib.contextmanager
def hanging(daemon, directory, home, *knobs):
    """Yields tunectl, and the pids of its supervisor and of the command's processes."""
    (home / "pids").unlink(missing_ok=True)
    words = daemon.tunectl_command("tune", directory, *knobs, "--", "sh", "-c", HANG)
    with subprocess.Popen(words, cwd=home, stderr=subprocess.DEVNULL) as tunectl:
        try:
            yield tunectl, [int(pid) for pid in until(lambda: text_so_far(home / "pids")).split()]
        finally:
            tunectl.kill()


def queue_of(disk):
    names = "scheduler", "nr_requests", "read_ahead_kb"
    return [Path(f"/sys/block/{disk.name}/queue/{name}").read_text() for name in names]


def test_a_hold_stops_the_run_and_the_job_starts_over_after_it(daemon, directory, home):
    with hanging(daemon, directory, home, "--knob", "N=1,2") as (tunectl, pids):
        daemon.tunectl("hold", "training")
        until(lambda: not any(map(is_alive, pids)))
        assert daemon.job(1)["state"] == "queued"
        daemon.tunectl("release", "training")
        until(lambda: text_so_far(home / "pids").count("\n") == 2)
        daemon.restart()
        until(lambda: text_so_far(home / "pids").count("\n") == 3)
        daemon.tunectl("cancel", 1)
        assert tunectl.wait(60) == 1
    assert not any(map(is_alive, (home / "pids").read_text().split()))


def test_a_hung_run_is_stopped_with_its_processes(daemon, directory, home):
    done = daemon.tunectl("tune", directory, "--knob", "N=1", "--run-timeout", "200ms", "--",
                          "sh", "-c", HANG, cwd=home, status=1)
    assert "ruled out N=1: it hung, and was stopped after 200" in done.stderr
    assert not any(map(is_alive, text_so_far(home / "pids").split()))


def test_the_drive_is_put_back_on_every_way_out(daemon, simulated_disk, home):
    disk = simulated_disk()
    before = queue_of(disk)
    knobs = ("--knob=scheduler=mq-deadline,none", "--knob=nr_requests=16,32",
             "--knob=read_ahead_kb=12,24")
    for number, how in enumerate([signal.SIGINT, signal.SIGTERM, signal.SIGKILL, None], 1):
        with hanging(daemon, disk.path, home, *knobs) as (tunectl, pids):
            scheduler, *numbers = queue_of(disk)
            assert "[mq-deadline]" in scheduler and numbers == ["16\n", "12\n"]
            if how:
                tunectl.send_signal(how)
                assert tunectl.wait(60) == -how
                until(lambda: not any(map(is_alive, pids)))
            else:
                # With its supervisor gone too, only the guard is left.
                os.kill(pids[0], signal.SIGSTOP)
                for pid in tunectl.pid, *pids:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
            until(lambda: queue_of(disk) == before)
        assert daemon.wait_until_ended(number)["state"] == "cancelled"


def test_a_shallow_queue_does_not_outlast_its_scheduler(daemon, model_disk, home):
    """The kernel would go on enforcing that depth, and show another."""
    disk = model_disk()
    block = Path("/sys/block", disk.name)
    (block / "queue/scheduler").write_text("mq-deadline")
    before = queue_of(disk)
    with hanging(daemon, disk.path, home, "--knob=scheduler=none", "--knob=nr_requests=8,16"):
        assert "[none]" in queue_of(disk)[0]
    until(lambda: queue_of(disk) == before)

    reads = ["fio", "--name=deep", f"--filename=/dev/{disk.name}", "--readonly", "--direct=1",
             "--rw=randread", "--ioengine=libaio", "--iodepth=64", "--time_based", "--runtime=300",
             "--thread"]
    disk.set(read_us=200_000, channels=64)
    with subprocess.Popen(reads, stdout=subprocess.DEVNULL) as fio:
        try:
            until(lambda: int((block / "inflight").read_text().split()[0]) > 32)
        finally:
            fio.kill()


def test_the_drives_knobs_give_a_rule_and_stay_fresh_once_it_is_applied(daemon, simulated_disk):
    disk = simulated_disk()
    queue, before = Path(f"/sys/block/{disk.name}/queue"), queue_of(disk)
    script = f"echo rate $(($(cat {queue}/read_ahead_kb) + $(cat {queue}/nr_requests)))"
    result = daemon.json("tune", disk.path, "--knob=read_ahead_kb=16,64", "--knob=N=1",
                         "--knob=nr_requests=8,32,999999", *SCORED, "--", "sh", "-c", script)
    assert result["setting"] == {"read_ahead_kb": "64", "N": "1", "nr_requests": "32"}
    assert "not_present" in warnings(result) and queue_of(disk) == before
    assert {each["reason"] for each in result["ruled_out"]} == {
        "the kernel refused nr_requests=999999"}

    rules = daemon.tunectl("recommend", disk.path, "--format", "udev").stdout
    assert f'=="{disk.home}/fuse/disk", ATTR{{queue/read_ahead_kb}}="64"\n' in rules
    assert disk.name not in rules and "N=1" not in rules
    (queue / "nr_requests").write_text("32")
    (queue / "read_ahead_kb").write_text("64")
    asked = ("recommend", disk.path, "--for", "command", "--format", "env")
    assert daemon.tunectl(*asked).stdout.splitlines()[1:-1] == ["N=1"]
    (queue / "nomerges").write_text("2")
    until(lambda: "nomerges=2" in daemon.tunectl(*asked, status=None).stderr)
    assert "it offers" in daemon.tunectl("tune", disk.path, "--knob=scheduler=none,nope", "--",
                                         "true", status=2).stderr


def test_cold_evicts_just_its_files_with_no_privilege(start_daemon, model_disk, home):
    disk, user = model_disk(), User(61001, 61001, (0,))
    daemon = start_daemon("[daemon]\ngroup = root\n")
    (disk.path / "models").mkdir()
    for name in "blob", "other":
        (disk.path / name).write_bytes(os.urandom(MIB))
    (disk.path / "models/link").symlink_to("../blob")
    command = ("--", "sh", "-c", "cat blob other >/dev/null; echo rate $N")
    options = {"user": user, "cwd": disk.path}

    warm = daemon.json("tune", ".", "--knob=N=1,2", *SCORED, *command, **options)
    assert "never touched the drive" in warnings(warm)["no_io"] and not warm["read"]
    (disk.path / "models/unread").write_bytes(os.urandom(16 * MIB))
    cold = daemon.json("tune", ".", "--knob=N=1,2", "--cold=models", *SCORED, *command, **options)
    assert not warnings(cold) and cold["read"]
    trials = daemon.json("show", cold["run"])["trials"]
    assert all(MIB <= trial["bytes"] < 1.5 * MIB for trial in trials)

    checked = daemon.json("check", ".", "--accept", "--cold=models", *command, **options)["check"]
    assert checked["setting"]["values"] == {"N": "2"} and checked["read"]
    assert "give it again" in daemon.tunectl("check", ".", "--for=command", status=2,
                                             **options).stderr
    # It is neither root's to check, nor a verdict on the drive.
    daemon.tunectl("check", disk.path, "--user", user.uid, "--", "true", status=2)
    daemon.tunectl("check", disk.path, "--", "true", status=3)
    daemon.tunectl("check", disk.path, "--last", status=3)


def test_a_file_that_stays_cached_is_an_error(daemon, directory, memory):
    (memory / "file").write_bytes(bytes(MIB))
    done = daemon.tunectl("tune", directory, "--knob=N=1,2", "--cold", memory / "file",
                          "--", "true", status=1)
    assert "100% of" in done.stderr and "stays in the page cache" in done.stderr


def test_the_budgets_stop_a_run_in_flight(start_daemon, product, directory, home):
    daemon = start_daemon(SHARED_DISK, programs=product)
    writer = "dd if=/dev/zero of=file bs=1M count=20; sleep 600"
    for budget, words in ("--max-write=16M", "stopped by --max-write"), ("--time=1s", "--time"):
        done = daemon.tunectl("tune", directory, "--knob=N=1,2", budget, "--run-timeout=10min",
                              "--", "sh", "-c", writer, cwd=directory, status=1)
        assert words in done.stderr


def test_a_neighbour_is_noticed(daemon, drive):
    drive.set(neighbour_mibs=1e6)
    result = daemon.json("tune", drive.path, "--knob=N=1,2", *SCORED, "--", "echo", "rate", "1")
    assert "busy" in warnings(result)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fio", "rocksdb"])
def test_a_recipe_runs_its_program(name, daemon, simulated_disk, home):
    """Whole searches are for bench/tune. Here each knob keeps one value, the recipe's last."""
    disk = simulated_disk()
    tunectl = home / "tunectl"
    tunectl.write_text(f"""#!/bin/bash
for word; do [[ $word != *=*,* ]] || word=${{word%%=*}}=${{word##*,}}; words+=("$word"); done
exec {daemon.programs}/tunectl --socket {daemon.socket} "${{words[@]}}"
""")
    tunectl.chmod(0o755)
    run([TOP / "contrib/tune" / name, disk.path],
        env={**os.environ, "TUNECTL": str(tunectl), "SIZE_MIB": "2"})
    answer = daemon.json("recommend", disk.path, "--name", name)
    assert answer["command_result"]["score"] > 0 and "ruled_out" not in warnings(answer)
