"""A daemon whose allocations, store calls and clock a test controls. See tests/system/faults.c."""
import mmap
import shutil
from pathlib import Path

from . import BUILD
from .daemon import Daemon

ALLOCATION, STORE = 1, 2
KIND, COUNTDOWN, PID, CLOCK = range(4)


class FaultyDaemon(Daemon):
    def __init__(self, home: Path, config: str = ""):
        super().__init__(home, config, home, ["env", f"AIOTUNE_FAULTS={home}/controls"])
        shutil.copy(BUILD / "faulty-aiotuned", home / "aiotuned")
        shutil.copy(BUILD / "tunectl", home)
        with open(home / "controls", "w+b") as file:
            file.truncate(32)
            self.controls = memoryview(mmap.mmap(file.fileno(), 32)).cast("q")

    def fail_call(self, kind: int, nth: int) -> None:
        self.controls[KIND], self.controls[PID], self.controls[COUNTDOWN] = kind, self.pid, nth

    def disarm(self) -> bool:
        """Returns whether the call came."""
        self.controls[KIND] = 0
        return self.controls[COUNTDOWN] == 0

    def move_clock(self, seconds: int) -> None:
        self.controls[CLOCK] = seconds
