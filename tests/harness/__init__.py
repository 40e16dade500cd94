"""What the system tests and the benchmarks drive the real programs with."""
import os
import time
from pathlib import Path
from typing import Any, Callable, TypeVar

TOP = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("AIOTUNE_BUILD", TOP / "build"))
KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
MINUTE, HOUR, DAY = 60, 3600, 86400

Json = dict[str, Any]
T = TypeVar("T")

DEFAULTS: Json = {"block_size": MIB, "queue_depth": 8, "threads": 1,
                  "single_submit": False, "overlap_events": True}


def until(condition: Callable[[], T], seconds: float = 60) -> T:
    """Polls until the condition yields something. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never held")
        time.sleep(0.02)
    return value


def text_so_far(path: Path) -> str:
    """For polling a file that another program writes in its own time. Empty until it is there."""
    return path.read_text() if path.exists() else ""


def warnings(result: Json) -> dict[str, str]:
    return {warning["code"]: warning["message"] for warning in result["warnings"]}
