"""A daemon whose allocations, store calls, clock and luck a test sets. See system/faults.c."""
import contextlib
import mmap
import shutil
from pathlib import Path
from typing import Iterator, Optional

from . import BUILD
from .daemon import Daemon

ALLOCATION, STORE = 1, 2
KIND, COUNTDOWN, PID, CLOCK, FLATTERED, STALLED, CONTROLS = range(7)


class FaultyDaemon(Daemon):
    def __init__(self, home: Path, config: str = "", state: Optional[Path] = None):
        super().__init__(home, config, home, ["env", f"AIOTUNE_FAULTS={home}/controls"], state)
        shutil.copy(BUILD / "faulty-aiotuned", home / "aiotuned")
        shutil.copy(BUILD / "tunectl", home)
        with open(home / "controls", "w+b") as file:
            file.truncate(8 * CONTROLS)
            self.controls = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")

    def fail_call(self, kind: int, nth: int) -> None:
        self.controls[KIND], self.controls[PID], self.controls[COUNTDOWN] = kind, self.pid, nth

    def disarm(self) -> bool:
        """Returns whether the call came."""
        self.controls[KIND] = 0
        return self.controls[COUNTDOWN] <= 0

    @contextlib.contextmanager
    def stalled_store(self) -> Iterator[None]:
        self.controls[STALLED] = 1
        try:
            yield
        finally:
            self.controls[STALLED] = 0

    def move_clock(self, seconds: int) -> None:
        self.controls[CLOCK] = seconds

    def flatter(self, block_size: int) -> None:
        self.controls[FLATTERED] = block_size
