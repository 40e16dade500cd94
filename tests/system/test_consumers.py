"""Each output, read by the real program that it is for."""
import csv
import io
import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import urllib.request

import pytest

from harness import MIB, TOP, text_so_far, until
from harness.daemon import run
from harness.varlink import frame
from test_postgres_choice import install

AWKWARD = os.fsdecode(b'=a"b\'c\\d\ne$(touch pwned)`f`;#,\xff{{1}}')
SHOWN = r'''=a"b'c\d\x0ae$(touch pwned)`f`;#,\xff{{1}}'''


@pytest.fixture
def awkward(start_daemon, home):
    """A daemon with a result whose path and model name are as bad as they come."""
    daemon = start_daemon(f"[daemon]\nmetrics_file = {home}/metrics/aiotune.prom")
    (home / AWKWARD).mkdir()
    daemon.sweep(home / AWKWARD)
    daemon.stop()
    model = json.dumps(AWKWARD.replace("\udcff", "\uf7ff"))
    with sqlite3.connect(daemon.database) as database:
        database.execute("UPDATE recommendations SET document = "
                         "json_set(document, '$.device.model', json(?))", [model])
    return daemon.start(), home / AWKWARD


def test_env_is_read_by_a_shell(awkward, home):
    daemon, path = awkward
    aio = daemon.json("recommend", path)["aio"]
    daemon.tunectl("recommend", path, "--format", "env", "--output", home / "env")
    printed = run(["sh", "-c", 'set -a; . ./env; printenv AIOTUNE_DEVICE_MODEL AIOTUNE_THREADS'],
                  cwd=home).stdout
    assert printed.splitlines() == [SHOWN, str(aio["threads"])] and not (home / "pwned").exists()


def test_csv_is_safe_to_open(awkward):
    daemon, path = awkward
    result = daemon.json("recommend", path)
    [row] = csv.DictReader(io.StringIO(daemon.tunectl("history", "--format", "csv").stdout))
    assert row["model"] == "'" + SHOWN
    assert int(row["read_bytes_per_second"]) == result["read"]["bytes_per_second"]
    rows = list(csv.DictReader(io.StringIO(daemon.tunectl("show", 1, "--format=csv").stdout)))
    assert [int(row["bytes"]) for row in rows] == [
        trial["bytes"] for trial in daemon.json("show", 1)["trials"]]
    assert SHOWN in daemon.tunectl("recommend", path).stdout


def test_fio_replays_the_setting(daemon, directory, home):
    (home / "grid").write_text('{"block_size": "256K", "queue_depth": 4, "io_parallel": 2}')
    daemon.sweep(directory, "--ranks", 2, "--io-size", "4M", "--sweep-config", home / "grid")
    daemon.tunectl("recommend", directory, "--format", "fio", "--output", home / "job.fio")
    output = json.loads(run(["fio", "--output-format=json", home / "job.fio"], cwd="/proc").stdout)
    assert (output["global options"]["iodepth"], output["global options"]["numjobs"]) == ("4", "2")
    for job, direction in zip(output["jobs"], ("write", "read"), strict=True):
        assert (job[direction]["io_bytes"], job[direction]["total_ios"]) == (8 * MIB, 32)
    assert list(directory.iterdir()) == []


def test_fio_takes_no_harm_from_awkward_names(awkward, home):
    daemon, path = awkward
    daemon.tunectl("recommend", path, "--format", "fio", "--output", home / "job.fio")
    assert run(["fio", home / "job.fio"], cwd=path).stderr == ""
    assert list(path.iterdir()) == []


@pytest.mark.parametrize("name", ["text", "json", "deepspeed", "env", "fio", "prometheus"])
def test_the_same_result_gives_the_same_bytes(swept, home, name):
    daemon, directory, result = swept
    words = "--format", name, "--output", home / "out"
    assert "out changed" in daemon.tunectl("recommend", directory, *words).stderr
    before = (home / "out").stat()
    assert "out unchanged" in daemon.tunectl("recommend", result["device"]["id"], *words).stderr
    assert (home / "out").stat().st_mtime_ns == before.st_mtime_ns
    assert (home / "out").read_text() == daemon.tunectl("recommend", home, *words[:2]).stdout


def test_node_exporter_and_promtool(awkward, home, cleanup):
    daemon, path = awkward
    rate = daemon.json("recommend", path)["read"]["bytes_per_second"]
    until(lambda: str(rate) in text_so_far(home / "metrics/aiotune.prom"))
    for text in ((home / "metrics/aiotune.prom").read_text(),
                 daemon.tunectl("recommend", path, "--format", "prometheus").stdout):
        run(["promtool", "check", "metrics"], input=text)

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    exporter = cleanup.enter_context(subprocess.Popen([
        "prometheus-node-exporter", "--collector.disable-defaults", "--collector.textfile",
        f"--collector.textfile.directory={home}/metrics",
        f"--web.listen-address=127.0.0.1:{port}"]))
    cleanup.callback(exporter.kill)

    def scrape():
        try:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            return opener.open(f"http://127.0.0.1:{port}/metrics").read().decode().splitlines()
        except OSError:
            return None
    lines = until(scrape)
    assert "node_textfile_scrape_error 0" in lines
    [line] = [line for line in lines if 'direction="read",figure="estimate"' in line]
    assert float(line.split()[-1]) == rate
    daemon.tunectl("unregister", path)
    until(lambda: not any(line.startswith("aiotune_") for line in scrape()))


