"""tunectl deepspeed check. tests/deepspeed has the configs with faults."""
import json
import os
import re
from pathlib import Path

import pytest

from harness import MIB
from harness.configs import (AIO, CONFIGS, answer, memlock_limit, offloading, paste, tuned_daemon,
                             without_daemon)
from harness.daemon import run
from harness.training import TRACES, write_safetensors

AIO_MAX = int(Path("/proc/sys/fs/aio-max-nr").read_text())
ONE_THREAD = {**AIO, "thread_count": 1, "intra_op_parallelism": 1}


@pytest.fixture(scope="module")
def tuned(programs):
    with tuned_daemon(programs) as daemon:
        yield daemon


def findings_of(result):
    assert result.stdout, result.stderr
    findings = json.loads(result.stdout)["findings"]
    assert result.returncode == (5 if any(f["severity"] == "problem" for f in findings) else 0)
    return findings


def check(daemon, file, *words, prefix=(), **options):
    command = daemon.tunectl_command("--json", "deepspeed", "check", file, *words)
    return findings_of(run([*prefix, *command], None, **options))


def check_from(home, source, file, *words):
    (home / "answer.json").write_text(json.dumps(source))
    return findings_of(without_daemon(home, "check", file, "--json", "--from", home / "answer.json",
                                      *words, status=None))


def problems(findings, leave_out=()):
    return [(f["code"], f["consequence"]) for f in findings
            if f["severity"] == "problem" and f["code"] not in leave_out]


def only(findings, code):
    found, = (finding for finding in findings if finding["code"] == code)
    return found


def sample(name, home):
    (home / name).write_text((CONFIGS / name).read_text().replace("/mnt/nvme", str(home)))
    return home / name


@pytest.mark.parametrize("name, expected", {
    "refused-offload-key.json": [
        ("refused", 'line 5: .*offload_optimizer has no key "buffer_size" in DeepSpeed 0.19.6; it '
                    "belongs in offload_param")],
    "refused-offload-value.json": [("refused", 'line 8: .*buffer_size .*"250_000_000,"'),
                                   ("refused", 'line 9: .*pin_memory .*"True,"')],
    "misplaced-aio.json": [("refused", "line 6: DeepSpeed refuses the file: .*top level"),
                           ("no_effect", "line 6: this does nothing: .*aio.threads.*thread_count"),
                           ("crash", 'line 6: the job will crash: aio.block_size .*"262144"')],
    "no-nvme-path.json": [("crash", "line 3: .*no nvme_path")],
    "path-not-directory.json": [("crash", "line 3: .*/dev/nvme0n1 is .*not a directory")],
    "nvme-unused.json": [("no_effect", "line 5: .*stage 2 .*sends nothing to the drive")],
    "pinned-memory.json": [("crash", ".*1 rank would lock 1.46 TiB .*This host has .*iB of memory, "
                                     "and the memlock limit is")],
}.items())
def test_each_kind_of_fault(tuned, home, name, expected):
    found = [f for f in check(tuned, sample(name, home))
             if f["severity"] == "problem" and f["code"] not in ("not_recommended", "memlock")]
    assert [f["consequence"] for f in found] == [consequence for consequence, _ in expected]
    for finding, (_, pattern) in zip(found, expected):
        assert re.match(pattern, finding["message"]), finding


def test_a_path_that_is_not_made_yet_stands_for_its_parent(tuned, home):
    file = sample("path-not-made.json", home)
    paste(tuned, only(check(tuned, file), "not_recommended")["fix"])
    assert json.loads(file.read_text())["aio"] == AIO and not (home / "job-4711").exists()
    assert problems(check(tuned, file), ["memlock"]) == []


def test_a_nested_config_is_checked_and_merged_where_it_is(tuned, home):
    file = sample("wrapped-config.json", home)
    found = check(tuned, file)
    assert "deepspeed_config" in only(found, "nested")["message"]
    assert only(found, "not_recommended")["severity"] == "problem"
    paste(tuned, only(found, "not_recommended")["fix"])
    merged = json.loads(file.read_text())
    assert "aio" not in merged and merged["deepspeed_config"]["aio"] == AIO

    merged["deepspeed_config"]["zero_optimization"]["stage"] = 4
    file.write_text(json.dumps({**merged, "aio": AIO}))
    assert problems(check(tuned, file), ["memlock"]) == [("ignored_key", "no_effect"),
                                                         ("invalid_value", "refused")]


