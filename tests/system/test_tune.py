"""tunectl tune: what it picks, and what it stores. A score that the command prints, or an outcome
that the test gives, stands in for every time."""
import json
import math
import os
import random
import re

import pytest

from harness import until, warnings
from harness.daemon import run
from harness.tune import Outcome, outcome_of, submit, tune_by_protocol
from harness.varlink import Refusal, User, frame

ALICE, BOB, STRANGER = User(61001, 61001, (0,)), User(61002, 61002, (0,)), User(61003, 61003)
GROUP = "[daemon]\ngroup = root\n"
SCORED = ("--maximize", "rate ([0-9]+)", "--run-timeout", "10min")
# Eight or more are twice as fast as fewer.
STEP = ("--knob", "N=4,1,16,8", *SCORED, "--", "sh", "-c", "echo rate $((N < 8 ? 100 : 200))")


def values(order):
    return order["setting"]["values"]


def test_the_smallest_of_the_fastest_is_picked_and_served(daemon, start_daemon, directory, home):
    result = daemon.json("tune", directory, "--name", "my load", "--knob", "MODE=b,a", *STEP)
    assert result["setting"] == {"MODE": "b", "N": "8"}
    gain = result["gain_over_default"]
    assert gain["low"] < gain["ratio"] == 2 < gain["high"] < 2.1
    assert set(warnings(result)) == {"no_io"} and result["command_result"]["score"] == 200

    daemon.restart()
    named = (directory, "--name", "my load")
    assert daemon.json("recommend", *named)["setting"]["values"] == result["setting"]
    assert "\nMODE=b\nN=8\n" in daemon.tunectl("recommend", *named, "--format", "env").stdout
    for words in ("history",), ("show", directory), ("show", *named), ("report", *named):
        assert "MODE=b, N=8" in daemon.tunectl(*words).stdout, words
    assert re.search(r"\nGain +[0-9.]+x .*95% interval", daemon.tunectl("recommend", *named).stdout)
    assert "--name" in daemon.tunectl("recommend", directory, "--for", "command", status=3).stderr
    daemon.tunectl("recommend", directory, status=3)
    for form in "env", "udev", "text":
        for _ in range(2):
            daemon.tunectl("recommend", *named, "--format", form, "--output", home / form)

    other = start_daemon(name="other")
    other.tunectl("import", "-", "--to", directory, input=daemon.tunectl("export").stdout)
    assert other.json("recommend", *named)["setting"]["values"] == result["setting"]


def test_the_command_gets_its_words_as_they_are_and_none_is_stored(daemon, directory, home):
    script = 'printf "%s|" "$PWD" "$TOKEN" "$V" "$@" >>log; echo >>log; echo rate 1'
    daemon.tunectl("tune", directory, "--knob", "V = a b;$(x) , 2", *SCORED,
                   "--prepare", "printf '%s>' {V} >>log", "--",
                   "sh", "-c", script, "sh", "--v={V}", "{W}", "*", "--json", "hunter2",
                   cwd=home, env={**os.environ, "TOKEN": "swordfish"})
    assert set((home / "log").read_text().splitlines()) == {
        f"{v}>{home}|swordfish|{v}|--v={v}|{{W}}|*|--json|hunter2|" for v in ("a b;$(x)", "2")}
    variables = daemon.tunectl("recommend", directory, "--for", "command", "--format", "env").stdout
    assert run(["sh", "-c", variables + 'printf %s "$V"']).stdout == "a b;$(x)"
    daemon.stop()
    kept = b"".join(file.read_bytes() for file in [daemon.log, *daemon.state.iterdir()])
    assert b"a b;$(x)" in kept and b"swordfish" not in kept and b"hunter2" not in kept


def test_settings_that_fail_are_ruled_out_with_their_output(daemon, directory):
    script = ("case $N in 1) echo rate 1;; 2) echo rate 9; echo it broke >&2; exit 3;;"
              " 3) echo rate 9; kill -9 $$;; 4) echo nothing;; 5) echo rate 2;; esac")
    done = daemon.tunectl("tune", directory, "--json", "--knob", "N=1,2,3,4,5", *SCORED, "--",
                          "sh", "-c", script)
    result = json.loads(done.stdout)
    assert result["setting"] == {"N": "5"} and "3 settings failed" in warnings(result)["ruled_out"]
    assert {each["setting"]["N"]: each["reason"] for each in result["ruled_out"]} == {
        "2": "it exited with status 3", "3": "it was killed (Killed)",
        "4": "it printed no score that matches"}
    assert "ruled out N=2: it exited with status 3\n  | rate 9\n  | it broke\n" in done.stderr
    assert "it broke" not in daemon.tunectl("--json", "show", result["run"]).stdout


