"""tunectl record, on programs that replay the events of real DeepSpeed runs."""
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILD, MIB
from harness.configs import answer_from, ask
from harness.daemon import run
from harness.training import TRACES, TRAINER_JOBS, fake_job, job_options, read_json


def record(home, *words, **options):
    return run([BUILD / "tunectl", "--socket", home / "no-socket", "--json", "record",
                home / "swap",
                "--output", home / "job.json", *words], **options)


def make_folders(home):
    """A replay with no pauses would be over before a new folder is watched."""
    for kind in "optimizer", "bfloat16params":
        (home / "swap/zero_stage_3" / kind / "rank0").mkdir(parents=True)
    return home / "swap"


def assert_step(result, name, ranks=1):
    facts, step = read_json(TRACES / name / "facts.json"), json.loads(result.stdout)["step"]
    assert step["read_bytes"] == ranks * facts["read_bytes"]
    assert step["written_bytes"] == ranks * facts["written_bytes"]
    assert 0 <= step["io_share"] <= 1


@pytest.mark.parametrize("name", TRAINER_JOBS)
def test_three_steps_give_the_job_that_is_derived(survey, home, name):
    assert_step(record(home, "--", *fake_job(name, make_folders(home))), name)
    text = (home / "job.json").read_text()
    assert len(text) < 32 * 1024 and "/" not in text and "swp" not in text
    recording = json.loads(text)
    recording["step"].update(seconds=1000, io_share=0.9)
    (home / "job.json").write_text(json.dumps(recording))
    options = job_options(name, home)
    recorded = answer_from(survey, *options[:2], "--job", home / "job.json")
    derived = answer_from(survey, *options)
    assert recorded["aio"] == derived["aio"]
    assert recorded["step"]["seconds"] == pytest.approx(derived["step"]["seconds"])
    saved_seconds = derived["step"]["present"]["seconds"] - derived["step"]["seconds"]
    assert recorded["step"]["whole_seconds"] == pytest.approx(1000 - saved_seconds)


def test_it_ends_its_command_once_it_has_seen_enough(daemon, home):
    result = record(home, "--", *fake_job("lora", home / "swap", "--forever", ranks=2))
    assert_step(result, "lora", 2)
    assert not Path("/proc", re.search(r"started (\d+)", result.stderr)[1]).exists()
    [ranks] = read_json(home / "job.json")["ranks"]
    assert sorted(ranks["ranks"]) == [0, 1]
    assert [{"content": "state", "direction": "read", "bytes": 1703936, "count": 3,
             "overlapped_bytes": None}] in [batch["files"] for batch in ranks["batches"]]

    options = home, "--job", home / "job.json"
    swept = daemon.json("sweep", *options)
    assert swept["workload"]["ranks"] == 2 and daemon.json("recommend",
                                                           *options)["run"] == swept["run"]
    assert "recorded with 2 ranks" in daemon.tunectl("sweep", *options, "--ranks", 4,
                                                     status=2).stderr


def test_it_joins_a_running_job_and_leaves_that_running(home):
    with subprocess.Popen(fake_job("trainer", home / "swap", "--forever"),
                          stdout=subprocess.PIPE) as running:
        try:
            running.stdout.readline()
            assert_step(record(home), "trainer")
            assert running.poll() is None
        finally:
            running.kill()


def edited_events(home, name, edit):
    steps = re.split(r"(?m)^\d+ step\n", (TRACES / name / "run.events").read_text())[:-1]
    (home / "events").write_text("".join(f"{step}0 step\n" for step in edit(steps)))
    return home / "events"


def test_micro_batches_are_no_steps(home):
    def accumulate(steps):
        reads = "".join(line for line in steps[-1].splitlines(True) if "params" in line)
        return [steps[0], *[40 * reads + steps[-1]] * 3]
    events = edited_events(home, "lora", accumulate)
    step = json.loads(record(home, "--", *fake_job(events, make_folders(home))).stdout)["step"]
    assert (step["read_bytes"], step["written_bytes"]) == (41 * 118751232 + 5111808, 5111808)


def test_the_copy_of_a_checkpoint_is_no_part_of_a_step(home):
    def save_later(steps):
        writes = re.findall(r"open-write (\S+ \d+)", steps[-1])
        copy = "".join(f"0 open-read {file}\n0 close {file}\n" for file in writes)
        return [*steps, *[copy + steps[-1]] * 3]
    assert_step(record(home, "--", *fake_job(edited_events(home, "lora", save_later),
                                             make_folders(home))), "lora")


def test_a_larger_file_of_an_earlier_run_is_never_taken_at_its_size(home):
    left = make_folders(home) / "zero_stage_3/optimizer/rank0/exp_avg-39_54.tensor.swp"
    left.write_bytes(bytes(4 * MIB))
    refusal = record(home, "--", *fake_job("lora", home / "swap"), status=1).stderr
    assert "left from an earlier run" in refusal and not (home / "job.json").exists()


def test_the_gradients_bear_out_the_files_of_an_earlier_run(home):
    run(fake_job("experts", make_folders(home)))
    assert_step(record(home, "--", *fake_job("experts", home / "swap")), "experts")


def test_no_recording_comes_of_a_run_that_shows_no_step(home):
    swap = make_folders(home)
    flood = 1 + int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2
    lose = ("import os, signal; os.kill(os.getppid(), signal.SIGSTOP)\n"
            f"for _ in range({4 * flood}):\n"
            f"    open('{swap}/zero_stage_3/optimizer/rank0/x', 'w').close()\n"
            "os.kill(os.getppid(), signal.SIGCONT)")
    for words, message in [(["--", "true"], "exited with status 0, and the job swapped nothing"),
                           (["--time", "1s"], "--time ran out, and the job swapped nothing"),
                           (["--", *fake_job("trainer", swap, "--steps", 1)], "too short"),
                           (["--", sys.executable, "-c", lose], "dropped some of the job's events"),
                           (["--", home / "missing"], "cannot run")]:
        assert message in record(home, *words, status=1).stderr
        assert not (home / "job.json").exists()


def test_another_file_is_refused_before_the_command_runs(home):
    (home / "job.json").write_text("{}")
    assert "left as it is" in record(home, "--", "touch", home / "ran", status=1).stderr
    assert os.listdir(home) == ["job.json"]


@pytest.mark.parametrize("text, message", [
    ("{}", "not the output of tunectl record"), ('{"format": "aiotune-job", "version": 9}',
                                                 "newer"),
    ('{"format": "aiotune-job", "version": 1}', "step is missing")])
def test_a_bad_recording_gets_a_clear_error(survey, home, text, message):
    (home / "job.json").write_text(text)
    assert message in ask(survey, "recommend", "--job", home / "job.json", status=1).stderr