def test_an_answer_for_host_memory_is_not_for_gds(tuned, home):
    file = sample("gds-overwritten.json", home)
    before = file.read_text()
    assert "host memory" in tuned.tunectl("deepspeed", "merge", file, status=1).stderr
    assert file.read_text() == before
    found = check(tuned, file)
    assert "host memory" in only(found, "no_recommendation")["message"]
    assert not any("merge" in (finding["fix"] or "") for finding in found)


@pytest.mark.parametrize("action", ["check", "merge"])
def test_accelerates_config_is_explained(tuned, home, action):
    file = sample("accelerate.yaml", home)
    before = file.read_text()
    message = tuned.tunectl("deepspeed", action, file, "--from", home, status=1).stderr
    assert "Accelerate" in message and "deepspeed_config_file" in message
    assert file.read_text() == before


def test_refusals_agree_with_deepspeeds_parser(home):
    cases = [json.loads(line) for line in (CONFIGS / "verdicts.jsonl").read_text().splitlines()]
    assert 100 < sum(case["error"] is None for case in cases) < len(cases) - 100
    for case in cases:
        result = without_daemon(home, "check", "-", input=case["config"], status=None)
        refused = "DeepSpeed refuses the file" in result.stdout + result.stderr
        assert refused == (case["error"] is not None), case


@pytest.mark.parametrize("changes, expected", [
    ({}, []),
    ({"aio": {**AIO, "num_threads": 2}}, [("ignored_key", "no_effect")]),
    ({"aio": {**AIO, "thread_count": 1}}, [("thread_key", "no_effect")]),
    ({"aio": {**AIO, "single_submit": "false"}}, [("not_a_boolean", "crash")]),
    ({"aio": {**AIO, "use_gds": "false"}}, [("not_a_boolean", None)]),
    ({"aio": {**AIO, "block_size": "1M"}}, [("not_an_integer", "crash")]),
    ({"aio": {**AIO, "block_size": 1e6}}, [("alignment", "crash"), ("not_recommended", None)]),
    ({"aio": {**AIO, "queue_depth": AIO_MAX}}, [("not_recommended", None), ("aio_limit", "crash")]),
    ({"aio": "auto"}, [("not_an_object", "refused")]),
    ({"offload_param": {"device": "nvme"}}, [("ignored_key", "no_effect")]),
    ({"zero": {"stage": "3", "overlap_comm": "yes", "reduce_bucket_size": "auto"}}, []),
    ({"zero": {"cpu_offload": True}}, [("conflicting_keys", "refused")]),
], ids=range(12))
def test_codes_and_consequences(tuned, home, changes, expected):
    file = offloading(home / "config", home, **{"aio": AIO, **changes})
    assert problems(check(tuned, file)) == expected


def test_every_typo_is_named_with_its_line_and_the_key_that_was_meant(tuned, home):
    (home / "config").write_text("""train_batch_size: 8
        optimizer: {type: "AdamW"}
        zero_optimization: {
            stage: 3
            stage3_max_live_params: 1e9
            offload_optimizer: {
                device: nvme
                pipline_read: true
                buffer_count: 3
                colour: red
            }
        }
        AIO: {}""")
    text = tuned.tunectl("deepspeed", "check", home / "config", status=5).stdout
    for pattern in ("line 5: .*did you mean stage3_max_live_parameters", "line 7: .*no nvme_path",
                    "line 8: .*did you mean pipeline_read", "line 9: .*Adam needs at least 4",
                    'line 10: .*"colour" in DeepSpeed 0.19.6\n', "line 13: .*did you mean aio"):
        assert re.search(pattern, text), pattern


