"""One survey of a drive, and the answers that it gives for jobs that were never swept."""
import json
import shutil

import pytest

from harness import GIB, MIB
from harness.configs import answer_from, ask
from harness.simulated import DEEP
from harness.training import TRACES, job_options, read_json

SURVEY = "--for", "deepspeed"
LARGE_JOB = "--ds-config", TRACES / "optimizer.config.json", "--parameters", "7B"


def changed_export(survey, path, **device):
    export = read_json(survey)
    export["results"][0]["recommendation"]["device"].update(device)
    path.write_text(json.dumps(export))
    return path


def test_a_survey_answers_as_the_jobs_own_sweep_does(daemon, drive, home):
    drive.set(**DEEP)
    plan = daemon.json("sweep", home, *SURVEY, "--dry-run")
    assert (plan["time_usec"], plan["max_write_bytes"]) == (60_000_000, 8 * GIB)
    surveyed = daemon.json("sweep", home, *SURVEY)
    cost = daemon.json("show", surveyed["run"])["run"]["cost"]
    assert cost["written_bytes"] <= 8 * GIB and cost["duration_usec"] <= 60_000_000
    for name in "optimizer", "pipelined", "lora", "inference":
        options = home, *job_options(name, home)
        predicted = daemon.json("recommend", *options)
        assert predicted["from_survey"] and predicted["run"] == surveyed["run"]
        assert "from the drive's survey" in daemon.tunectl("report",
                                                           *options).stdout.replace("&#39;", "'")
        swept = daemon.json("sweep", *options)
        assert predicted["step"]["defaults"]["seconds"] \
            == pytest.approx(swept["step"]["defaults"]["seconds"], rel=0.15)
        assert predicted["step"]["seconds"] < 1.1 * swept["step"]["seconds"]
        assert daemon.json("recommend", *options)["run"] == swept["run"]


def test_with_no_model_the_survey_answers_in_place_of_a_transfer(daemon, home):
    surveyed = daemon.json("sweep", home, *SURVEY, "--ranks", 2)
    transfer = daemon.sweep(home)
    assert daemon.json("recommend", home)["run"] == surveyed["run"]
    assert daemon.json("recommend", home, "--for", "transfer")["run"] == transfer["run"]
    assert daemon.json("check", home)["check"]["verdict"] == "ok"


