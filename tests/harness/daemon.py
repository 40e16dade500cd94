"""A daemon of one's own, and tunectl aimed at it."""
import json
import os
import signal
import subprocess
from pathlib import Path
from typing import Any, Optional, Sequence

from . import BUILD, Json, until
from .varlink import Connection, User

Result = subprocess.CompletedProcess[str]

# On a simulated drive, a sweep that is over in a moment, and one that goes on until it is stopped.
QUICK = ("--time", "1500ms", "--io-size", "8M", "--max-write", "96M")
ENDLESS = ("--sustained", "--no-write", "--io-size", "1M", "--time", "1h")

# On the real clock, a sweep that ends when its few trials are done. Its time is there to be spared.
SMALL = ("--time", "10min", "--io-size", "1M", "--max-write", "32M")

# For a daemon that reads the counters of the machine's own disk, which other tests use too.
SHARED_DISK = "\n[unattended]\nidle_rate = 1T\n"


def as_user(user: Optional[User]) -> Json:
    return {"user": user.uid, "group": user.gid, "extra_groups": user.groups} if user else {}


def run(command: Sequence[Any], status: Optional[int] = 0, user: Optional[User] = None,
        **options: Any) -> Result:
    """Runs a program, and checks its exit status unless that is None."""
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            timeout=900, **as_user(user), **options)
    assert status in (None, result.returncode), (
        f"{command} exited with {result.returncode}\n{result.stdout}\n{result.stderr}")
    assert "Sanitizer" not in result.stderr and "runtime error" not in result.stderr, result.stderr
    return result


class Daemon:
    def __init__(self, home: Path, config: str = "", programs: Path = BUILD,
                 prefix: Sequence[Any] = (), state: Optional[Path] = None):
        home.mkdir(mode=0o755, exist_ok=True)
        self.programs, self.prefix = programs, prefix
        self.socket, self.state = home / "socket", state or home / "state"
        self.config, self.log = home / "aiotune.conf", home / "log"
        self.database = self.state / "aiotune.db"
        self.config.write_text(config)
        self.log.touch()
        self.process: Optional[subprocess.Popen[bytes]] = None

    def __enter__(self) -> "Daemon":
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def command(self) -> list[str]:
        return [str(word) for word in (*self.prefix, self.programs / "aiotuned", "--socket",
                                       self.socket, "--state-dir", self.state,
                                       "--config", self.config)]

    @property
    def pid(self) -> int:
        assert self.process
        return self.process.pid

    def start(self) -> "Daemon":
        before = self.log.read_text().count(" is ready")
        with self.log.open("a") as log:
            process = self.process = subprocess.Popen(self.command, stderr=log)
        until(lambda: self.log.read_text().count(" is ready") > before or process.poll())
        assert process.poll() is None, self.log.read_text()
        return self

    def stop(self, how: int = signal.SIGTERM) -> None:
        if self.process:
            process, self.process = self.process, None
            process.send_signal(how)
            status = process.wait(60)
            log = self.log.read_text()
            assert status == (0 if how == signal.SIGTERM else -how), log
            assert "Sanitizer" not in log and "runtime error" not in log, log

    def restart(self, how: int = signal.SIGTERM) -> None:
        self.stop(how)
        self.start()

    def reload(self, config: str) -> str:
        """Returns what the daemon had to say about it."""
        before = len(self.log.read_text())
        self.config.write_text(config)
        os.kill(self.pid, signal.SIGHUP)
        until(lambda: any(words in self.log.read_text()[before:]
                          for words in ("reloaded", "keeping the running")))
        return self.log.read_text()[before:]

    def workers(self) -> list[int]:
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children")
        if children.exists():
            return [int(pid) for pid in children.read_text().split()]
        return [int(pid) for pid in run(["pgrep", "-P", self.pid], None).stdout.split()]

    def job_worker(self) -> int:
        """The worker of the running job, once those of look-ups and plans have gone."""
        return until(lambda: workers[0] if len(workers := self.workers()) == 1 else 0)

    def connect(self, user: Optional[User] = None) -> Connection:
        return Connection(self.socket, user)

    def call(self, method: str, user: Optional[User] = None, **parameters: Any) -> Json:
        with self.connect(user) as connection:
            return connection.call(method, **parameters)

    def tunectl_command(self, *words: Any) -> list[str]:
        return [str(word) for word in (self.programs / "tunectl", "--socket", self.socket, *words)]

    def tunectl(self, *words: Any, **options: Any) -> Result:
        return run(self.tunectl_command(*words), **options)

    def json(self, *words: Any, **options: Any) -> Json:
        document: Json = json.loads(self.tunectl("--json", *words, **options).stdout)
        return document

    def sweep(self, *words: Any, **options: Any) -> Json:
        """A quick sweep. Later options override the quick ones."""
        return self.json("sweep", *QUICK, *words, **options)

    def submit(self, *words: Any, **options: Any) -> int:
        return int(self.tunectl("sweep", "--no-wait", *words, **options).stdout)

    def job(self, number: int) -> Json:
        job: Json = self.call("GetJob", job=number)["job"]
        return job

    def wait_until_measuring(self, number: int) -> None:
        def has_begun() -> bool:
            job = self.job(number)
            assert not job["ended_at"], job
            return (job["progress"] or {}).get("phase") not in (None, "fill")
        until(has_begun)

    def wait_until_ended(self, number: int) -> Json:
        until(lambda: self.job(number)["state"] not in ("queued", "running"), 120)
        return self.job(number)
