"""A daemon whose allocations, store calls and clocks a test sets. See system/faults.c."""
import contextlib
import mmap
from pathlib import Path
from typing import Any, Iterator, Optional, Sequence

from .daemon import Daemon

ALLOCATION, STORE = 1, 2
KIND, COUNTDOWN, PID, DATE, UPTIME, STALLED, CONTROLS = range(7)


class FaultyDaemon(Daemon):
    def __init__(self, home: Path, config: str, programs: Path, prefix: Sequence[Any] = (),
                 state: Optional[Path] = None):
        super().__init__(home, config, programs,
                         ["env", f"AIOTUNE_FAULTS={home}/controls", *prefix], state)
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

    def move_date(self, seconds: int) -> None:
        """Sets how far its date is from the true one."""
        self.controls[DATE] = seconds

    def pass_time(self, seconds: int) -> None:
        """Brings its deadlines nearer. The call wakes it, and it then acts on those that passed."""
        self.controls[UPTIME] += seconds
        self.call("GetStatus")
