"""Sweeps for a DeepSpeed job, from its config and its model."""
import contextlib
import json
import os
import shutil
import signal
import struct
from pathlib import Path

import pytest

from harness import GIB, MIB, until, warnings
from harness.bench import scratch
from harness.daemon import Daemon, run
from harness.training import (LARGEST_PLAN, LLAMA_70B, SHAPES, TRACES, job_options,
                              write_safetensors)
from harness.varlink import frame

BRIEF = ("--time", "4s", "--max-write", "400M")
SMALL_LLAMA = {**LLAMA_70B, "hidden_size": 1024, "intermediate_size": 2752, "num_hidden_layers": 4,
               "num_attention_heads": 16, "num_key_value_heads": 4, "vocab_size": 8000}


def traced_bytes(name, verb):
    lines = map(str.split, (TRACES / f"{name}.trace").read_text().splitlines())
    return sum(int(words[3]) for words in lines if words[1] == verb)


def write_config(path, nvme_path, name="optimizer", **top_level):
    text = (TRACES / f"{name}.config.json").read_text().replace("/mnt/nvme", str(nvme_path))
    path.write_text(json.dumps({**json.loads(text), **top_level}))
    return path


def digest(daemon, directory, model):
    plan = daemon.json("sweep", directory, "--dry-run", "--model", model,
                       "--ds-config", TRACES / "optimizer.config.json")
    return plan["workload"]["job"]["digest"]


@pytest.fixture(scope="module")
def tuned(programs):
    """A daemon that has swept for the job two-ranks: (daemon, home, options, result)."""
    with scratch() as home, Daemon(home / "daemon", programs=programs) as daemon:
        config = write_config(home / "ds.json", home / "not/made", "two-ranks")
        options = ["--ds-config", config, "--ranks", 2,
                   "--model", write_safetensors(home / "<b>.safetensors")]
        yield daemon, home, options, daemon.json("sweep", *options, *BRIEF, "--endurance", "3500T")


def test_a_sweep_predicts_the_step_of_all_ranks(tuned):
    _, home, _, result = tuned
    step = result["step"]
    assert not (home / "not").exists()
    assert result["workload"]["profile"] == "deepspeed" and result["aio"]["block_size"] <= MIB
    # More threads pad the files a little more.
    for key, verb in ("read_bytes", "read"), ("written_bytes", "write"):
        assert step[key] == pytest.approx(2 * traced_bytes("two-ranks", verb), rel=0.002)
    # The brief sweep wrote less than one step does.
    assert 0 < step["low"] <= step["seconds"] and step["high"] is None
    assert [stream["name"] for stream in step["streams"]] == ["state", "gradients", "parameters"]
    assert sum(stream["read_seconds"] + stream["write_seconds"] for stream in step["streams"]) \
        == pytest.approx(step["seconds"], rel=0.001)


def test_the_answer_is_found_by_its_job_and_no_other(tuned):
    daemon, home, options, result = tuned
    assert daemon.json("recommend", *options)["step"] == result["step"]
    text = daemon.tunectl("recommend", *options, "--endurance", "7PB").stdout
    assert f"allows {7 * 10**15 // result['step']['written_bytes']} steps" in text
    assert "at least" in text and "TB written for 1,000 steps" in text
    daemon.tunectl("recommend", *options, "--ranks", 4, status=3)
    daemon.tunectl("recommend", home, *job_options("optimizer", home), status=3)
    page = daemon.tunectl("report", home, *options).stdout
    assert "s of I/O" in page and "&#60;b&#62;.safetensors" in page


def test_a_merge_keeps_the_jobs_answer(tuned):
    daemon, home, options, result = tuned
    merged = shutil.copy(home / "ds.json", home / "merged.json")
    daemon.tunectl("deepspeed", "merge", merged, *options[2:])
    assert json.loads(merged.read_text())["aio"]["queue_depth"] == result["aio"]["queue_depth"]
    assert daemon.json("recommend", *options, "--ds-config", merged)["run"] == result["run"]


def test_a_check_measures_the_job(tuned):
    daemon, home, _, result = tuned
    check = daemon.json("check", home)["check"]
    assert check["workload"] == result["workload"] and check["aio"] == result["aio"]
    assert check["read"]["bytes_per_second"] > 0 and check["write"]["bytes_per_second"] > 0


def test_an_export_carries_the_job(tuned, start_daemon, home):
    daemon, directory, options, result = tuned
    (home / "export.json").write_text(daemon.tunectl("export", directory).stdout)
    other = start_daemon()
    other.tunectl("register", directory)
    other.tunectl("import", home / "export.json")
    imported = other.json("recommend", *options)
    assert (imported["step"], imported["training"]) == (result["step"], result["training"])