@pytest.mark.parametrize("low, expected", [(1.6, [("not_recommended", "slow")]), (0.9, [])])
def test_slow_is_said_only_if_the_interval_shows_it(tuned, home, low, expected):
    source = answer(tuned, home, gain_over_default={"ratio": 2, "low": low, "high": 2.5})
    found = check_from(home, source, offloading(home / "config", home, aio={"queue_depth": 8}))
    assert problems(found) == expected
    message = only(found, "not_recommended")["message"]
    assert ("50% of its speed (40% to 63%)" in message) == bool(expected) == ("slow" in message)


def test_no_problem_is_said_only_of_a_drive_that_was_seen(tuned, daemon, home):
    def verdict(result):
        return result.stdout.splitlines()[-1]

    file = offloading(home / "config", home, aio=AIO)
    assert verdict(tuned.tunectl("deepspeed", "check", file)) == "No problem was found."
    assert "not everything" in verdict(daemon.tunectl("deepspeed", "check", file))
    assert "drive was not checked" in verdict(without_daemon(home, "check", file))
    for elsewhere in "/no-such-mount/swap", "/mnt/no-such-mount", "$SCRATCH/swap", "auto":
        offloading(file, elsewhere, aio=AIO)
        assert "drive was not checked" in verdict(tuned.tunectl("deepspeed", "check", file))
        tuned.tunectl("deepspeed", "merge", file, status=1)


def test_a_drive_that_fstab_awaits_is_not_taken_for_its_parent(tuned, home):
    (home / "fstab").write_text(f"LABEL=swap {home}/nvme ext4 nofail 0 0\n")
    environment = {**os.environ, "LIBMOUNT_FSTAB": str(home / "fstab")}
    file = offloading(home / "config", home / "nvme/job", aio=AIO)
    assert problems(check(tuned, file, env=environment)) == [("missing", None)]
    assert "not mounted" in tuned.tunectl("deepspeed", "merge", file, env=environment,
                                          status=1).stderr


def test_the_hazards_of_a_drive_with_large_sectors(daemon, simulated_disk, home):
    disk = simulated_disk(sector=4096)
    file = offloading(home / "config", disk.path / "swap", aio=AIO)
    found = check(daemon, file, "--io-size", "1M")
    assert problems(found) == [("alignment", "crash")]
    fix = only(found, "alignment")["fix"]
    paste(daemon, fix.replace(" && ", " --time 1500ms --max-write 32M && "))
    assert json.loads(file.read_text())["aio"]["intra_op_parallelism"] == 1
    text = daemon.tunectl("deepspeed", "check", file).stdout
    assert "sectors of 4 KiB" in text and "No problem" not in text

    # DeepSpeed runs the recorded job on such a disk with 1 thread, and aborts with 4.
    recorded = json.loads((TRACES / "optimizer.config.json").read_text())
    model = "--from", disk.path, "--model", write_safetensors(home / "model.safetensors")
    for threads, expected in (1, []), (4, ["problem"]):
        aio = {"thread_count": threads, "intra_op_parallelism": threads}
        (home / "job").write_text(json.dumps({**recorded, "aio": aio}))
        found = check(daemon, home / "job", *model)
        assert [f["severity"] for f in found if f["code"] == "alignment"] == expected

    disk.unmount()
    assert problems(check(daemon, file)) == [("missing", None)]
    assert "not mounted" in daemon.tunectl("deepspeed", "merge", file, status=1).stderr
    disk.mount(disk.path, "-o", "data=journal")
    assert "direct_io" in dict(problems(check(daemon, file)))


