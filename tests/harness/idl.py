"""Holds replies against the interface files, so that the two cannot drift apart."""
import re
from pathlib import Path
from typing import Any

from . import TOP

SCALARS: dict[str, Any] = {"int": int, "float": (int, float), "bool": bool, "string": str,
                           "object": dict}


def parse_type(tokens: list[str]) -> Any:
    """A name, ("?", type), ("[]", type), or a dict: of types for a struct, of None for an enum."""
    token = tokens.pop(0)
    if token in ("?", "[]"):
        return token, parse_type(tokens)
    if token != "(":
        return token
    fields = {}
    while (name := tokens.pop(0)) != ")":
        fields[name] = parse_type(tokens) if tokens[0] == ":" and tokens.pop(0) else None
    return fields


def load(folder: Path) -> dict[str, Any]:
    """Types by name; methods' replies and errors by their full names."""
    known = {}
    for file in folder.glob("*.varlink"):
        tokens = re.findall(r"[\w.]+|\[\]|[?():]", re.sub("#.*", "", file.read_text()))[2:]
        while tokens:
            kind, name = tokens.pop(0), tokens.pop(0)
            if kind == "method":
                parse_type(tokens)
            known[name if kind == "type" else f"{file.stem}.{name}"] = parse_type(tokens)
    return known


KNOWN = load(TOP / "proto")


def check(value: Any, wanted: Any, where: str = "") -> None:
    if isinstance(wanted, tuple) and wanted[0] == "?":
        if value is not None:
            check(value, wanted[1], where)
    elif isinstance(wanted, tuple):
        assert isinstance(value, list), where
        for item in value:
            check(item, wanted[1], where + "[]")
    elif isinstance(wanted, dict) and None in wanted.values():
        assert value in wanted, f"{where}: {value}"
    elif isinstance(wanted, dict):
        assert isinstance(value, dict), f"{where}: {value!r}"
        assert set(wanted) <= set(value), f"{where} lacks {set(wanted) - set(value)}"
        assert set(value) == set(wanted), f"{where} has {set(value) - set(wanted)}"
        for name, field in wanted.items():
            check(value[name], field, f"{where}.{name}")
    elif wanted in SCALARS:
        assert isinstance(value, SCALARS[wanted]), f"{where}: {value!r}"
        assert isinstance(value, bool) == (wanted == "bool"), f"{where}: {value!r}"
    else:
        check(value, KNOWN[wanted], where or wanted)
