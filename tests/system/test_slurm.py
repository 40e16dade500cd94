"""The scripts in contrib/slurm, called by a real Slurm."""
import os
import re
import signal
import subprocess

import pytest

from harness import MINUTE, TOP, text_so_far, until
from harness.daemon import ENDLESS, run
from harness.simulated import DEEP
from harness.slurm import NODE, SCRIPTS, Slurm
from harness.training import TRACES, read_json

IDLE = "idle: none"


@pytest.fixture
def start_slurm(home, cleanup):
    def start(daemon, settings=""):
        return cleanup.enter_context(Slurm(home / "slurm", daemon, settings))
    return start


def holds(daemon):
    return daemon.call("GetStatus")["status"]["holds"]


@pytest.mark.root
@pytest.mark.slow
def test_tuning_gives_way_to_a_slurm_job(daemon, directory, start_slurm):
    slurm = start_slurm(daemon)
    until(lambda: slurm.node() == IDLE)
    sweep = daemon.submit(directory, *ENDLESS)
    daemon.wait_until_measuring(sweep)

    script = f"/usr/local/bin/tunectl status >{directory}/seen; sleep 600"
    job = slurm.run(f"sbatch --parsable --output /dev/null --wrap '{script}'").stdout.strip()
    until(lambda: text_so_far(directory / "seen"))
    assert f"slurm-{job}" in (directory / "seen").read_text()
    assert daemon.job(sweep)["state"] == "queued"

    # The health check releases a hold whose epilog was missed, and no other.
    for name in "maintenance", "slurm-4711":
        daemon.tunectl("hold", name)
    until(lambda: "slurm-4711" not in holds(daemon))
    assert sorted(holds(daemon)) == ["maintenance", f"slurm-{job}"]
    daemon.tunectl("release", "maintenance")

    # With the health check out of the way, only the epilog can release the job's hold.
    slurm.run(f"mount --bind /usr/bin/true {SCRIPTS}/health-check")
    slurm.run(f"scancel {job}")
    until(lambda: daemon.job(sweep)["state"] == "running")

    # Nor does a daemon that is down cost the cluster a job or a node.
    daemon.stop()
    assert slurm.run("srun echo ran").stdout == "ran\n"
    until(lambda: slurm.node() == IDLE)


@pytest.mark.root
@pytest.mark.slow
def test_a_job_tunes_its_config_from_the_survey_under_its_own_hold(start_daemon, simulated_disk,
                                                                   start_slurm, home):
    path = simulated_disk(**DEEP).path
    daemon = start_daemon(f"[mount scratch]\npath = {path}\nfor = deepspeed\nranks = 8\n")
    daemon.tunectl("autotune")
    config = (TRACES / "optimizer.config.json").read_text().replace("/mnt/nvme", str(path))
    (home / "ds_config.json").write_text(config)
    script = re.search(r"```sh\n(#!/bin/sh.*?)```", (TOP / "docs/slurm.md").read_text(), re.S)[1]
    # The node has no GPU, and this stands in for DeepSpeed.
    stand_in = (f"PATH=/usr/local/bin:$PATH TMPDIR={home} MODEL={TRACES}/trainer; export TMPDIR\n"
                "deepspeed() { tunectl status >held; cp $3 copy; mv copy seen; }")
    (home / "job.sh").write_text(re.sub("#SBATCH.*", stand_in, script))

    slurm = start_slurm(daemon)
    until(lambda: slurm.node() == IDLE)
    job = slurm.run(f"sbatch --parsable --chdir {home} {home}/job.sh").stdout.strip()
    until((home / "seen").exists)
    assert f"slurm-{job}" in (home / "held").read_text()
    assert read_json(home / "seen")["aio"]["queue_depth"] > 0
    assert (home / "ds_config.json").read_text() == config


