"""A consumer with other knobs (tests/consumers/toy) is served by code that knows nothing of it."""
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


def start(home, name, config=""):
    for program in "aiotuned", "tunectl":
        if not (home / program).exists():
            shutil.copy(BUILD / f"toy-{program}", home / program)
    config += f"[daemon]\nmetrics_file = {home}/m.prom" + SHARED_DISK
    return Daemon(home / name, config, home)


@pytest.fixture
def toy(home):
    with start(home, "daemon") as daemon:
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
    assert [run["answer"] for run in toy.call("ListRuns")["runs"]] == [result]


def test_its_option_names_a_job_of_its_own(toy, directory):
    assert "--toy-cores N" in toy.tunectl("help", "sweep").stdout
    assert "65 is not from 1 to 64" in toy.tunectl(
        "sweep", directory, "--toy-cores=65", status=2).stderr
    assert "takes no --ranks" in toy.tunectl(
        "sweep", directory, "--for=toy", "--ranks=2", status=2).stderr
    wide = toy.json("sweep", directory, "--toy-cores=16")
    toy.tunectl("show", directory, "--toy-cores=4", status=3)
    usual = toy.json("sweep", directory, "--for=toy")
    assert wide["setting"]["values"] == BEST | {"readers": 16}
    assert wide["consumer_options"] == [{"name": "toy-cores", "value": "16"}]
    assert toy.json("recommend", directory, "--toy-cores=016") == wide
    assert toy.json("recommend", directory, "--toy-cores=4") == usual
    assert toy.json("recommend", directory, "--for=toy") == usual
    toy.tunectl("recommend", directory, "--toy-cores=8", status=3)
    text = toy.tunectl("show", directory, "--toy-cores=16").stdout
    assert "Workload  toy, toy-cores 16\n" in text and "Cores     16\n" in text


def test_it_is_checked_and_compared(toy, directory):
    toy.tunectl("sweep", directory, "--for=toy")
    check = toy.json("check", directory)["check"]
    assert (check["verdict"], check["aio"]) == ("ok", None)
    assert check["setting"] == {"knobs": "toy", "values": BEST}
    assert check["read"]["bytes_per_second"] == pytest.approx(600e6, rel=0.02)

    study = toy.json("compare", directory, "--for=toy", "--a=default", "--b=recommended,chunk=16K",
                     "--time=5s")
    assert study["comparison"]["verdict"] == "faster"
    assert study["comparison"]["ratio"]["ratio"] == pytest.approx(2 * 2, rel=0.02)
    refusal = toy.tunectl("compare", directory, "--for=toy", "--b=threads=2", status=2)
    assert "method=plain,chunk=16384" in refusal.stderr


def test_its_mount_keys_seeds_and_exports(home, directory):
    section = (f"[mount t]\npath = {directory}\nallow_root_filesystem = yes\ntoy_cores = 16\n"
               f"seed = {home}/seed.json\n")
    with start(home, "first", section) as first:
        swept = first.json("sweep", "t")
        assert swept["setting"]["values"]["readers"] == 16
        assert first.json("recommend", "t", "--for=toy") == swept
        assert first.json("mounts")["mounts"][0]["state"] == "tuned"
        first.tunectl("recommend", "t", "--toy-cores=4", status=3)
        (home / "seed.json").write_text(first.tunectl("export").stdout)
        assert first.json("check", "t", "--against", home / "seed.json")["check"]["verdict"] == "ok"
        first.tunectl("check", "t", "--engine=libaio", status=3)
        study = first.json("compare", "t", "--for=toy", "--a=recommended,readers=4", "--time=3s")
        assert study["comparison"]["ratio"]["ratio"] == pytest.approx(2, rel=0.02)
    with start(home, "second", section) as second:
        [seeded] = second.json("autotune")["mounts"][0]["answers"]
        assert (seeded["source"], seeded["setting"]) == ("imported", swept["setting"])
        assert seeded["notes"] == [{"name": "Cores", "value": "16"}]


def test_an_unknown_profile_is_refused_with_those_that_exist(swept):
    daemon, directory, _ = swept
    assert "there are: transfer" in daemon.tunectl("sweep", directory, "--for=x", status=2).stderr
    with pytest.raises(Refusal, match='no profile .*"x'):
        daemon.call("Sweep", paths=[str(directory)], workload={"profile": "x"})
