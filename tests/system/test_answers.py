"""Which run is the answer, and that every way of asking gives the same one."""
import copy
import json
import random
import re
import signal
import time

import pytest

from harness import MIB, warnings
from harness.bench import scratch
from harness.configs import without_daemon
from harness.daemon import QUICK, Daemon, run
from test_postgres_choice import advice, install, sweep
from test_training import BRIEF, write_config

JOBS = "100M", "200M"


@pytest.fixture(scope="module")
def source(programs):
    """Results to make others from: (the jobs' config, an export, its results by name)."""
    with scratch() as home, Daemon(home / "daemon", programs=programs) as daemon:
        config = write_config(home / "ds.json", home)
        results = {size: daemon.json("sweep", "--ds-config", config, "--parameters", size, *BRIEF)
                   for size in JOBS}
        results["transfer"] = daemon.sweep(home)
        yield config, daemon.json("export"), results


class Host:
    """A daemon with one drive, whose results are quick to make and easy to tell apart."""

    def __init__(self, start_daemon, directory, home, source):
        self.config, self.export, self.results = source
        self.directory, self.home, self.made = directory, home, 0
        self.daemon = start_daemon(self.configuration(None))
        self.daemon.tunectl("register", directory)

    def configuration(self, workload):
        text = f"[daemon]\npublish_directory = {self.home}/out\nmetrics_file = {self.home}/m.prom\n"
        if workload:
            keys = (f"ds_config = {self.config}\nparameters = {workload}" if workload in JOBS
                    else f"io_size = 8M\nranks = {workload}")
            text += f"[mount swap]\npath = {self.directory}\nallow_root_filesystem = yes\n{keys}\n"
        return text

    def configure(self, workload):
        """A job's size, the ranks of a transfer, or None for no section."""
        self.daemon.reload(self.configuration(workload))
        if workload in JOBS:
            self.daemon.tunectl("hold")
            self.daemon.tunectl("autotune", "--unless-held", status=None)
            self.daemon.tunectl("release")

    def give(self, workload, **changes):
        """Imports a result with a depth of its own. Returns its run, or None if it was kept out."""
        result = copy.deepcopy(self.results[workload if workload in JOBS else "transfer"])
        if workload not in JOBS:
            result["workload"].update(ranks=workload, **changes)
        self.made += 1
        result.update(measured_at=result["measured_at"] - 1000 + self.made, warnings=[])
        result["aio"].update(block_size=MIB, threads=1, queue_depth=300 + self.made)
        export = {**self.export, "results": [{"mount": "a", "recommendation": result}]}
        [arrival] = self.daemon.json("import", "-", "--to", self.directory,
                                     input=json.dumps(export))["results"]
        return arrival["run"] if arrival["outcome"] == "imported" else None

    def ask(self, *words):
        return self.daemon.json(*words, status=None).get("run")

    def merged_run(self, *words):
        return self.ask("deepspeed", "merge", self.config, "--output", "-", *words)

    def save_export(self):
        (self.home / "export.json").write_text(
            self.daemon.tunectl("--json", "export", status=None).stdout)
        return self.home / "export.json"

    def served(self):
        """The run that the CLI gives, once every other way has been held against it."""
        answer = self.daemon.json("recommend", self.directory, status=None)
        answer = answer if "run" in answer else None
        [mount] = self.daemon.call("ListMounts")["mounts"]
        assert mount["recommendation"] == answer
        assert [json.loads(file.read_text()) for file in (self.home / "out").glob("*.json")] == (
            [answer] if answer else [])
        metrics = (self.home / "m.prom").read_text()
        assert re.findall(r'state="(.*)"} 1', metrics) == [mount["state"]]
        assert re.findall(r'(?:measured_timestamp_seconds{|knob="queue_depth").* (\d+)$', metrics,
                          re.MULTILINE) == (
            [str(answer["aio"]["queue_depth"]), str(answer["measured_at"])] if answer else [])
        if answer:
            assert self.daemon.call("GetRecommendation", path=mount["name"]) == {
                "recommendation": answer}
        return answer and answer["run"]


@pytest.fixture
def host(start_daemon, directory, home, source):
    return Host(start_daemon, directory, home, source)