def test_every_form_of_a_model_is_the_same_job(tuned, home):
    daemon, directory, *_ = tuned
    names = list(SHAPES)
    (home / "shards").mkdir()
    for number, part in (1, names[:20]), (2, names[20:]):
        write_safetensors(home / f"shards/model-0000{number}-of-00002.safetensors",
                          {name: SHAPES[name] for name in part})
    (home / "config.json").write_text("\ufeff" + json.dumps(SMALL_LLAMA))
    whole = write_safetensors(home / "shards.bin")
    forms = whole, home / "shards", home / "config.json", home
    assert len({digest(daemon, directory, model) for model in forms}) == 1

    # With an index, other files in the folder are no part of the model.
    write_safetensors(home / "shards/consolidated.safetensors")
    index = {name: f"model-0000{1 + (i >= 20)}-of-00002.safetensors"
             for i, name in enumerate(names)}
    (home / "shards/model.safetensors.index.json").write_text(json.dumps({"weight_map": index}))
    assert digest(daemon, directory, home / "shards") == digest(daemon, directory, whole)


def test_a_large_model_costs_what_a_small_one_does(tuned, home):
    daemon, directory, options, _ = tuned
    (home / "config.json").write_text(json.dumps(LLAMA_70B))
    common = "sweep", directory, "--dry-run", *options[:2], "--ranks", 8
    large = daemon.json(*common, "--model", home)
    small = daemon.tunectl("--json", *common, "--parameters", "350M")
    assert "assuming a usual shape" in small.stderr
    assert "68.98B parameters" in large["workload"]["job"]["label"]
    for key in "time_usec", "max_write_bytes", "space_bytes", "memory_bytes":
        assert large[key] == json.loads(small.stdout)[key]
    assert large["memory_bytes"] < GIB


def header(tensors):
    text = json.dumps(tensors).encode()
    return struct.pack("<Q", len(text)) + text


def tensor(shape, size, dtype="BF16"):
    return header({"w": {"dtype": dtype, "shape": shape, "data_offsets": [0, size]}})


