"""Jobs that are derived from their files, against what DeepSpeed did with them."""
import json
import math
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import MIB
from harness.configs import answer_from, ask
from harness.daemon import run
from harness.training import (SHAPES, TRACES, TRAINER_JOBS, job_options, read_json,
                              write_safetensors)

OPTIMIZER = ["--ds-config", TRACES / "optimizer.config.json"]
RUNS = [json.loads(line) for line in (TRACES / "runs.jsonl").read_text().splitlines()]
DENSE = sum(map(math.prod, SHAPES.values()))


def moved(survey, *options):
    step = answer_from(survey, *options)["step"]["defaults"]
    return step["read_bytes"], step["written_bytes"]


def crashes(survey, config, *options):
    found = ask(survey, "--json", "deepspeed", "check", config, *options, status=None)
    return {finding["code"]: finding["message"] for finding in json.loads(found.stdout)["findings"]
            if finding["code"] == "prefetch_twice"
            or finding["consequence"] == "crash" and finding["code"] != "memlock"}


def job_of(survey, model, *options, **how):
    return answer_from(survey, *OPTIMIZER, "--model", model, *options, **how)["workload"]["job"]


def parameters(survey, model):
    job = answer_from(survey, *OPTIMIZER, "--model", model)["training"]
    return sum(block["repeat"] * run["count"] * run["elements"]
               for block in job["tensors"] for run in block["runs"])


def saved_model(name, home):
    folder = home / name
    folder.mkdir()
    shutil.copy(TRACES / name / "config.json", folder)
    write_safetensors(folder / "model.safetensors", read_json(TRACES / name / "tensors.json"))
    return folder


@pytest.mark.parametrize("name, kind", [("trainer", "full training"), ("lora", "LoRA training"),
                                        ("inference", "inference"), ("experts", "full training")])
def test_a_trainers_job_moves_what_was_recorded(survey, home, name, kind):
    facts = read_json(TRACES / name / "facts.json")
    options = job_options(name, home)
    assert moved(survey, *options) == (facts["read_bytes"], facts["written_bytes"])
    assert kind in ask(survey, "recommend", *options).stdout.splitlines()[1]
    assert answer_from(survey, *options, "--model", saved_model(name, home))["workload"] \
        == answer_from(survey, *options)["workload"]


def options_of(recorded, home):
    for name, key in (("config", "model"), ("ds", "ds_config"), ("adapter_config", "adapter")):
        (home / f"{name}.json").write_text(json.dumps(recorded[key]))
    adapter = ["--adapter", home / "adapter_config.json"] if recorded["adapter"] else []
    return ["--model", home / "config.json", *adapter, *recorded["options"]]


def test_other_jobs_move_what_deepspeed_did(survey, home):
    steps = [recorded for recorded in RUNS if "read_bytes" in recorded]
    assert len(steps) > 15
    for recorded in steps:
        read, written = moved(survey, *options_of(recorded, home), "--ds-config", home / "ds.json")
        assert read == pytest.approx(recorded["read_bytes"], rel=0.1), recorded
        assert written == recorded["written_bytes"], recorded


def test_a_crash_is_foreseen_exactly_where_deepspeed_had_one(survey, home):
    limits = [recorded for recorded in RUNS if "ran" in recorded]
    assert len(limits) >= 30
    for recorded in limits:
        options = options_of(recorded, home)
        assert bool(crashes(survey, home / "ds.json", *options)) != recorded["ran"], recorded


@pytest.mark.parametrize("name", ["trainer", "lora"])
def test_too_few_parameter_buffers_are_named_with_the_least_that_run(survey, home, name):
    facts = read_json(TRACES / name / "facts.json")
    options = "--model", TRACES / name, *TRAINER_JOBS[name]
    message = crashes(survey, TRACES / name / "crash.json", *options)["few_buffers"]
    assert f"needs {facts['least_buffer_count']}," in message
    config = read_json(TRACES / name / "crash.json")
    config["zero_optimization"]["stage3_max_reuse_distance"] = 0
    for count in 1, 2:
        config["zero_optimization"]["offload_param"]["buffer_count"] = count
        (home / "ds.json").write_text(json.dumps(config))
        assert bool(crashes(survey, home / "ds.json", *options)) \
            == (count < facts["least_buffer_count_without_reuse"])


def test_a_buffer_must_hold_a_share_of_the_fused_experts(survey, home):
    (home / "config.json").write_text(json.dumps({
        "model_type": "mixtral", "hidden_size": 4096, "intermediate_size": 14336,
        "num_hidden_layers": 32, "vocab_size": 32000, "num_attention_heads": 32,
        "num_key_value_heads": 8, "num_local_experts": 8}))
    found = crashes(survey, TRACES / "experts/ds_config.json", "--model", home, "--ranks", 8)
    assert "needs 117440512" in found["small_buffers"]