def expected_run(workloads, pins, configured, job):
    """The documented rules. `workloads` has that of each stored run, and `job` is the one named."""
    present = {workload: run for run, workload in sorted(workloads.items())}
    present.update({workloads[run]: run for run in pins})
    allowed = [run for workload, run in present.items() if workload not in JOBS or workload == job]
    return max(allowed, key=lambda run: (run in pins, workloads[run] == configured, run),
               default=None)


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2))])
def test_random_changes_leave_every_way_with_the_same_run(host, seed):
    chance, daemon = random.Random(seed), host.daemon
    workloads, pins, configured = {}, set(), None
    steps = ["sweep", "unpin", "unpin"]
    steps += ["pin", "forget", "restart"] * 4 + ["import", "reload"] * 9
    chance.shuffle(steps)
    for step in steps:
        workload = chance.choice([1, 2, 3, *JOBS])
        some_run = chance.choice([*workloads] or [None])
        if step == "sweep":
            number = daemon.submit(host.directory, *QUICK, "--ranks", 1)
            workloads[daemon.wait_until_ended(number)["runs"][0]] = 1
        elif step == "import" and (imported := host.give(workload)):
            workloads[imported] = workload
        elif step == "pin" and some_run:
            daemon.tunectl("pin", some_run)
            pins = {run for run in pins if workloads[run] != workloads[some_run]} | {some_run}
        elif step == "unpin":
            daemon.tunectl("pin", "--clear", host.directory)
            pins = set()
        elif step == "forget" and some_run:
            daemon.tunectl("forget", some_run)
            del workloads[some_run]
            pins.discard(some_run)
        elif step == "reload":
            configured = chance.choice([None, workload, workload])
            host.configure(configured)
        elif step == "restart":
            daemon.restart(chance.choice([signal.SIGTERM, signal.SIGKILL]))

        assert host.served() == expected_run(workloads, pins, configured, configured), step
        export = host.save_export()
        of_transfers = expected_run(workloads, pins, 1 if configured in JOBS else configured, None)
        of_job = expected_run({run: JOBS[0] for run in workloads if workloads[run] == JOBS[0]},
                              {run for run in pins if workloads[run] == JOBS[0]}, None, JOBS[0])
        if configured not in JOBS:
            assert host.merged_run() == of_transfers, step
        assert host.merged_run("--from", export) == host.merged_run(), step
        for words in (), ("--from", export):
            assert host.merged_run("--parameters", JOBS[0], *words) == of_job, step


def test_a_jobs_answer_goes_to_nobody_who_has_not_named_the_job(host, home):
    daemon, own = host.daemon, host.give(JOBS[0])
    assert "--model" in daemon.tunectl("recommend", host.directory, status=3).stderr
    assert "only for those jobs" in daemon.tunectl("mounts").stdout
    assert daemon.json("show", host.directory)["run"]["recommendation"]["run"] == own
    job = "--ds-config", host.config, "--parameters", JOBS[0]
    assert host.ask("recommend", host.directory, *job) == own

    host.configure(JOBS[0])
    assert host.served() == own
    for words in (), ("--from", host.save_export()), ("--from", home / "out/swap.json"):
        refusal = daemon.tunectl("deepspeed", "merge", host.config, *words, status=3).stderr
        assert f"run {own} (deepspeed" in refusal and "--model" in refusal
    assert host.merged_run("--from", home / "out/swap.json", "--parameters", JOBS[0]) == own


def test_a_config_that_is_tuned_for_its_job_is_not_given_a_transfers_setting(host, home):
    daemon, own, transfer = host.daemon, host.give(JOBS[0]), host.give(1)
    file = write_config(home / "ds.json", host.directory)
    daemon.tunectl("deepspeed", "merge", file, "--parameters", JOBS[0])
    tuned = file.read_text()
    for words in (), ("--from", host.save_export()):
        findings = daemon.json("deepspeed", "check", file, *words, status=None)["findings"]
        assert "not_recommended" not in [finding["code"] for finding in findings]
        assert f"run {own} " in daemon.tunectl("deepspeed", "merge", file, *words, status=1).stderr
    assert file.read_text() == tuned

    # Nor once the job has a newer answer, nor where the job's setting is in a copy.
    host.give(JOBS[0])
    daemon.tunectl("deepspeed", "merge", file, status=1)
    words = "deepspeed", "merge", host.config, "--from", host.directory, "--output", home / "copy"
    daemon.tunectl(*words, "--parameters", JOBS[0])
    assert "--for transfer" in daemon.tunectl(*words, status=1).stderr
    assert host.ask("deepspeed", "merge", file, "--for", "transfer") == transfer


