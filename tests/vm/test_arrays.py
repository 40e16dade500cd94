"""What doctor and the report say of md arrays, on a machine with two sockets."""
import json

from harness import warnings

ARRAY_CODES = {"other_socket", "split_sockets", "slow_member", "narrow_member", "resync",
               "degraded", "stripe"}


def findings(boot, name):
    """Emulation may give doctor other problems too, so its exit status is not looked at."""
    found = json.loads((boot.folder / f"{name}.out").read_text())["findings"]
    return {finding["code"]: finding for finding in found if finding["code"] in ARRAY_CODES}


def severities(boot, name):
    return {code: finding["severity"] for code, finding in findings(boot, name).items()}


def test_an_array_on_the_other_socket_is_a_problem_only_for_a_caller_that_cannot_run_there(setups):
    assert setups.json("bare")["device"]["numa_nodes"] == "1"
    assert severities(setups, "near") == {}
    assert severities(setups, "anywhere") == {"other_socket": "note"}
    assert severities(setups, "far") == {"other_socket": "problem"}
    assert "--cpunodebind=1" in findings(setups, "far")["other_socket"]["fix"]


def test_a_sweep_that_had_to_run_on_the_other_socket_says_so(setups):
    assert "other_socket" not in warnings(setups.json("bare"))
    assert "other_socket" in warnings(setups.json("confined"))


def test_a_chunk_that_the_answer_cannot_spread_is_named(setups):
    assert "cover 1 of a stripe's 2 chunks" in findings(setups, "shallow")["stripe"]["message"]
    assert "chunk of 64 KiB is too large" in setups.text("report")
    assert "md1 hangs off NUMA node 1" in setups.text("report")


def test_a_slow_member_a_repair_and_a_lost_member_are_named(setups):
    assert severities(setups, "lagging") == {"slow_member": "problem", "split_sockets": "note"}
    slow = setups.text("slow-name").strip()
    assert f"member {slow} is slower" in findings(setups, "lagging")["slow_member"]["message"]
    assert "md2 has a repair in progress" in findings(setups, "repairing")["resync"]["message"]
    assert set(findings(setups, "degraded")) - {"split_sockets"} == {"degraded"}