def test_locked_memory_is_summed_over_ranks_only_for_the_host(tuned, home):
    def faults(buffer_size, ranks, **top):
        offload = {"device": "nvme", "nvme_path": str(home), "buffer_count": 2,
                   "buffer_size": buffer_size}
        file = offloading(home / "config", home, "offload_param", {"offload_param": offload},
                          aio={**ONE_THREAD, "queue_depth": 1}, **top)
        found = check(tuned, file, "--ranks", ranks, prefix=memlock_limit(MIB))
        return [code for code, _ in problems(found, ["not_recommended"])]

    assert faults(MIB // 8, 8) == [] and faults(MIB // 8 + 1, 1) == ["memlock"]
    assert faults(MIB // 4, 1, bf16={"enabled": True}) == []
    half_the_host = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 16
    assert faults(half_the_host, 1) == ["memlock"]
    assert faults(half_the_host, 3) == ["host_memory", "memlock"]


def test_a_fix_keeps_the_workload_and_ends_the_finding(tuned, daemon, home):
    export = tuned.json("export")
    export["results"] = [
        {"mount": "a", "recommendation": answer(tuned, home, aio={"queue_depth": depth},
                                                workload={"ranks": ranks, "io_size": size * MIB})}
        for depth, ranks, size in ((2, 4, 16), (3, 4, 400), (4, 1, 16), (5, 1, 400))]
    daemon.tunectl("import", "-", "--to", home, input=json.dumps(export))
    file = offloading(home / "it's a config", home, aio={"num_threads": 4, "queue_depth": 64})
    words = "deepspeed", "check", file, "--ranks", 4, "--io-size", "16M"
    fix, = re.findall("Fix +(tunectl deepspeed .*)", daemon.tunectl(*words, status=5).stdout)
    paste(daemon, fix)
    assert json.loads(file.read_text())["aio"]["queue_depth"] == 2
    assert "tunectl deepspeed" not in daemon.tunectl(*words).stdout


def test_hjson_with_auto_gets_a_note_for_the_trainers_sake(tuned, home):
    file = offloading(home / "config", home, zero={"reduce_bucket_size": "auto"}, aio=AIO)
    assert "not_json" not in [finding["code"] for finding in check(tuned, file)]
    file.write_text("# A comment\n" + file.read_text())
    assert "line 1" in only(check(tuned, file), "not_json")["message"]


def test_a_model_decides_how_many_buffers_fit_and_suffice(tuned, home):
    model = "--model", write_safetensors(home / "model.safetensors")
    recorded = json.loads((TRACES / "optimizer.config.json").read_text())
    source = answer(tuned, home)

    def faults(aio, *words, **offload):
        config = json.loads(json.dumps({**recorded, "aio": aio}))
        config["zero_optimization"]["offload_optimizer"].update(offload)
        (home / "config").write_text(json.dumps(config))
        return problems(check_from(home, source, home / "config", *words), ["memlock"])

    assert faults(ONE_THREAD, *model, pipeline_read=True) == [("few_buffers", "crash")]
    assert faults(ONE_THREAD, *model, pipeline_read=True, buffer_count=8) == []
    assert faults(ONE_THREAD, "--parameters", "70B", buffer_count=40000) == [
        ("host_memory", "crash")]

    offloading(home / "config", home, "offload_param")
    assert ("small_buffers", "crash") in problems(check(tuned, home / "config", "--parameters=7B"))
    (home / "model.safetensors").write_bytes(b"cut")
    assert "model.safetensors" in tuned.tunectl("deepspeed", "check", home / "config", *model,
                                                status=1).stderr


def test_a_model_selects_the_answer_for_that_very_job(daemon, home):
    model = "--model", write_safetensors(home / "model.safetensors")
    file = offloading(home / "config", home, zero={"sub_group_size": 2e7})
    daemon.sweep(home)
    assert "no result for this job" in daemon.tunectl("deepspeed", "merge", file, *model,
                                                      status=3).stderr
    (home / "grid").write_text('{"queue_depth": 7}')
    fix = only(check(daemon, file, *model), "no_recommendation")["fix"]
    paste(daemon, fix.replace(" && ", f" --sweep-config {home}/grid && "))
    assert json.loads(file.read_text())["aio"]["queue_depth"] == 7
    assert problems(check(daemon, file, *model), ["memlock"]) == []
    published = daemon.json("recommend", home, "--ds-config", file, *model)
    assert "no_recommendation" not in [f["code"] for f in check_from(home, published, file, *model)]
    daemon.tunectl("deepspeed", "merge", file, *model, "--ranks", 2, status=3)
    daemon.tunectl("deepspeed", "merge", file, "--parameters", "1B", status=3)