def test_swap_files_must_fit_and_may_reuse_those_of_the_last_run(survey, home, simulated_disk):
    disk = simulated_disk(size_mib=192)
    config = home / "ds.json"
    config.write_text((TRACES / "lora/ds_config.json").read_text().replace("/mnt/nvme",
                                                                           str(disk.path)))
    options = job_options("lora", home)[2:]
    assert not crashes(survey, config, *options)
    run(["fallocate", "-l", 100 * MIB, disk.path / "other"])
    assert "need 118 MiB" in crashes(survey, config, *options)["no_space"]
    (disk.path / "zero_stage_3").mkdir()
    (disk.path / "other").rename(disk.path / "zero_stage_3/0_param.tensor.swp")
    assert not crashes(survey, config, *options)


@pytest.mark.root
def test_buffers_must_fit_in_the_cgroups_memory(survey, home):
    # A namespace of its own lets the test put a limit where the kernel would have it.
    script = ("mount -t tmpfs none /sys/fs/cgroup && mkdir /sys/fs/cgroup/memory && "
              "echo 200000000 | tee /sys/fs/cgroup/memory.max "
              '>/sys/fs/cgroup/memory/memory.limit_in_bytes && exec "$@"')
    command = ask(survey, "deepspeed", "check", OPTIMIZER[1], "--model",
                  write_safetensors(home / "m.safetensors"), status=None).args
    said = run(["unshare", "--mount", "sh", "-c", script, "sh", *command], 5).stdout
    assert "cgroup allows 191 MiB" in said and "more than 322 MiB" in said


def test_two_parameter_groups_keep_a_job_whole_on_4k_sectors(survey, home):
    export = read_json(survey)
    export["results"][0]["recommendation"]["device"]["sector_size"] = 4096
    (home / "export.json").write_text(json.dumps(export))
    (home / "config.json").write_text(json.dumps({
        "model_type": "llama", "hidden_size": 4096, "intermediate_size": 11008,
        "num_hidden_layers": 32, "num_attention_heads": 32, "vocab_size": 32000}))
    config = read_json(OPTIMIZER[1])
    del config["zero_optimization"]["sub_group_size"]
    options = (home / "export.json", "recommend", "--ds-config", home / "ds.json",
               "--model", home, "--ranks", 8)
    (home / "ds.json").write_text(json.dumps(config))
    assert "fails on this device with every setting" in ask(*options, status=1).stderr
    del config["optimizer"]
    (home / "ds.json").write_text(json.dumps(config))
    ask(*options)


def test_an_adapter_is_one_job_in_any_form(survey, home):
    options = job_options("lora", home)
    expected = answer_from(survey, *options)["workload"]
    adapter = home / "adapter"
    adapter.mkdir()
    config = read_json(TRACES / "lora/adapter_config.json")
    (adapter / "adapter_config.json").write_text(json.dumps(config))
    write_safetensors(adapter / "adapter_model.safetensors",
                      read_json(TRACES / "lora/adapter_tensors.json"))
    assert answer_from(survey, *options, "--adapter", adapter)["workload"] == expected

    as_model = *options[:2], "--model", adapter
    refusal = ask(survey, "recommend", *as_model, status=2, cwd=home)
    assert "give the base with --model" in refusal.stderr
    config["base_model_name_or_path"] = str(saved_model("lora", home))
    (adapter / "adapter_config.json").write_text(json.dumps(config))
    assert answer_from(survey, *as_model)["workload"] == expected


@pytest.mark.parametrize("changes, message", [
    ({"peft_type": "IA3"}, "not LoRA"), ({"rank_pattern": {"q_proj": 4}}, "tunectl record"),
    ({"target_modules": ["nothing"]}, "match no module"), ({"r": 0}, "its r is not")])
def test_an_adapter_that_cannot_be_derived_is_refused(survey, home, changes, message):
    config = read_json(TRACES / "lora/adapter_config.json")
    (home / "adapter_config.json").write_text(json.dumps({**config, **changes}))
    assert message in ask(survey, "recommend", *job_options("lora", home), "--adapter", home,
                          status=1).stderr


def test_options_that_contradict_each_other_are_refused(survey, home):
    options = job_options("trainer", home)
    for words, message in [(["--inference"], "trains nothing"), (["--job", "j"], "whole job"),
                           (["--freeze", "encoder*"], "names are like model.layers."),
                           (["--freeze", "*"], "nothing to train")]:
        assert message in ask(survey, "recommend", *options, *words, status=2).stderr


def test_a_config_with_no_optimizer_is_taken_for_inference(survey, home):
    options = job_options("inference", home)
    assert "taken for inference" in ask(survey, "recommend", *options).stderr
    assert "max_in_cpu" in ask(survey, "recommend", *options, "--training", status=1).stderr


def test_a_model_is_counted_once_and_whole(survey, home):
    names = list(SHAPES)
    write_safetensors(home / "consolidated.safetensors",
                      {f"x.{name}": SHAPES[name] for name in names})
    for number, part in (1, names[:20]), (2, names[20:]):
        write_safetensors(home / f"model-0000{number}-of-00002.safetensors",
                          {name: SHAPES[name] for name in part})
    assert parameters(survey, home) == DENSE

    folder = home / "bin"
    folder.mkdir()
    (folder / "pytorch_model.bin").touch()
    write_safetensors(folder / "value_head.safetensors", {"v_head.weight": [1024, 1024]})
    assert "tunectl record" in ask(survey, "recommend", *OPTIMIZER, "--model", folder,
                                   status=1).stderr
    shutil.copy(TRACES / "lora/config.json", folder)
    assert job_of(survey, folder) == job_of(survey, TRACES / "lora")