@pytest.mark.parametrize("name, content, message", [
    ("m.safetensors", b"", "truncated"),
    ("m.safetensors", tensor([4], 8)[:-9], "header is truncated"),
    ("m.safetensors", b"\xff" * 64, "absurd length"),
    ("m.safetensors", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ("m.safetensors", struct.pack("<Q", 3) + b"{x}", "not valid JSON"),
    ("m.safetensors", header({}), "no tensors"),
    ("m.safetensors", header({"w": 1}), "no dtype"),
    ("m.safetensors", tensor([1 << 40, 1 << 40], 8), "absurd shape"),
    ("m.safetensors", tensor([-4], 8), "whole numbers"),
    ("m.safetensors", tensor([1 << 30], 8), "by its data_offsets"),
    ("m.safetensors", tensor([4], 16, "I32"), "quantized"),
    ("m.safetensors", tensor([4], 8), "swaps nothing"),
    ("m-00001-of-00003.safetensors", tensor([1 << 20], 2 << 20), "only 1 of its 3 shards"),
    ("index.json", b'{"weight_map": {"w": "gone.safetensors"}}', "gone.safetensors: No such"),
    ("config.json", b'{"model_type": "mamba"}', 'architecture "mamba" is unknown'),
    ("config.json", b'{"model_type": "llama"}', "no vocab_size"),
    ("config.json", json.dumps({**LLAMA_70B, "hidden_size": 0}).encode(), "hidden_size is 0"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_model_gets_a_clear_error(tuned, home, name, content, message):
    daemon, _, options, _ = tuned
    (home / name).write_bytes(content)
    result = daemon.tunectl("sweep", *options, "--model", home / name, status=1)
    assert message in result.stderr


@pytest.mark.parametrize("zero, message", [
    ({"stage": 3, "offload_optimizer": {"device": "cpu"}}, "swaps nothing: neither"),
    ({"stage": 2, "offload_optimizer": {"device": "nvme"}}, "swaps nothing: only ZeRO stage 3"),
    ({"stage": 3, "offload_param": {"device": "nvme"}, "offload_optimizer": {"device": "cpu"}},
     "fit in offload_param.max_in_cpu"),
    ({"stage": 3, "offload_optimizer": {"device": "nvme"}, "sub_group_size": "big"},
     'sub_group_size is "big"'),
])
def test_a_bad_config_gets_a_clear_error(tuned, home, zero, message):
    daemon, directory, options, _ = tuned
    (home / "ds.json").write_text(json.dumps({"zero_optimization": zero}))
    result = daemon.tunectl("sweep", directory, *options, "--ds-config", home / "ds.json", status=1)
    assert message in result.stderr


def test_options_that_do_not_suit_a_job_are_refused(tuned):
    daemon, directory, options, _ = tuned
    for words, message in [(options[:2], "--model PATH"),
                           (options[2:], "needs --ds-config"),
                           ([*options, "--parameters", "7B"], "choose one"),
                           ([*options[:2], "--parameters", "7"], "such as 350M or 7B"),
                           ([*options, "--endurance", "3500"], "such as 3500T"),
                           ([*options, "--engine", "io_uring"], "libaio"),
                           ([*options, "--io-size", "1G"], "--io-size"),
                           (["--for", "deepspeed", "--sustained"],
                            "looks for the cliff by itself")]:
        assert message in daemon.tunectl("sweep", directory, *words, status=2).stderr


def test_a_large_block_needs_leave_and_states_its_memory(daemon, directory, home):
    grid = {"block_size": ["8M"], "queue_depth": [2], "io_parallel": [1],
            "single_submit": [False], "sequential_requests": [False]}
    (home / "grid.json").write_text(json.dumps(grid))
    options = [directory, *job_options("optimizer", home), "--sweep-config", home / "grid.json"]
    assert "--max-block" in daemon.tunectl("sweep", *options, status=1).stderr
    step = daemon.json("sweep", *options, *BRIEF, "--max-block", "8M")["step"]
    assert step["unswapped_bytes"] == 40 * MIB
    assert step["written_bytes"] == traced_bytes("optimizer", "write") - 40 * MIB
    assert "keeps 40 MiB of tensors" in daemon.tunectl("recommend", *options).stdout


def test_no_advice_breaks_a_job_on_4k_sectors(model_disk, daemon, home):
    disk = model_disk(sector=4096)
    config = write_config(home / "ds.json", disk.path, aio={"intra_op_parallelism": 4})
    options = [*job_options("optimizer", home), "--ds-config", config]
    result = daemon.json("sweep", *options, *BRIEF)
    assert result["aio"]["threads"] == 1 and "present_fails" in warnings(result)
    trials = daemon.call("GetRun", run=result["run"], trials=True)["trials"]
    assert {trial["aio"]["threads"] for trial in trials if trial["phase"] != "fill"} == {1}
    refusal = daemon.tunectl("sweep", *options, "--ranks", 2, status=1).stderr
    assert "fails on this device with every setting" in refusal and "whole sectors" in refusal


def test_a_pipelined_job_does_its_io_on_a_real_device(model_disk, daemon, home):
    disk = model_disk()
    before = disk.counters()
    result = daemon.json("sweep", disk.path, *job_options("pipelined", home), *BRIEF)
    cost = daemon.json("show", result["run"])["run"]["cost"]
    read, written = (now - then for now, then in zip(disk.counters(), before))
    assert 0 < cost["read_bytes"] <= read and 0 < cost["written_bytes"] <= written <= 400 * MIB
    assert not {"busy", "not_direct", "skipped"} & set(warnings(result))


@pytest.mark.slow
def test_a_long_plan_holds_up_no_other_call(start_daemon, directory):
    daemon = start_daemon("[limits]\nlookup_timeout = 1h")
    daemon.tunectl("register", directory)
    with daemon.connect() as planner:
        planner.send(frame("PlanSweep", {"paths": [str(directory)], **LARGEST_PLAN}))

        def busy_workers():
            """Those that have had a tenth of a second of CPU time, which no look-up takes."""
            with contextlib.suppress(OSError):
                return [pid for pid in daemon.workers()
                        if int(Path(f"/proc/{pid}/stat").read_text().split()[13]) >= 10]
        [worker] = until(busy_workers)
        os.kill(worker, signal.SIGSTOP)
        assert daemon.call("GetStatus")["status"]["connections"] == 2
        os.kill(worker, signal.SIGCONT)
        assert planner.reply("PlanSweep")["plan"]["candidates"] > 100


@pytest.mark.slow
def test_a_sustained_sweep_writes_to_ever_new_places(model_disk, daemon, home):
    disk = model_disk(size_mib=2048)
    disk.drive.set(write_mibs=400)
    config = write_config(home / "ds.json", disk.path)
    job = daemon.submit("--ds-config", config, "--parameters", "1B", "--sustained", "--time", "1h")

    def written_bytes():
        """Reserved blocks count as holes until they are written."""
        total = 0
        for link in [fd for pid in daemon.workers() for fd in Path(f"/proc/{pid}/fd").iterdir()]:
            with contextlib.suppress(OSError):
                if link.is_file() and link.stat().st_dev == disk.path.stat().st_dev:
                    extents = run(["filefrag", "-vk", link], None).stdout.splitlines()
                    total += sum(int(line.split(":")[3]) << 10 for line in extents
                                 if ".." in line and "unwritten" not in line)
        return total
    assert until(lambda: written_bytes() > 400 * MIB)
    daemon.tunectl("cancel", job)


def test_a_configured_mount_is_swept_once_for_each_job(simulated_disk, start_daemon, home):
    directory = simulated_disk().path
    config = write_config(home / "ds.json", directory)
    daemon = start_daemon(f"[mount swap]\npath = {directory}\nds_config = {config}\n"
                          "parameters = 100M\ntime = 4s\nmax_write = 200M\n")
    first, = daemon.json("autotune")["mounts"]
    assert first["recommendation"]["training"]["assumed_shape"]
    daemon.restart()
    again, = daemon.json("autotune")["mounts"]
    assert again["recommendation"]["run"] == first["recommendation"]["run"]

    write_config(config, directory, "pipelined")
    changed, = daemon.json("autotune")["mounts"]
    assert changed["recommendation"]["training"]["optimizer"]["pipeline_read"]
    assert daemon.json("recommend", "swap")["run"] == changed["recommendation"]["run"]
    config.unlink()
    assert "ds.json" in daemon.tunectl("autotune", status=1).stderr