def test_a_sweep_of_a_mount_tells_the_daemon_of_its_job(host):
    host.give(JOBS[1])
    host.daemon.reload(host.configuration(JOBS[0]))
    assert host.served() is None and "tunectl autotune" in host.daemon.tunectl("mounts").stdout
    own = host.ask("sweep", "swap", *BRIEF)
    host.daemon.restart()
    assert own and host.served() == own
    rated = host.configuration(JOBS[0]).replace("parameters", "endurance = 7P\nparameters")
    host.daemon.reload(rated)
    assert host.served() == own


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_drives_results_the_newer_is_imported(host, order):
    result = {**host.results["transfer"], "warnings": []}
    older = {**result, "measured_at": result["measured_at"] - 10}
    results = [{"mount": str(run), "recommendation": {**found, "run": run}}
               for run, found in enumerate([older, result][::order], 1)]
    for outcome in "imported", "unchanged":
        arrivals = host.daemon.json("import", "-", "--to", host.directory,
                                    input=json.dumps({**host.export, "results": results}))
        assert [item["outcome"] for item in arrivals["results"]] == ["kept", outcome][::order]
        assert host.daemon.json("recommend", host.directory)["measured_at"] == result["measured_at"]


def test_the_ranks_that_were_swept_last_answer(host):
    host.give(1, io_size=400 * MIB)
    newer = host.give(8, io_size=400 * MIB)
    host.give(1, io_size=MIB)
    assert host.served() == newer


def test_an_export_keeps_its_warnings_and_grows_old(host, home):
    def merge(status):
        (home / "export.json").write_text(json.dumps(export))
        return json.loads(without_daemon(home, "merge", "-", "--from", home / "export.json",
                                         "--json", input="{}", status=status).stdout)

    host.give(1)
    host.configure(2)
    assert host.daemon.call("ListMounts")["mounts"][0]["state"] == "mismatch" and host.served()
    assert 'state="mismatch"} 1' in host.daemon.tunectl("recommend", "swap", "--format",
                                                        "prometheus").stdout
    export = host.daemon.json("export")
    assert list(warnings(merge(0))) == ["other_workload"]
    export["results"][0]["recommendation"]["measured_at"] = int(time.time()) - 200 * 86400
    assert "max_age" in merge(4)["stale_reasons"][0]
    export["ageless"] = True
    merge(0)


def test_an_import_gives_the_answer_that_its_host_gave(host, start_daemon):
    for ranks in 2, 4, 3:
        host.give(ranks)
    other = start_daemon(name="other")
    export = host.daemon.json("export")
    export["results"].reverse()
    other.tunectl("import", "-", "--to", host.directory, input=json.dumps(export))
    assert other.json("recommend", host.directory)["workload"]["ranks"] == 3


def test_a_read_only_drive_has_no_fresh_answer(daemon, simulated_disk):
    disk = simulated_disk()
    daemon.sweep(disk.path)
    run(["mount", "-o", "remount,ro", disk.path])
    assert daemon.json("recommend", disk.path, status=4)["stale_reasons"] == [
        "the drive is failing: its filesystem is read-only"]
    assert daemon.call("ListMounts")["mounts"][0]["state"] == "failing"


def test_each_postgresql_keeps_its_own_answer(start_daemon, directory, home):
    old, new = install(home / "15", "15.2", "rewarding"), install(home / "18", "18.0", "rewarding")
    daemon = start_daemon(f"[daemon]\npublish_directory = {home}/out\n[mount db]\nfor = postgres\n"
                          f"path = {directory}\npg_bindir = {old}\nallow_root_filesystem = yes\n")
    own = sweep(daemon, directory, old, "--time", "10s")
    result = daemon.tunectl("sweep", directory, "--pg-bindir", new, "--max-write", "160M",
                            "--time", "10s")
    assert "keeps its answer" in result.stderr
    daemon.restart()
    assert daemon.json("recommend", "db", "--for", "postgres") == own
    assert json.loads((home / "out/db@postgres.json").read_text()) == own
    assert "PostgreSQL 15.2" in advice(daemon, directory)
    assert daemon.json("recommend", "db", "--pg-bindir", new)["postgres"]["server"]["major"] == 18

    daemon.reload("")
    more = sweep(daemon, directory, old, "--clients", 4, "--max-write", "256M", "--time", "10s")
    assert daemon.json("recommend", directory, "--for", "postgres") == more
