"""The drives that faulty-aiotuned measures. See tests/system/simulated/README.md."""
import contextlib
from pathlib import Path
from typing import Any, Iterator

from .modeldisk import ModelDisk

# Like the model disk of that name: many slow channels.
DEEP = {"channels": 64, "channel_mibs": 16, "command_us": 60, "read_us": 1500, "write_us": 2500,
        "read_mibs": 700, "write_mibs": 500}


class SimulatedDrive:
    def __init__(self, file: Path, path: Path):
        self.file, self.path = file, path
        self.settings: dict[str, float] = {}

    def set(self, **settings: float) -> None:
        """Takes effect with the next trial."""
        self.settings.update(settings)
        draft = self.file.with_suffix(".new")
        draft.write_text(" ".join(f"{key}={value}" for key, value in self.settings.items()))
        draft.chmod(0o644)
        draft.replace(self.file)

    @contextlib.contextmanager
    def neighbour(self) -> Iterator[None]:
        """Another program, reading the same drive."""
        self.set(neighbour_mibs=40)
        try:
            yield
        finally:
            self.set(neighbour_mibs=0)


class Disk(ModelDisk):
    """A mounted block device. Its `drive` sets the times that the daemon measures on it."""

    def __init__(self, home: Path, drives: Path, **settings: Any):
        # A commit that met a failing disk would turn the filesystem read-only at a random moment.
        super().__init__(home, "flat", **{"size_mib": 192, **settings}, prefault=0, commit=600)
        self.drive = SimulatedDrive(drives / self.name, self.path)
