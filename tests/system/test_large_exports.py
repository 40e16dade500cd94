"""An export that is larger than a call may be: whatever is exported can be used again."""
import json

import pytest

from harness import MIB
from harness.exports import multiplied

COUNT = 1200


def workloads(export):
    return sorted(result["recommendation"]["workload"]["io_size"] for result in export["results"])


@pytest.mark.slow
def test_it_is_imported_exported_and_used_as_a_seed(start_daemon, simulated_disk, home):
    disk = simulated_disk()
    first = start_daemon(name="first")
    first.sweep(disk.path, "--io-size", "1M")
    large = multiplied(first.json("export"), COUNT)
    (home / "large.json").write_text(json.dumps(large))
    outcomes = [item["outcome"] for item in first.json("import", home / "large.json")["results"]]
    assert outcomes.count("imported") == COUNT - 1

    file = home / "export.json"
    file.write_text(first.tunectl("export").stdout)
    assert file.stat().st_size > 2 * MIB
    assert workloads(json.loads(file.read_text())) == workloads(large)
    assert [group["drives"] for group in first.json("fleet", file)["groups"]] == [1]
    assert first.json("check", disk.path, "--io-size", "1M", "--against", file)["check"]["against"]

    second = start_daemon(f"[mount a]\npath = {disk.path}\nio_size = 5M\nseed = {file}\ntime = 2s")
    tuned = second.tunectl("autotune")
    assert "seed is not used" not in tuned.stderr
    assert len(second.json("import", file)["results"]) == COUNT
    assert workloads(second.json("export")) == workloads(large)


@pytest.mark.parametrize("verb", ["import", "fleet"])
def test_past_the_limit_it_is_refused(swept, home, verb):
    export = {**swept[0].json("export"), "results": [{}] * 50001}
    (home / "huge.json").write_text(json.dumps(export))
    refusal = swept[0].tunectl(verb, home / "huge.json", status=1).stderr
    assert "50001 results, and the limit is 50000" in refusal
