"""A Varlink client that shares no code with the product."""
import json
import os
import socket
from pathlib import Path
from typing import Any, NamedTuple, Optional

from . import Json, idl


class User(NamedTuple):
    uid: int
    gid: int
    groups: tuple[int, ...] = ()


class Refusal(Exception):
    def __init__(self, reply: Json):
        super().__init__(f"{reply['error']} {reply['parameters']}")
        self.name: str = reply["error"].rpartition(".")[2]
        self.message: str = reply["parameters"].get("message", "")


def full_name(method: str) -> str:
    return method if "." in method else f"org.aiotune.tuner.{method}"


def frame(method: str, parameters: Optional[Json] = None, **flags: Any) -> bytes:
    call = {"method": full_name(method), "parameters": parameters, **flags}
    return json.dumps(call).encode() + b"\0"


class Connection:
    def __init__(self, path: Path, user: Optional[User] = None):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(120)
        self.pending = b""
        if user is None:
            self.socket.connect(str(path))
            return
        # The peer's credentials are those of whoever connects.
        if (child := os.fork()) == 0:
            os.setgroups(user.groups)
            os.setgid(user.gid)
            os.setuid(user.uid)
            os._exit(self.socket.connect_ex(str(path)))
        assert os.waitpid(child, 0)[1] == 0

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def send(self, data: bytes) -> None:
        self.socket.sendall(data)

    def receive(self) -> Optional[Json]:
        """The next reply, or None once the daemon has closed the connection."""
        while b"\0" not in self.pending:
            try:
                data = self.socket.recv(1 << 20)
            except ConnectionResetError:
                return None
            if not data:
                return None
            self.pending += data
        text, _, self.pending = self.pending.partition(b"\0")
        reply: Json = json.loads(text)
        return reply

    def reply(self, method: str) -> Json:
        reply = self.receive()
        if reply is None:
            raise ConnectionResetError
        idl.check(reply["parameters"], reply.get("error", full_name(method)))
        if "error" in reply:
            raise Refusal(reply)
        parameters: Json = reply["parameters"]
        return parameters

    def call(self, method: str, **parameters: Any) -> Json:
        self.send(frame(method, parameters))
        return self.reply(method)
