"""A profile with other knobs (toy_profile.c) is served by code that knows nothing of it."""
import csv
import io
import re
import shutil

import pytest

from harness import BUILD, KIB, text_so_far, until
from harness.daemon import SHARED_DISK, Daemon, run
from harness.varlink import Refusal

BEST = {"method": "mapped", "chunk": 64 * KIB, "readers": 4, "prefetch": False}
BEST_TEXT = "method mapped, chunk 64 KiB, readers 4, prefetch false"


@pytest.fixture
def toy(home):
    for name in "aiotuned", "tunectl":
        shutil.copy(BUILD / f"toy-{name}", home / name)
    config = f"[daemon]\nmetrics_file = {home}/m.prom" + SHARED_DISK
    with Daemon(home / "daemon", config, home) as daemon:
        yield daemon


def test_it_is_searched_stored_shown_and_reported(toy, directory, home):
    assert toy.json("sweep", directory, "--for", "toy", "--dry-run")["candidates"] == 3 * 3 * 3 * 2
    result = toy.json("sweep", directory, "--for", "toy")
    assert result["setting"] == {"knobs": "toy", "values": BEST} and "aio" not in result
    assert result["gain_over_default"]["ratio"] == pytest.approx(2 * 1.5 * 2, rel=0.02)
    assert result["read"]["bytes_per_second"] == pytest.approx(600e6, rel=0.02)
    assert list(directory.iterdir()) == []

    toy.restart()
    assert toy.json("recommend", directory, "--for", "toy") == result
    assert toy.call("GetAnswer", path=str(directory), workload={"profile": "toy"}) == {
        "answer": result}
    check_shown(toy, directory, result)
    check_metrics(until(lambda: text_so_far(home / "m.prom")))
    check_kept_from_other_consumers(toy, directory, result)


def check_shown(toy, directory, result):
    text = toy.tunectl("show", result["run"]).stdout
    assert f"Setting   {BEST_TEXT}" in text and "x Toy's defaults" in text
    assert "method (down) and chunk (across)" in text and "DeepSpeed" not in text
    assert re.search(r"^ +mapped .*100\*", text, re.MULTILINE)
    assert BEST_TEXT in toy.tunectl("history").stdout

    table = toy.tunectl("show", result["run"], "--format=csv").stdout
    trials = [row for row in csv.DictReader(io.StringIO(table)) if row["phase"] == "rate"]
    assert trials and {(row["method"], row["chunk"]) for row in trials} == {("mapped", "65536")}
    assert toy.call("GetRun", run=result["run"], trials=True)["run"]["answer"] == result

    variables = toy.tunectl("recommend", directory, "--for=toy", "--format=env").stdout
    assert 'AIOTUNE_METHOD="mapped"\nAIOTUNE_CHUNK=65536\n' in variables
    page = toy.tunectl("report", directory, "--for", "toy").stdout
    assert BEST_TEXT in page and "<th>mapped" in page and "class='pick'" in page


def check_metrics(text):
    run(["promtool", "check", "metrics"], input=text)
    assert 'profile="toy",knob="method",choice="mapped"} 1\n' in text
    assert 'profile="toy",knob="chunk"} 65536\n' in text


def check_kept_from_other_consumers(toy, directory, result):
    """It is the workload that was tuned last, and yet no answer for DeepSpeed."""
    toy.tunectl("recommend", directory, status=3)
    refusal = toy.tunectl("recommend", directory, "--for=toy", "--format=deepspeed", status=2)
    assert "other knobs" in refusal.stderr
    with pytest.raises(Refusal, match="InvalidRequest"):
        toy.call("GetRecommendation", path=str(directory), workload={"profile": "toy"})
    [mount] = toy.call("ListMounts")["mounts"]
    assert (mount["recommendation"], mount["answers"]) == (None, [result])
    assert toy.call("ListRuns")["runs"] == []


def test_an_unknown_profile_is_refused_with_those_that_exist(swept):
    daemon, directory, _ = swept
    assert "there are: transfer" in daemon.tunectl("sweep", directory, "--for=x", status=2).stderr
    with pytest.raises(Refusal, match='no profile .*"x'):
        daemon.call("Sweep", paths=[str(directory)], workload={"profile": "x"})
