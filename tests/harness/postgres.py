"""A PostgreSQL cluster of a test's own, which shares no code with the one that a sweep makes."""
import contextlib
import os
import pwd
import signal
import subprocess
from pathlib import Path
from typing import Iterator, Sequence

from . import TOP
from .daemon import as_user, run
from .varlink import User

DEBIAN = Path("/usr/lib/postgresql/15/bin")
CONDA = TOP / "build-tools/postgresql-18/bin"


def account(name: str) -> User:
    entry = pwd.getpwnam(name)
    return User(entry.pw_uid, entry.pw_gid)


class Cluster:
    def __init__(self, bindir: Path, path: Path, settings: str = ""):
        self.bindir, self.path = bindir, path
        self.user = account("postgres") if os.geteuid() == 0 else None
        path.mkdir(0o700)
        if self.user:
            os.chown(path, self.user.uid, self.user.gid)
        self.run("initdb", "--no-sync", "--no-locale", "--username=judge", path)
        with (path / "postgresql.conf").open("a") as file:
            file.write(f"listen_addresses = ''\n{settings}\ninclude_if_exists 'advice.conf'\n")

    def run(self, program: str, *words: object) -> str:
        return run([self.bindir / program, *words], user=self.user, cwd="/").stdout

    def sql(self, *commands: str) -> str:
        return self.run("psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-h", self.path, "-U", "judge",
                        "postgres", *(f"--command={command}" for command in commands)).strip()

    @contextlib.contextmanager
    def running(self, advice: str = "", options: Sequence[str] = ()) -> Iterator[None]:
        """`advice` is the text of a file that postgresql.conf includes, and `options` are
        NAME=VALUE for the command line."""
        (self.path / "advice.conf").write_text(advice)
        (self.path / "advice.conf").chmod(0o644)
        command = [f"{self.bindir}/postgres", "-D", str(self.path), "-k", str(self.path),
                   *(f"--{option}" for option in options)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd="/",
                              **as_user(self.user)) as server:
            try:
                assert server.stderr
                log = ""
                while "ready to accept" not in log:
                    line = server.stderr.readline()
                    assert line, log
                    log += line
                yield
            finally:
                server.send_signal(signal.SIGINT)
                server.communicate()


def advised_settings(advice: str) -> dict[str, str]:
    lines = (line.partition("#")[0] for line in advice.splitlines())
    return dict(line.strip().split(" = ") for line in lines if line.strip())


def statements(sql: str) -> list[str]:
    return [line for line in sql.splitlines() if not line.startswith("--")]


def way_back(sql: str) -> list[str]:
    return [line.removeprefix("-- ") for line in sql.splitlines() if line.startswith("-- ALTER")]