@pytest.mark.parametrize("words, status, complaint", [
    (["--", "true"], 2, "needs a --knob"),
    (["--knob", "N=1,2"], 2, "a command after --"),
    (["--knob", "N=1,2", "true"], 2, "a command goes after --"),
    (["--knob", "N", "--", "true"], 2, "not of the form NAME=V1,V2"),
    (["--knob", "a-b=1,2", "--", "true"], 2, "cannot name a variable"),
    (["--knob", "N=1,1", "--", "true"], 2, 'the value "1" twice'),
    (["--knob", "N=1", "--knob", "N=2", "--", "true"], 2, "given twice"),
    (["--knob", "N=1,a\nb", "--", "true"], 2, "not printable"),
    ([f"--knob=K{k}=1,2,3,4,5,6" for k in range(5)] + ["--", "true"], 2, "7776 settings"),
    (["--knob", "N=1,2", "--maximize", "(", "--", "true"], 2, "no regular expression"),
    (["--knob", "N=1,2", "--cold", "/missing", "--", "true"], 2, "cannot read /missing"),
    (["--knob", "N=1,2", "--", "/missing"], 1, "could not start: No such file"),
    (["--knob", "N=1,2", "--prepare", "exit 4", "--", "true"], 1, "--prepare exited with status 4"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_input_is_named(swept, words, status, complaint):
    daemon, directory, _ = swept
    if status == 2:
        assert complaint in daemon.tunectl("tune", directory, *words, status=2).stderr
        return
    # These reach the queue, which the shared daemon's other tests look at.
    with type(daemon)(directory.parent / f"own{len(words)}", programs=daemon.programs) as own:
        assert complaint in own.tunectl("tune", directory, *words, status=1).stderr


def test_a_loser_is_stopped_early_and_a_hang_is_ruled_out(daemon, directory):
    seconds = {"1": 60, "2": 30, "4": 20, "8": 10, "16": 10, "32": math.inf}
    spent = []

    def answer(order):
        spent.append(min(seconds[values(order)["N"]], order["run_usec"] / 1e6))
        return Outcome(min(seconds[values(order)["N"]], 1e5))
    result = tune_by_protocol(daemon, directory, "N=" + ",".join(seconds), answer)
    assert result["setting"]["values"] == {"N": "8"} and result["gain_over_default"]["ratio"] == 6
    assert max(spent) < 200 and sum(spent) < 3600


def test_a_present_setting_that_hangs_leaves_the_gain_unknown(daemon, directory):
    result = tune_by_protocol(daemon, directory, "N=1,2",
                              lambda order: Outcome(1e5 if values(order)["N"] == "1" else 1))
    assert result["setting"]["values"] == {"N": "2"} and result["gain_over_default"] is None
    assert {"no_gain", "ruled_out"} <= set(warnings(result))


def test_a_lead_that_fresh_runs_do_not_show_changes_nothing(daemon, directory):
    runs = []

    def answer(order):
        runs.append(order)
        is_flattered = values(order)["N"] == "2" and len(runs) <= 4
        return Outcome(1, 2 if is_flattered else 1)
    result = tune_by_protocol(daemon, directory, "N=1,2", answer, "highest")
    assert result["setting"]["values"] == {"N": "1"}


@pytest.mark.slow
def test_under_noise_an_idle_knob_stays_and_a_real_one_is_found(daemon, drive):
    idle, real = [], []
    for seed in range(10):
        drive.set(seed=seed + 1)
        noise = random.Random(seed)
        setting = tune_by_protocol(
            daemon, drive.path, "N=1,2,4,8, IDLE=4,1,16",
            lambda order: Outcome(noise.lognormvariate(0, 0.1) / min(int(values(order)["N"]), 4)),
        )["setting"]["values"]
        idle.append(setting["IDLE"])
        real.append(setting["N"])
    assert idle.count("4") >= 9 and set(real) <= {"4", "8"} and real.count("4") >= 7


@pytest.mark.root
def test_each_user_has_their_own_results(start_daemon, directory):
    daemon = start_daemon(GROUP)

    def tune(user, best):
        daemon.tunectl("tune", directory, "--name", "db", "--knob", f"N=0,{best}", *SCORED, "--",
                       "sh", "-c", "echo rate $((N + 1))", user=user)

    def served(user, *more):
        answer = daemon.json("recommend", directory, "--name", "db", *more, user=user)
        return answer["setting"]["values"]["N"]

    tune(ALICE, 1)
    for user in None, BOB:
        assert "--user" in daemon.tunectl("recommend", directory, "--name", "db", user=user,
                                          status=3).stderr
    tune(None, 2)
    tune(BOB, 3)
    assert [served(user) for user in (ALICE, None, BOB, STRANGER)] == ["1", "2", "3", "2"]
    assert served(STRANGER, "--user", ALICE.uid) == "1"
    daemon.tunectl("tune", directory, *STEP, user=STRANGER, status=1)
    assert "only root" in daemon.tunectl("tune", directory, "--knob", "read_ahead_kb=128,256", "--",
                                         "true", user=ALICE, status=1).stderr


@pytest.mark.root
def test_only_its_own_user_runs_a_job_and_it_ends_with_them(start_daemon, directory):
    daemon = start_daemon(GROUP)
    with daemon.connect(ALICE) as alice, daemon.connect(BOB) as bob:
        number = submit(alice, directory, "N=1,2", workload={"job": {"digest": "default@0"}})
        assert daemon.job(number)["workload"]["job"]["digest"] == f"default@{ALICE.uid}"
        # It does not take the turn before its client is there.
        daemon.sweep(directory)
        bob.send(frame("AttendJob", {"job": number}, more=True))
        assert bob.receive()["error"].endswith("PermissionDenied")
        number = submit(alice, directory, "N=1,2")
        alice.send(frame("AttendJob", {"job": number}, more=True))
        order = until(lambda: (daemon.job(number)["progress"] or {}).get("order"))
        with pytest.raises(Refusal, match="PermissionDenied"):
            bob.call("FinishTrial", job=number, outcome=outcome_of(order, Outcome(1)))
    assert daemon.wait_until_ended(number)["state"] == "cancelled"


def test_a_client_that_never_answers_loses_the_turn_and_blames_no_drive(daemon, directory):
    with daemon.connect() as connection:
        number = submit(connection, directory, "N=1,2")
        connection.send(frame("AttendJob", {"job": number}, more=True))
        until(lambda: (daemon.job(number)["progress"] or {}).get("order"))
        daemon.pass_time(2 * 3600)
        job = daemon.wait_until_ended(number)
    assert job["state"] == "failed" and not job["runs"]
    assert daemon.json("mounts")["mounts"][0]["state"] == "untuned"