def test_any_ranks_up_to_the_surveys_are_answered_and_no_more(survey):
    seconds = [answer_from(survey, *LARGE_JOB, "--ranks", ranks, "--nodes",
                           24 // ranks)["step"]["seconds"]
               for ranks in (1, 2, 3, 4, 6, 8)]
    assert seconds == sorted(seconds)
    refusal = ask(survey, "recommend", *LARGE_JOB, "--ranks", 16, status=3).stderr
    assert "measured up to 8 ranks, and not 16" in refusal


def test_a_config_is_checked_and_merged_with_no_daemon_and_no_drive(survey, home):
    export = home / "export.json"
    export.write_text(json.dumps({**read_json(survey), "host": "another-host"}))
    config = shutil.copy(TRACES / "lora/ds_config.json", home / "ds.json")
    job = job_options("lora", home)[2:]
    assert "this is slow" in ask(export, "deepspeed", "check", config, *job, status=5).stdout
    assert "from the survey" in ask(export, "deepspeed", "merge", config, *job,
                                    "--keep-layout").stderr
    assert read_json(config)["aio"]["intra_op_parallelism"] == 1
    ask(export, "deepspeed", "merge", config, *job)
    assert "of another host" in ask(export, "deepspeed", "check", config, *job).stdout
    assert "s of I/O" in ask(export, "report", "--ds-config", config, *job).stdout


def test_no_answer_breaks_a_job_on_4k_sectors(survey, home):
    export = changed_export(survey, home / "export.json", sector_size=4096)
    fragile = answer_from(export, *job_options("optimizer", home))["from_survey"]["settings"]
    assert {setting["aio"]["threads"] for setting in fragile} == {1}
    sturdy = answer_from(export, *job_options("inference", home))["from_survey"]["settings"]
    assert max(setting["aio"]["threads"] for setting in sturdy) > 1
    assert answer_from(export, "--ranks", 4)["aio"]["threads"] == 1


def test_several_kinds_of_node_get_one_setting_and_a_step_each(survey, daemon, drive, home):
    drive.set(channels=4, channel_mibs=200, knee=6, thrash=0.25, read_mibs=700, write_mibs=550)
    daemon.tunectl("sweep", home, *SURVEY)
    (home / "narrow.json").write_text(daemon.tunectl("export").stdout)
    narrow = changed_export(home / "narrow.json", home / "narrow.json", model="Narrow")
    job = job_options("optimizer", home)
    both = answer_from(survey, *job, "--from", narrow)
    kinds = both["from_survey"]["kinds"]
    assert len(kinds) == 2 and both["step"]["seconds"] == max(kind["step"]["seconds"]
                                                              for kind in kinds)
    # Each kind's own setting loses more on the other than the shared one does on either.
    for own, other in (survey, narrow), (narrow, survey):
        setting = answer_from(own, *job)["aio"]
        assert all(known["of_best"]["ratio"] <= min(kind["of_best"] for kind in kinds) + 0.02
                   for known in answer_from(other, *job)["from_survey"]["settings"] if known["aio"]
                   == setting)
    assert "Narrow" in ask(survey, "recommend", "--from", narrow).stdout


def test_a_step_past_the_cliff_takes_the_sustained_rate(daemon, drive, home):
    drive.set(read_mibs=700, write_mibs=500, cache_mib=1024, drain_mibs=100)
    assert daemon.json("sweep", home, *SURVEY)["sustained"]["cliff_bytes"] > GIB
    config = read_json(LARGE_JOB[1])
    del config["zero_optimization"]["sub_group_size"]
    (home / "ds.json").write_text(json.dumps(config))
    step = daemon.json("recommend", home, *LARGE_JOB, "--ds-config", home / "ds.json")["step"]
    # The cache takes 1 GiB after each sub-group's reads.
    seconds = (step["read_bytes"] / 700 + (step["written_bytes"] - 7 * GIB) / 100) / MIB
    assert step["seconds"] == pytest.approx(seconds,
                                            rel=0.1) and step["low"] < seconds < step["high"]
    small = daemon.json("recommend", home, *job_options("lora", home))
    assert small["write"]["bytes_per_second"] > 250 * MIB


def test_a_step_beyond_every_measurement_is_a_lower_bound(survey, daemon, home):
    assert answer_from(survey, *LARGE_JOB)["step"]["high"] is None
    assert "at least" in ask(survey, "recommend", *LARGE_JOB).stdout
    assert daemon.json("sweep", home, *LARGE_JOB)["step"]["high"] is None
    assert answer_from(survey, *job_options("lora", home))["step"]["high"] > 0


def test_a_mount_is_surveyed_at_boot_and_publishes_that(start_daemon, simulated_disk, home):
    section = f"[mount swap]\npath = {simulated_disk().path}\nfor = deepspeed\nranks = 2\n"
    daemon = start_daemon(f"[daemon]\npublish_directory = {home}/published\n{section}")
    [mount] = daemon.json("autotune")["mounts"]
    assert mount["state"] == "tuned"
    job = job_options("two-ranks", home)
    step = daemon.json("recommend", "swap", *job)["step"]
    assert answer_from(home / "published/swap.json",
                       *job)["step"]["seconds"] == pytest.approx(step["seconds"])

    (home / "seed.json").write_text(daemon.tunectl("export").stdout)
    seeded = start_daemon(f"{section}seed = {home}/seed.json\n", "seeded")
    seeded.tunectl("autotune")
    assert seeded.json("recommend", "swap", *job)["source"] == "verified"


def test_the_answers_of_a_stale_survey_are_stale(survey, home):
    export = read_json(survey)
    export["results"][0]["recommendation"]["measured_at"] = 1
    (home / "export.json").write_text(json.dumps(export))
    assert answer_from(home / "export.json", *LARGE_JOB, status=4)["status"] == "stale"


def test_a_survey_that_no_drive_could_give_is_refused(survey, home):
    export = read_json(survey)
    export["results"][0]["recommendation"]["survey"]["rows"][0]["read"]["points"].reverse()
    (home / "export.json").write_text(json.dumps(export))
    assert "survey is out of range" in ask(home / "export.json", "recommend", status=1).stderr


def test_a_survey_does_its_io_on_a_real_device(model_disk, daemon):
    disk = model_disk(size_mib=512)
    before = disk.counters()
    result = daemon.json("sweep", disk.path, *SURVEY, "--ranks", 2, "--max-write", "400M", "--time",
                         "30s")
    cost = daemon.json("show", result["run"])["run"]["cost"]
    read, written = (now - then for now, then in zip(disk.counters(), before))
    assert 0 < cost["read_bytes"] <= read and 0 < cost["written_bytes"] <= 400 * MIB
    assert written >= cost["written_bytes"] and {row["ranks"]
                                                 for row in result["survey"]["rows"]} == {1, 2}
