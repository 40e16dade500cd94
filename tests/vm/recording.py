"""What a scenario in the emulated machine left for the host to judge."""
import json

from harness import warnings

FLAWS = {"not_direct", "busy", "uncounted", "skipped", "unlocked"}


class Boot:
    """What a scenario recorded."""

    def __init__(self, folder):
        self.folder = folder

    def text(self, name, status=0):
        out, err, actual = ((self.folder / f"{name}.{part}").read_text()
                            for part in ("out", "err", "status"))
        assert int(actual) == status, out + err
        return out + err

    def json(self, name, status=0):
        self.text(name, status)
        return json.loads((self.folder / f"{name}.out").read_text())

    def mounts(self, name="mounts"):
        return {mount["name"]: mount for mount in self.json(name)["mounts"] if mount["configured"]}

    def journal(self):
        entries = map(json.loads, (self.folder / "journal").read_text().splitlines())
        return [(int(entry["PRIORITY"]), entry["MESSAGE"]) for entry in entries]


def flaws(recommendation):
    return FLAWS & set(warnings(recommendation))