def test_alert_rules():
    run(["promtool", "test", "rules", TOP / "tests/system/alerts_test.yml"])


def test_the_generation_changes_with_the_answers_alone(daemon, directory, home, cleanup):
    watcher = cleanup.enter_context(daemon.connect())
    watcher.send(frame("WatchMounts", more=True))
    seen = [watcher.reply("WatchMounts")]
    (home / "a").mkdir()
    for path in directory, home / "a":
        daemon.tunectl("register", path)
    result = daemon.sweep(directory)
    while [mount["recommendation"] for mount in seen[-1]["mounts"]] != [result] * 2:
        seen.append(watcher.reply("WatchMounts"))
    numbers = [reply["generation"] for reply in seen]
    assert numbers == sorted(set(numbers))
    assert daemon.json("mounts", "--after", numbers[0]) == seen[-1]

    daemon.restart(signal.SIGKILL)
    daemon.tunectl("hold")
    daemon.submit(directory)
    assert daemon.call("ListMounts")["generation"] == numbers[-1]


def isolated(daemon, command, **variables):
    """Ansible and Facter probe cloud metadata addresses, so they get no network."""
    environment = {"PATH": f"{daemon.programs}:/usr/sbin:/usr/bin", "LC_ALL": "C.UTF-8",
                   "HOME": str(daemon.config.parent), "AIOTUNE_SOCKET": str(daemon.socket)}
    return run(["unshare", "-n", *command], env={**environment, **variables},
               stdin=subprocess.DEVNULL).stdout


@pytest.mark.root
@pytest.mark.slow
def test_facts_with_the_daemon_up_stuck_and_down(awkward, home):
    daemon, path = awkward
    for folder, source, name in ("a", "ansible.fact", "aiotune.fact"), ("f", "facter.sh", "x.sh"):
        (home / folder).mkdir()
        shutil.copy(TOP / "contrib/facts" / source, home / folder / name)

    def both():
        ansible = isolated(daemon, ["ansible", "localhost", "-m", "setup", "-a",
                                    f"gather_subset=!all,!min,local fact_path={home}/a"])
        facter = isolated(daemon, ["facter", "--external-dir", home / "f", "--json", "aiotune"])
        return (json.loads(ansible.partition("=>")[2])["ansible_facts"]["ansible_local"]["aiotune"],
                json.loads(facter)["aiotune"])

    expected = daemon.json("recommend", path)
    for facts in both():
        [mount] = facts["mounts"].values()
        assert facts["available"] and mount["recommendation"]["aio"] == expected["aio"]
        assert mount["recommendation"]["device"]["model"] == expected["device"]["model"]
    os.kill(daemon.pid, signal.SIGSTOP)
    try:
        assert not daemon.json("facts")["available"]
    finally:
        os.kill(daemon.pid, signal.SIGCONT)
    daemon.stop()
    assert [facts["available"] for facts in both()] == [False, False]


@pytest.mark.slow
@pytest.mark.parametrize("profile", ["transfer", "postgres"])
def test_the_ansible_role(start_daemon, simulated_disk, home, profile):
    keys = {"io_size": "4M"} if profile == "transfer" else {
        "for": "postgres", "pg_bindir": str(install(home / "pg", "16.1")), "max_write": "160M",
        "time": "10s"}
    hosts, daemons = {}, []
    for name, size_mib in ("one", 256), ("two", 256), ("odd", 288):
        disk = simulated_disk(name=f"disk-{name}", size_mib=size_mib)
        daemons.append(daemon := start_daemon(name=name))
        (home / name / "aiotune.conf.d").mkdir()
        hosts[name] = {
            "aiotune_mounts": [{"name": "scratch", "path": str(disk.path), **keys}],
            "aiotune_config_directory": f"{daemon.config}.d",
            "aiotune_tunectl": daemon.tunectl_command(),
            "aiotune_reload": ["sh", "-c", f"kill -HUP {daemon.pid}"]}
    shared = {"ansible_connection": "local", "ansible_python_interpreter": "/usr/bin/python3",
              "aiotune_install": False, "aiotune_settings": {"sweep": {"time": "2s"}}}
    (home / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts, "vars": shared}}))
    (home / "site.yml").write_text("- {hosts: all, gather_facts: false, roles: [aiotune]}")

    def play():
        return isolated(daemon, ["ansible-playbook", "-i", home / "hosts.json", home / "site.yml"],
                        ANSIBLE_ROLES_PATH=str(TOP / "contrib/ansible/roles"),
                        ANSIBLE_PIPELINING="1")
    assert play().count("changed=3") == 3
    results = [daemon.json("recommend", "scratch", "--for", profile) for daemon in daemons]
    assert [result["source"] for result in results] == ["measured", "imported", "measured"]
    assert results[1]["measured_at"] == results[0]["measured_at"]
    assert daemons[1].json("jobs")["jobs"] == []
    assert play().count("changed=0") == 3