@pytest.mark.slow
def test_a_slow_drive_drains_the_node(start_daemon, simulated_disk, start_slurm):
    disk = simulated_disk()
    daemon = start_daemon(f"[mount scratch]\npath = {disk.path}\nio_size = 4M\ntime = 2s")
    daemon.tunectl("autotune")
    disk.drive.set(slow=10)
    slurm = start_slurm(daemon, "AIOTUNE_CHECK_TIMEOUT=10min")
    until(lambda: slurm.node().startswith("drained: aiotune: a drive is slow or failing"))

    # Under a hold the last verdict stands, and an operator's reason is not replaced.
    daemon.tunectl("hold")
    slurm.run(f"scontrol update NodeName={NODE} State=DRAIN Reason=repair")
    assert "slow or failing" in slurm.run(f"{SCRIPTS}/health-check", status=1).stdout
    assert slurm.node() == "drained: repair"

    # A mended drive passes, and is then not measured again for a while.
    slurm.run(f"mount --bind /usr/bin/true {SCRIPTS}/health-check")
    until(lambda: slurm.run("pgrep -x health-check", status=None).returncode == 1)
    disk.drive.set(slow=1)
    daemon.tunectl("release")
    by_hand = "/usr/bin/env -i " + str(daemon.config.with_name("health-check"))
    run(["cp", SCRIPTS / "health-check", daemon.config.parent])
    until(lambda: all(job["ended_at"] for job in daemon.json("jobs")["jobs"]))
    slurm.run(by_hand)
    before = daemon.json("jobs")
    slurm.run(by_hand)
    assert daemon.json("jobs") == before


@pytest.mark.parametrize("strike, cause", [
    (lambda disk: disk.unmount(), "missing"), (lambda disk: disk.fill_up(), "is full"),
    (lambda disk: disk.set(eio=1), "Input/output error")], ids=["unmounted", "full", "fails"])
@pytest.mark.parametrize("tuned", [False, True])
def test_a_node_that_cannot_swap_is_not_healthy(start_daemon, simulated_disk, home, strike, cause,
                                                tuned):
    disk = simulated_disk(size_mib=96)
    daemon = start_daemon(f"[mount scratch]\npath = {disk.path}\nio_size = 4M\ntime = 1s")
    if tuned:
        daemon.tunectl("sweep", "scratch")
    # A running job holds all tuning, so no measurement can show the fault.
    daemon.tunectl("hold")
    check = [SCRIPTS / "health-check", "--no-drain"]
    # The last --timeout counts, so a busy host cannot use up the seconds that the probe gets.
    (home / "tunectl").write_text(f'#!/bin/sh\n[ "$2" != --probe ] || set -- "$@" --timeout 1min\n'
                                  f'exec {daemon.programs}/tunectl "$@"\n')
    (home / "tunectl").chmod(0o755)
    environment = {"AIOTUNE_SOCKET": str(daemon.socket), "PATH": str(home)}
    run(check, env=environment)
    strike(disk)
    assert "missing, full or failing" in run(check, 1, env=environment).stdout
    assert cause in str(daemon.json("check", "--probe", status=5))


def test_a_stalled_drive_is_found_while_a_good_verdict_stands(start_daemon, model_disk, home):
    disk = model_disk(size_mib=96)
    daemon = start_daemon(f"[mount scratch]\npath = {disk.path}\nio_size = 4M\ntime = 1s")
    daemon.tunectl("sweep", "scratch")
    # With this find, the last good check always seems recent.
    (home / "find").write_text("#!/bin/sh\necho recent\n")
    (home / "find").chmod(0o755)
    environment = {"AIOTUNE_SOCKET": str(daemon.socket), "PATH": f"{home}:{daemon.programs}"}
    with disk.stalled(), subprocess.Popen([SCRIPTS / "health-check", "--no-drain"],
                                          env=environment) as check:
        until(lambda: len(daemon.json("jobs")["jobs"]) == 2)
        until(lambda: (job := daemon.job(2))["message"] or job["state"] != "queued")
        daemon.pass_time(MINUTE)
        assert check.wait() == 1
    until(lambda: not daemon.workers())


def test_a_prolog_sets_a_time_limit_and_outlasts_a_stuck_daemon(daemon, home):
    (home / "bin").mkdir()
    (home / "bin/logger").write_text('#!/bin/sh\necho "$@"\n')
    # The scripts' own limit of ten seconds would only make the test longer.
    (home / "bin/timeout").write_text('#!/bin/sh\nshift\nexec /usr/bin/timeout 0.2 "$@"\n')
    for program in (home / "bin").iterdir():
        program.chmod(0o755)
    environment = {"AIOTUNE_SOCKET": str(daemon.socket), "SLURM_JOB_ID": "7"}
    run([SCRIPTS / "prolog"], env={**environment, "PATH": str(daemon.programs)})
    assert "ends in 7 days" in daemon.tunectl("status").stdout

    os.kill(daemon.pid, signal.SIGSTOP)
    try:
        for script in "prolog", "epilog":
            said = run([SCRIPTS / script], env={**environment,
                                                "PATH": f"{home}/bin:{daemon.programs}"})
            assert "could not" in said.stdout and "job 7" in said.stdout
    finally:
        os.kill(daemon.pid, signal.SIGCONT)
