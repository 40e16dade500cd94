"""Holds today's replies against the interface of the first release."""
from . import TOP, Json, idl

RELEASED = idl.load(TOP / "tests/fixtures/release-1")


def check_reply(method: str, reply: Json) -> None:
    """That release's tunectl ignores fields that it does not know, and refuses all else."""
    idl.check(reply, f"org.aiotune.tuner.{method}", known=RELEASED, may_grow=True)
