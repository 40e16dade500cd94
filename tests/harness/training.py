"""The recorded DeepSpeed jobs of tests/traces, model files for them, and their replay."""
import json
import math
import struct
import sys
from pathlib import Path
from typing import Any

from . import BUILD, MIB, TOP, Json
from .daemon import run

TRACES = TOP / "tests/traces"
RANKS = {"optimizer": 1, "pipelined": 1, "two-ranks": 2}
TRAINER_JOBS: dict[str, list[Any]] = {
    "trainer": ["--gradient-checkpointing"], "lora": ["--adapter", TRACES / "lora"],
    "inference": [], "experts": []}
ELEMENT_BYTES = {"BF16": 2, "F8_E4M3": 1, "I32": 4}
SHAPES: dict[str, list[int]] = json.loads((TRACES / "tensors.json").read_text())

LLAMA_70B = {"model_type": "llama", "hidden_size": 8192, "intermediate_size": 28672,
             "num_hidden_layers": 80, "num_attention_heads": 64, "num_key_value_heads": 8,
             "vocab_size": 32000, "tie_word_embeddings": False}

# The parameters of a call that takes long to plan: as many tensors as a job may have, and a grid.
LAYERS = {"runs": [{"elements": MIB + 4096 * i, "count": 1} for i in range(8)], "repeat": 512}
LARGEST_PLAN: Json = {
    "workload": {"profile": "deepspeed"},
    "training": {"tensors": [LAYERS] * 64, "nodes": 1, "sub_group_size": 10 * MIB,
                 "optimizer": {"state_files": 3, "element_bytes": 4, "buffer_count": 8,
                               "pipeline_read": True, "pipeline_write": True}},
    "grid": {"block_size": [4096 << i for i in range(13)], "queue_depth": [1, 2, 4, 8],
             "threads": list(range(1, 17)), "single_submit": [False], "overlap_events": [True]}}


def write_safetensors(path: Path, shapes: dict[str, list[int]] = SHAPES,
                      dtype: str = "BF16") -> Path:
    """A sparse file of tensors, sorted by name as the safetensors library sorts them."""
    header = {}
    end = 0
    for name in sorted(shapes):
        start, end = end, end + ELEMENT_BYTES[dtype] * math.prod(shapes[name])
        header[name] = {"dtype": dtype, "shape": shapes[name], "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        file.truncate(8 + len(text) + end)
    return path


def read_json(path: Path) -> Any:
    return json.loads(path.read_text())


def job_options(name: str, home: Path) -> list[Any]:
    """What tells tunectl of a recorded job."""
    if name in TRAINER_JOBS:
        return ["--ds-config", TRACES / name / "ds_config.json", "--model", TRACES / name,
                *TRAINER_JOBS[name]]
    return ["--ds-config", TRACES / f"{name}.config.json", "--ranks", RANKS[name],
            "--model", write_safetensors(home / "model.safetensors")]


def fake_job(name: str | Path, swap: Path, *options: Any, ranks: int = 1) -> list[str]:
    """A command that opens and closes swap files as a recorded job, or a file of events, says."""
    events = name if isinstance(name, Path) else TRACES / name / "run.events"
    program = TOP / "tests/system/fake_job.py"
    return [str(word) for word in (sys.executable, program, events, swap, ranks, *options)]


def replay(name: str, directory: Path, aio: Json, limit: float = 600) -> float:
    """The seconds of the whole recorded step, by bench/replay.c; infinity past the limit, or
    if the device refuses a request. Its files stay in the folder."""
    setting = (int(aio[key]) for key in
               ("block_size", "queue_depth", "threads", "single_submit", "overlap_events"))
    trace = TRACES / name / "step.trace" if name in TRAINER_JOBS else TRACES / f"{name}.trace"
    result = run([BUILD / "replay", trace, directory, RANKS.get(name, 1), *setting,
                  round(1000 * limit)], None)
    if "the device refused" in result.stderr:
        return math.inf
    assert result.returncode == 0, result.stderr
    return max(map(float, result.stdout.split()))
