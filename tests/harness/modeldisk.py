"""tests/modeldisk as an object."""
import contextlib
import os
import subprocess
from pathlib import Path
from typing import Any, Iterator

from . import BUILD, MIB, TOP, until
from .daemon import Result, run


class ModelDisk:
    def __init__(self, home: Path, profile: str, **settings: Any):
        self.home = home
        self.path = Path(self.run("up", profile, **settings).stdout.strip())
        self.name = Path(run(["findmnt", "-no", "SOURCE", self.path]).stdout.strip()).name

    def __enter__(self) -> "ModelDisk":
        return self

    def __exit__(self, *_: object) -> None:
        # A killed worker holds its file for a moment longer.
        until(lambda: self.run("down", status=None).returncode == 0)

    def run(self, verb: str, *words: str, status: Any = 0, **settings: Any) -> Result:
        pairs = (f"{key}={value}" for key, value in settings.items())
        return run([TOP / "tests/modeldisk/modeldisk", verb, self.home, *words, *pairs], status,
                   env={**os.environ, "AIOTUNE_BUILD": str(BUILD)})

    def set(self, **settings: Any) -> None:
        self.run("set", **settings)

    def counters(self) -> tuple[int, int]:
        """Bytes read and written."""
        read, written = (int(word.partition("=")[2]) for word in self.run("stat").stdout.split())
        return read, written

    def unmount(self) -> None:
        until(lambda: run(["umount", self.path], None).returncode == 0)

    def mount(self, where: Path, *options: str) -> None:
        run(["mount", *options, f"/dev/{self.name}", where])

    def fill_up(self) -> None:
        """Takes all the space, the part that is reserved for root too."""
        room = os.statvfs(self.path)
        run(["fallocate", "-l", room.f_bavail * room.f_frsize, self.path / "ballast"], None)
        run(["dd", "if=/dev/zero", f"of={self.path}/ballast", "bs=1M", "oflag=append",
             "conv=notrunc"], 1)

    @contextlib.contextmanager
    def stalled(self) -> Iterator[None]:
        self.set(stall=1)
        try:
            yield
        finally:
            self.set(stall=0)

    def wait_for_a_request(self) -> None:
        """On a stalled disk, whoever sent it is then stuck."""
        until(lambda: Path(f"/sys/block/{self.name}/inflight").read_text().split() != ["0", "0"])

    @contextlib.contextmanager
    def neighbour(self) -> Iterator[None]:
        """Another program, reading the same drive."""
        before = self.counters()[0]
        with subprocess.Popen(["fio", "--name=neighbour", f"--filename=/dev/{self.name}",
                               "--readonly", "--direct=1", "--bs=256k", "--rate=40m", "--thread",
                               "--time_based", "--runtime=300"], stdout=subprocess.DEVNULL) as fio:
            try:
                until(lambda: self.counters()[0] > before + 4 * MIB)
                yield
            finally:
                fio.kill()
