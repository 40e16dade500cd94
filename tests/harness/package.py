"""The packages of this checkout."""
import contextlib
import os
from typing import Iterator

from harness import TOP
from harness.bench import scratch
from harness.daemon import run


@contextlib.contextmanager
def built_package(kind: str) -> Iterator[str]:
    """Builds it, unless AIOTUNE_DEB or AIOTUNE_ARCHIVE names one that was built ahead."""
    ready = os.environ.get(f"AIOTUNE_{kind.upper()}")
    with scratch() as folder:
        yield ready or run([TOP / "scripts/package", f"--{kind}", folder]).stdout.strip()
