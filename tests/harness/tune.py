"""A client of a command's job that runs nothing: each order gets the outcome that a function gives.
On the virtual clock, a tuning then takes no longer than its arithmetic."""
from pathlib import Path
from typing import Any, Callable, NamedTuple, Optional

from . import Json
from .daemon import Daemon
from .varlink import Connection, User, frame


class Outcome(NamedTuple):
    seconds: float
    score: Optional[float] = None
    failure: Optional[str] = None


def declaration(knobs: dict[str, list[str]]) -> str:
    return ", ".join(f"{name}={','.join(values)}" for name, values in knobs.items())


def submit(connection: Connection, directory: Path, knobs: str, score: str = "time",
           **more: Any) -> int:
    command = {"present": {"knobs": knobs, "values": {}}, "score": score}
    reply = connection.call("Sweep", paths=[str(directory)], command=command, **more)
    return int(reply["job"]["id"])


def outcome_of(order: Json, outcome: Outcome) -> Json:
    """As tunectl would report it, having stopped the run at the order's limits."""
    usec, end = round(outcome.seconds * 1e6), "failed" if outcome.failure else "finished"
    for limit, word in (order["run_usec"], "too_long"), (order["total_usec"], "out_of_time"):
        if usec > limit:
            usec, end = limit, word
    return {"number": order["number"], "end": end, "failure": outcome.failure,
            "score": outcome.score, "run_usec": usec, "total_usec": usec + 10000, "read_bytes": 0,
            "written_bytes": 0, "total_read_bytes": 0, "total_written_bytes": 0}


def tune_by_protocol(daemon: Daemon, directory: Path, knobs: str, answer: Callable[[Json], Outcome],
                     score: str = "time", user: Optional[User] = None, **more: Any) -> Json:
    """Returns the stored answer."""
    with daemon.connect(user) as calls, daemon.connect(user) as orders:
        number = submit(calls, directory, knobs, score, **more)
        orders.send(frame("AttendJob", {"job": number}, more=True))
        while not (job := (orders.receive() or {})["parameters"]["job"])["ended_at"]:
            order = (job["progress"] or {}).get("order")
            if order:
                calls.call("FinishTrial", job=number, outcome=outcome_of(order, answer(order)))
        assert job["state"] == "done", job
        result: Json = calls.call("GetRun", run=job["runs"][0])["run"]["answer"]
        return result
