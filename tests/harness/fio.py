"""fio, as the independent judge of a setting."""
import json
from pathlib import Path
from statistics import harmonic_mean
from typing import Any

from . import MIB, Json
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


def replay(file: Path, aio: Json, direction: str, **options: Any) -> float:
    """Bytes a second, of whole transfers with this setting."""
    depth, share = aio["queue_depth"], file.stat().st_size // aio["threads"]
    job = fio(file, **{
        "ioengine": "libaio", "rw": direction, "numjobs": aio["threads"], "size": share,
        "offset_increment": share, "bs": aio["block_size"], "iodepth": depth,
        "iodepth_batch_submit": 1 if aio["single_submit"] else depth,
        "iodepth_batch_complete_min": 1 if aio["overlap_events"] else depth,
        "iodepth_batch_complete_max": depth, **options})
    return float(job[direction]["bw_bytes"])


def score(file: Path, aio: Json, **options: Any) -> float:
    return harmonic_mean([replay(file, aio, way, **options) for way in ("read", "write")])
