"""What all verbs have in common: mounts' names, help, and text that fits the terminal."""
import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios

import pytest

from harness import MIB, TOP, warnings
from harness.configs import memlock_limit
from harness.daemon import QUICK, run
from harness.training import TRACES, fake_job, job_options, write_safetensors
from test_postgres_choice import install

BRIEF = ("--time", "1s", "--io-size", "4M")
SECTION = "[mount scratch]\npath = {}\nranks = 2\nio_size = 4M\ntime = 1s\n"


def listed_verbs(programs):
    overview = run([programs / "tunectl", "--help"]).stdout
    return re.findall(r"^  (\w+)  ", overview.split("Options:")[0], re.M)


def too_wide(text, width=80):
    """A command to paste stays on one line, and so does a single long word."""
    return [line for line in text.splitlines()
            if len(line) > width and not line.startswith("  Fix ") and " " in line[10:].strip()]


@pytest.fixture
def scratch(start_daemon, directory):
    """A daemon whose mount "scratch" has a workload of its own."""
    return start_daemon(SECTION.format(directory) + "allow_root_filesystem = yes\n")


def test_a_sweep_by_name_takes_the_configured_workload(scratch, directory):
    result = scratch.tunectl("--json", "sweep", "scratch", "--label", "by name")
    found = json.loads(result.stdout)
    assert (found["workload"]["ranks"], found["workload"]["io_size"]) == (2, 4 * MIB)
    assert "adds --ranks=2 --io-size=4M --time=1s" in result.stderr
    assert "other_workload" not in warnings(found)
    assert re.search(r"scratch .* tuned .*\(run 1\)", scratch.tunectl("mounts").stdout)
    assert "Label     by name\n" in scratch.tunectl("recommend", "scratch").stdout

    def plan(*words):
        found = scratch.json("sweep", "--dry-run", *words)
        return found["workload"]["ranks"], found["workload"]["io_size"], found["time_usec"]
    assert plan("scratch", "--ranks", 3, "--time", "2s") == (3, 4 * MIB, 2_000_000)
    assert plan(directory)[:2] == (1, 400 * MIB)
    # Another consumer keeps the ranks, and has no use for a transfer's size.
    assert plan("scratch", "--ds-config", TRACES / "optimizer.config.json",
                "--parameters", "10M")[0] == 2


def test_a_sweep_by_name_takes_the_configured_job(start_daemon, directory, home):
    model = write_safetensors(home / "model.safetensors")
    daemon = start_daemon(f"[mount train]\npath = {directory}\nallow_root_filesystem = yes\n"
                          f"ranks = 2\nmodel = {model}\nds_config = {TRACES}/two-ranks.config.json")
    by_name = daemon.json("sweep", "train", "--dry-run")["workload"]
    assert by_name == daemon.json("sweep", directory, "--dry-run",
                                  *job_options("two-ranks", home))["workload"]
    other = daemon.json("sweep", "train", "--dry-run", "--parameters", "10M")["workload"]
    assert other["job"]["digest"] != by_name["job"]["digest"]


def test_a_mount_for_postgres(start_daemon, directory, home, monkeypatch):
    bindir = install(home / "pg", "18.1", "rewarding")
    daemon = start_daemon(f"[mount db]\npath = {directory}\nallow_root_filesystem = yes\n"
                          f"for = postgres\npg_bindir = {bindir}\nmax_write = 160M\ntime = 10s\n")
    found = daemon.json("sweep", "db")
    assert found["postgres"]["server"]["bindir"] == str(bindir)
    assert daemon.json("show", "db")["run"]["answer"]["run"] == found["run"]
    assert "add --for postgres" in daemon.tunectl("recommend", "db", status=3).stderr
    assert re.search(r"db .* tuned .*effective_io_concurrency", daemon.tunectl("mounts").stdout)

    monkeypatch.delenv("COLUMNS")
    for words in "show db --trials", "recommend db --for postgres", "mounts", "history":
        assert too_wide(daemon.tunectl(*words.split()).stdout) == []


