"""DeepSpeed configs, and answers to hold them against."""
import contextlib
import json
import os
from pathlib import Path
from typing import Any, Iterator, Optional

from . import BUILD, TOP, Json
from .bench import scratch
from .daemon import Daemon, Result, run

CONFIGS = TOP / "tests/deepspeed"

AIO: Json = {"block_size": 524288, "queue_depth": 16, "thread_count": 2, "intra_op_parallelism": 2,
             "single_submit": False, "overlap_events": True}


@contextlib.contextmanager
def tuned_daemon(programs: Path) -> Iterator[Daemon]:
    """A daemon whose answer for the tests' scratch folders is AIO."""
    with scratch() as home, Daemon(home / "daemon", programs=programs) as daemon:
        (home / "grid").write_text('{"block_size": ["512K"], "queue_depth": 16, "io_parallel": 2}')
        daemon.sweep(home, "--sweep-config", home / "grid")
        yield daemon


def answer(daemon: Daemon, directory: Path, **changes: Json) -> Json:
    """The daemon's answer as it is published, with changes to the objects in it."""
    found = daemon.json("recommend", directory)
    return {**found, **{key: {**(found[key] or {}), **value} for key, value in changes.items()}}


def offloading(file: Path, nvme_path: Any, section: str = "offload_optimizer",
               zero: Optional[Json] = None, **top: Any) -> Path:
    """Writes a sound config. Its buffers are small enough for any host's memlock limit."""
    offload: Json = {"device": "nvme", "nvme_path": str(nvme_path)}
    if section == "offload_param":
        offload["buffer_size"] = 1000
    file.write_text(json.dumps({
        "train_micro_batch_size_per_gpu": 1,
        "zero_optimization": {"stage": 3, "sub_group_size": 1000, section: offload, **(zero or {})},
        **top}, indent=2))
    return file


def without_daemon(home: Path, *words: Any, **options: Any) -> Result:
    """Runs tunectl deepspeed with a socket that nothing listens on."""
    return run([BUILD / "tunectl", "--socket", home / "no-socket", "deepspeed", *words], **options)


def ask(export: Path, *words: Any, **options: Any) -> Result:
    """Runs a verb on an export, with a socket that nothing listens on."""
    return run([BUILD / "tunectl", "--socket", export.parent / "no-socket", *words,
                "--from", export], **options)


def answer_from(export: Path, *words: Any, **options: Any) -> Json:
    found: Json = json.loads(ask(export, "--json", "recommend", *words, **options).stdout)
    return found


def paste(daemon: Daemon, command: str) -> Result:
    """Runs a Fix line in a shell."""
    return run(["sh", "-c", command],
               env={**os.environ, "PATH": f"{daemon.programs}:{os.environ['PATH']}"})


def memlock_limit(size: int) -> list[str]:
    """A prefix for a command. Root has to lose the capability that lifts the limit."""
    drop = ["setpriv", "--bounding-set=-ipc_lock"] if os.geteuid() == 0 else []
    return ["prlimit", f"--memlock={size}", *drop]