def test_what_is_saved_and_not_loaded_does_not_count(survey, home):
    folder = saved_model("trainer", home)
    shapes = read_json(TRACES / "trainer/tensors.json")
    write_safetensors(folder / "model.safetensors", {
        **shapes, "lm_head.weight": shapes["model.embed_tokens.weight"],
        "mtp.fc.weight": [1024, 2048], "model.layers.3.eh_proj.weight": [1024, 2048]})
    assert job_of(survey, folder) == job_of(survey, TRACES / "trainer")


def test_a_mixture_of_8_bit_experts_has_the_usual_tensors(survey, home):
    folder = saved_model("experts", home)
    shapes = read_json(TRACES / "experts/tensors.json")
    scales = {f"{name}_scale": [1] for name in shapes if "proj" in name}
    write_safetensors(folder / "model.safetensors", {**shapes, **scales}, "F8_E4M3")
    config = read_json(folder / "config.json")
    config["quantization_config"] = {"quant_method": "fp8"}
    (folder / "config.json").write_text(json.dumps(config))
    assert job_of(survey, folder) == job_of(survey, TRACES / "experts")


def test_packed_weights_are_refused(survey, home):
    packed = write_safetensors(home / "model.safetensors", {"layers.0.q_proj.qweight": [128, 1024]},
                               "I32")
    refusals = [ask(survey, "recommend", *OPTIMIZER, "--model", packed, status=1).stderr]
    config = read_json(TRACES / "lora/config.json")
    (home / "config.json").write_text(json.dumps({**config,
                                                  "quantization_config": {"quant_method": "awq"}}))
    refusals.append(ask(survey, "recommend", *OPTIMIZER, "--model", home / "config.json",
                        status=1).stderr)
    assert all(re.search("quantized.*tunectl record", refusal) for refusal in refusals)


def test_a_model_is_found_in_the_hugging_face_cache(survey, home):
    stored = home / "hub/models--Org--Small"
    (stored / "refs").mkdir(parents=True)
    (stored / "refs/main").write_text("abc123")
    (stored / "snapshots/abc123").mkdir(parents=True)
    (stored / "snapshots/abc123/config.json").symlink_to(Path(TRACES / "lora/config.json"))
    env = {**os.environ, "HF_HUB_CACHE": "", "HUGGINGFACE_HUB_CACHE": "", "HF_HOME": str(home)}
    assert job_of(survey, "Org/Small", env=env) == job_of(survey, TRACES / "lora")
    refusal = ask(survey, "recommend", *OPTIMIZER, "--model", "Org/Other", env=env, status=1)
    assert f"not in the Hugging Face cache, {home}/hub" in refusal.stderr


@pytest.mark.parametrize("text", [
    "model_name_or_path: Qwen/Qwen3-8B\nstage: sft\ndeepspeed: examples/ds_z3.json  # ZeRO\n",
    "base_model: x\r\ndatasets:\r\n  - path: y\r\ndeepspeed: 'examples/ds_z3.json'\r\n",
    '{"output_dir": "out", "deepspeed": "examples/ds_z3.json"}'])
def test_a_trainers_own_config_is_left_as_it_is(survey, home, text):
    (home / "train.yaml").write_bytes(text.encode())
    refusal = ask(survey, "deepspeed", "merge", home / "train.yaml", status=1).stderr
    assert refusal.endswith("its deepspeed key names, examples/ds_z3.json\n")
    assert (home / "train.yaml").read_bytes() == text.encode()


def test_a_config_with_gds_is_not_swept_in_host_memory(daemon, home):
    config = {**read_json(TRACES / "inference/ds_config.json"), "aio": {"use_gds": True}}
    (home / "ds.json").write_text(json.dumps(config))
    refusal = daemon.tunectl("sweep", home, "--ds-config", home / "ds.json", "--parameters", "1B",
                             status=1)
    assert "use_gds" in refusal.stderr


def test_inference_is_swept_checked_and_exported_with_no_writes(start_daemon, simulated_disk, home):
    path = simulated_disk().path
    daemon = start_daemon(f"[mount swap]\npath = {path}\nmodel = {TRACES}/trainer\n"
                          f"inference = yes\nds_config = {TRACES}/trainer/ds_config.json\n")
    [mount] = daemon.json("autotune")["mounts"]
    result = mount["recommendation"]
    assert mount["state"] == "tuned" and "inference" in result["workload"]["job"]["label"]
    assert result["step"]["written_bytes"] == 0 and result["write"] is None
    assert daemon.json("check", path)["check"]["verdict"] == "ok"
    (home / "export.json").write_text(daemon.tunectl("export").stdout)
    assert answer_from(home / "export.json")["step"] == result["step"]