def test_a_missing_mounts_name_is_refused(start_daemon, directory):
    daemon = start_daemon(f"[mount gone]\npath = {directory}/gone\n")
    assert "cannot sweep gone (" in daemon.tunectl("sweep", "gone", status=1).stderr
    assert daemon.json("jobs")["jobs"] == []


def test_a_sweep_of_another_workload_says_so(scratch, directory):
    assert "2 ranks" in scratch.tunectl("sweep", directory, *BRIEF).stderr
    assert re.search(r"scratch .* mismatch .*2 ranks", scratch.tunectl("mounts").stdout)


def test_a_name_works_wherever_a_directory_does(scratch, directory, home):
    scratch.tunectl("sweep", "scratch")
    (home / "export.json").write_text(scratch.tunectl("export", "scratch").stdout)
    (home / "ds.json").write_text("{}")
    for words in ("recommend scratch", "show scratch", "history scratch", "report scratch",
                  "register scratch", "bench curve scratch --dry-run",
                  "compare scratch --a default --dry-run", "import export.json --to scratch",
                  "deepspeed merge ds.json --from scratch"):
        scratch.tunectl(*words.split(), cwd=home)
    # With so low a limit, doctor finds a problem on every host.
    by_name, by_path = (run([*memlock_limit(MIB), *scratch.tunectl_command("doctor", where)], 5)
                        for where in ("scratch", directory))
    assert "2 ranks would lock" in by_name.stdout and by_name.stdout == by_path.stdout
    checked = scratch.tunectl("deepspeed", "check", home / "ds.json", "--from", "scratch")
    assert "DeepSpeed will use" in checked.stdout and "not checked" not in checked.stdout
    scratch.tunectl("check", "scratch", "--last", status=3)
    assert "the mounts are scratch" in scratch.tunectl("sweep", "scrach", status=1).stderr

    # A directory of that name is what the word always meant.
    (home / "scratch").mkdir()
    assert f"{home}/scratch\n" in scratch.tunectl("sweep", "scratch", "--dry-run", cwd=home).stdout


def test_jobs_and_runs_are_told_apart(scratch, directory):
    scratch.tunectl("hold", "repair")
    scratch.tunectl("sweep", "scratch", "--unless-held", status=6)
    assert scratch.submit("scratch") == 1
    assert "job 1 is waiting: held by repair" in scratch.tunectl("mounts").stdout
    scratch.tunectl("cancel", 1)
    scratch.tunectl("release", "repair")

    assert re.search(r"Run +1, measured .* by job 2:", scratch.tunectl("sweep", "scratch").stdout)
    assert re.search(r"^2 +sweep +done .* 1 +/", scratch.tunectl("jobs").stdout, re.M)
    assert "the result of job 2 is run 1" in scratch.tunectl("show", 2, status=1).stderr
    assert scratch.json("show", directory)["trials"] == scratch.json("show", 1)["trials"]
    scratch.tunectl("show", directory, "--ranks", 5, status=3)
    scratch.tunectl("show", 1, "--ranks", 2, status=2)


def test_help(programs, monkeypatch):
    monkeypatch.delenv("COLUMNS")

    def tunectl(*words, **options):
        return run([programs / "tunectl", *words], **options).stdout
    verbs = listed_verbs(programs)
    declared = re.findall(r"(\w+)_verb\b", (TOP / "client/cli/command.h").read_text())
    assert sorted(verbs) == sorted(declared + ["deepspeed", "postgres", "record", "tune"])
    assert verbs[:2] == ["sweep", "recommend"]
    assert tunectl("help") == tunectl("--help") and not too_wide(tunectl("help"))
    tunectl("help", "nonsense", status=2)
    for verb in verbs:
        text = tunectl("help", verb)
        assert text == tunectl(verb, "--help") and not too_wide(text)
        assert f"Example:\n  tunectl {verb}" in text
        options = re.findall(r"^  (--\S+)", text, re.M)
        assert "--json" in options and len(options) == len(set(options))
        # Only a sweep searches or tunes.
        assert verb == "sweep" or not re.search("run every setting|run the grid|  tune for", text)


