"""fio, as the independent judge of a setting."""
import contextlib
import fcntl
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import harmonic_mean
from typing import Any, Iterator

from . import MIB, Json, until
from .daemon import run


def fio(file: Path, **options: Any) -> Json:
    """One job or group, with direct I/O unless the options say otherwise."""
    options = {"direct": 1, "thread": 1, "group_reporting": 1, **options}
    text = run(["fio", "--output-format=json", "--name=job", f"--filename={file}",
                *(f"--{key}={value}" for key, value in options.items())]).stdout
    job: Json = json.loads(text[text.index("{"):])["jobs"][0]
    return job


def make_file(directory: Path, size: int = 400 * MIB) -> Path:
    fio(directory / "judge", rw="write", bs="1M", size=size, ioengine="libaio", iodepth=32,
        end_fsync=1, refill_buffers=1)
    return directory / "judge"


@contextlib.contextmanager
def starting_gate(jobs: int) -> Iterator[str]:
    """An exec_prerun that makes fio's jobs start together. Left alone, each starts once it has
    filled its buffers, and fio divides all their bytes by the longest single job's time."""
    with tempfile.NamedTemporaryFile() as gate, ThreadPoolExecutor(1) as pool:
        def open_gate() -> None:
            try:
                until(lambda: Path(gate.name).stat().st_size == jobs)
            finally:
                fcntl.flock(gate, fcntl.LOCK_UN)
        fcntl.flock(gate, fcntl.LOCK_EX)
        opened = pool.submit(open_gate)
        # The comment sign swallows the redirection to a file that fio appends.
        yield f"echo >>{gate.name}; exec flock -s {gate.name} true #"
        opened.result()


def replay(file: Path, aio: Json, direction: str, **options: Any) -> float:
    """Bytes a second, of whole transfers with this setting."""
    share = file.stat().st_size // aio["threads"]
    # fio allocates a buffer for every slot of the queue, even those that the share cannot fill.
    depth = min(aio["queue_depth"], -(-share // aio["block_size"]))
    with starting_gate(aio["threads"]) as gate:
        # Processes: one thread's SIGCHLD can make another wait for completions for ever.
        job = fio(file, **{
            "thread": 0, "ioengine": "libaio", "rw": direction, "numjobs": aio["threads"],
            "size": share, "offset_increment": share, "bs": aio["block_size"], "iodepth": depth,
            "iodepth_batch_submit": 1 if aio["single_submit"] else depth,
            "iodepth_batch_complete_min": 1 if aio["overlap_events"] else depth,
            "iodepth_batch_complete_max": depth, "exec_prerun": gate, **options})
    return float(job[direction]["bw_bytes"])


def score(file: Path, aio: Json, **options: Any) -> float:
    return harmonic_mean([replay(file, aio, way, **options) for way in ("read", "write")])
