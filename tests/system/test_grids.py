"""bench/drive, and bench/grids, which reads its file."""
import json
import os
import platform

import pytest

from harness import DEFAULTS, TOP
from harness.daemon import run

# It reads 1,000 MB/s and writes 500, and twice that from a depth of 32.
FIO = """#!/bin/sh
for word; do
    case $word in
    --iodepth=*) depth=${word#*=} ;;
    --numjobs=*) jobs=${word#*=} ;;
    --exec_prerun=*) gate=${word#*>>} ;;
    esac
done
[ -z "$gate" ] || printf "%${jobs}s" >>"${gate%%;*}"
rate=$((${depth:-0} >= 32 ? 1000000000 : 500000000))
echo '{"jobs": [{"read": {"bw_bytes": '$((2 * rate))'}, "write": {"bw_bytes": '$rate'}}]}'
"""


@pytest.fixture
def measure(home, drive, programs):
    (home / "fio").write_text(FIO)
    (home / "fio").chmod(0o755)
    env = {**os.environ, "PATH": f"{home}:{os.environ['PATH']}", "AIOTUNE_BUILD": str(programs)}

    def measure(*words, status=0):
        return run([TOP / "bench/drive", "--io-size", "16M", "--rounds", 1, *words], status,
                   env=env, cwd=home)
    return measure


def row_of(table, name):
    return next(line for line in table.splitlines() if line.startswith(name)).split()


def test_an_owners_file_has_fios_figures_and_nothing_private(measure, home, directory):
    assert "the defaults have 50.0%" in measure(directory).stdout
    text = (home / "drive.json").read_text()
    document = json.loads(text)
    assert document["rates_at_pick"]["read"]["aiotune_mb_s"] == pytest.approx(400, rel=0.2)
    assert {"block_size": DEFAULTS["block_size"], "queue_depth": 8, "threads": 1,
            "read_mb_s": 1000, "write_mb_s": 500} in document["cells"]
    assert set(document) == {"drive", "members", "filesystem", "kernel", "cores", "method", "pick",
                             "warnings", "share_of_best", "rates_at_pick", "cells"}
    assert home.name not in text and f'"{platform.node()}"' not in text
    assert list(directory.iterdir()) == []

    table = run([TOP / "bench/grids", "--count", 1, home / "drive.json"]).stdout
    _, cells, pick, _, _, _, defaults, *_ = row_of(table, "drive")
    assert (int(cells), float(defaults)) == (len(document["cells"]), 50) and float(pick) > 95

    assert "left as it is" in measure(directory, status=1).stderr
    assert (home / "drive.json").read_text() == text


def test_what_cannot_be_measured_is_refused(measure, home, directory):
    assert "raise --max-write" in measure(directory, "--max-write", "64M", status=1).stderr
    assert "No such file" in measure(home / "none", status=1).stderr
    assert not (home / "drive.json").exists()


def test_every_public_grid_has_its_credit_and_is_read():
    table = run([TOP / "bench/grids", "--holdout"]).stdout
    files = list((TOP / "bench/measured").glob("*.json"))
    assert files
    for file in files:
        grid = json.loads(file.read_text())
        assert grid["credit"] and grid["method"] and grid["source"].startswith("https://")
        assert int(row_of(table, f"{file.stem} ")[1]) == len(grid["cells"])


@pytest.mark.parametrize("change, words", [
    ({"read_mb_s": "7,000"}, 'cell 2 needs "read_mb_s"'),
    ({"write_mb_s": 5}, 'cell 1 needs "write_mb_s"'),
    ({"write_mbs": 5}, 'cell 2 has the unknown key "write_mbs"'),
    ({"queue_depth": 8}, "cell 2 repeats")])
def test_a_bad_grid_is_refused_with_its_cause(home, change, words):
    cell = {"block_size": 4096, "queue_depth": 8, "threads": 1, "read_mb_s": 9}
    cells = [cell, {**cell, "queue_depth": 2, **change}]
    (home / "grid").write_text(json.dumps({"members": 1, "cells": cells}))
    assert words in run([TOP / "bench/grids", home / "grid"], 1).stderr