def test_every_verbs_text_fits_80_columns(start_daemon, simulated_disk, programs, home,
                                          monkeypatch):
    directory = simulated_disk(size_mib=1024).path
    scratch = start_daemon(SECTION.format(directory))
    monkeypatch.delenv("COLUMNS")
    deep = directory / "a-folder-with-a-rather-long-name"
    deep.mkdir()
    job = job_options("optimizer", home)
    (home / "ds.json").write_text('{"aio": {"block_size": 4096, "thread_cuont": 2}}')
    label = "--label", "after the firmware update of the drives in the second rack, with new cables"
    small = "--io-size", "16M", "--time", "1s", "--max-write", "128M"
    commands = [
        ("register", deep), ("sweep", "scratch", "--dry-run"), ("sweep", deep, *QUICK, *label),
        ("mounts",), ("autotune",), ("sweep", deep, *job, "--time", "2s", "--max-write", "200M"),
        ("recommend", deep), ("recommend", deep, *job), ("show", 1, "--trials"), ("show", 3),
        ("bench", "curve", deep, *small), ("bench", "flush", deep, *small),
        ("bench", "layout", deep, *small), ("bench", "limits", deep, *small),
        ("bench", "samples", deep, "--count", 64, "--workers", "1,4", "--time", "1s"),
        ("compare", deep, "--a", "default", "--b", "queue_depth=2,io_uring", *small),
        ("diff", 1, 2), ("diff", 4, 4), ("check", "scratch", "--timeout", "10min"), ("history",),
        ("pin", 1), ("mounts",), ("pin", "--clear", "scratch"), ("doctor", deep),
        ("deepspeed", "check", home / "ds.json", "--from", "scratch"),
        ("fleet", home / "export.json"), ("import", home / "export.json"), ("watch", 1),
        ("hold", "maintenance", "--for", "1h"), ("sweep", "scratch", "--no-wait"), ("mounts",),
        ("status",), ("jobs",), ("cancel", 1), ("release", "--all"), ("forget", 1),
        ("record", home / "swap", "--output", home / "job.json", "--",
         *fake_job("lora", home / "swap", "--forever")),
        ("tune", deep, "--knob", "N=1,2", "--maximize", "[0-9]", "--", "echo", "{N}"),
        ("unregister", deep)]
    finding_faults = {"doctor", "deepspeed"}
    for_programs = {"export", "facts", "report"}
    tested_with_a_cluster = {"postgres"}
    assert {words[0] for words in commands} \
        == set(listed_verbs(programs)) - for_programs - tested_with_a_cluster

    wide, silent = {}, {words[0] for words in commands}
    for words in commands:
        if words[0] == "fleet":
            (home / "export.json").write_text(scratch.tunectl("export").stdout)
        result = run([*memlock_limit(MIB), *scratch.tunectl_command(*words)],
                     status=5 if words[0] in finding_faults else 0)
        wide.update(dict.fromkeys(too_wide(result.stdout), words[0]))
        if result.stdout:
            silent.discard(words[0])
    assert wide == {} and silent == set()


def test_a_terminal_gets_its_own_width_and_a_log_whole_lines(programs, monkeypatch):
    monkeypatch.delenv("COLUMNS")
    command = [programs / "tunectl", "--socket", "/none/" + "a b " * 20, "status"]
    assert run(command, 1).stderr.count("\n") == 1

    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 50, 0, 0))
    subprocess.run(command, stderr=theirs)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        text = read_until_closed(terminal)
    assert not too_wide(text, 50) and text.split() == run(command, 1).stderr.split()


def read_until_closed(terminal):
    text = b""
    try:
        while part := terminal.read(4096):
            text += part
    except OSError:
        pass  # A terminal's end is EIO.
    return text.decode()
