"""What the benchmarks share."""
import argparse
import contextlib
import os
import subprocess
import tempfile
from pathlib import Path
from statistics import fmean, stdev
from typing import Callable, Iterator, Sequence

from . import KIB, TOP, Json


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """Not in /tmp, which may be a tmpfs; and open to other users."""
    parent = os.environ.get("AIOTUNE_TEST_DIR", "/var/tmp")
    with tempfile.TemporaryDirectory(prefix="aiotune-", dir=parent) as name:
        os.chmod(name, 0o755)
        yield Path(name).resolve()


def describe(aio: Json) -> str:
    return (f"{aio['block_size'] // KIB}K depth {aio['queue_depth']} x{aio['threads']}"
            + " single" * int(aio["single_submit"]) + " no-overlap" * (not aio["overlap_events"]))


def spread(ratios: Sequence[float]) -> str:
    """The mean, and two standard errors."""
    return f"{fmean(ratios):.3f} ± {2 * stdev(ratios) / len(ratios) ** 0.5:.3f}"


def main(summary: str, *parts: Callable[[Path], None]) -> None:
    """Runs the parts named on the command line, or all, each in a scratch folder of its own."""
    by_name = {part.__name__.replace("_", "-"): part for part in parts}
    parser = argparse.ArgumentParser(
        description=summary, formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="\n".join(f"{name:12} {part.__doc__}" for name, part in by_name.items()))
    parser.add_argument("part", nargs="*", choices=[[], *by_name], metavar="PART")
    names = parser.parse_args().part or by_name
    subprocess.run([TOP / "scripts/install-packages", "bench"], check=True)
    for name in names:
        print(f"== {name}", flush=True)
        with scratch() as home:
            by_name[name](home)
