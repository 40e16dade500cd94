"""The configuration, and reloading it."""
import re

import pytest

from harness import MIB, TOP
from harness.daemon import Daemon, run


@pytest.mark.parametrize("text, complaint", [
    ("time = 5s", "1: time: comes before any [section]"),
    ("[sweep]\ntme = 5s", "2: tme: no such key in [sweep]"),
    ("[sweep]\r\n\r\ntime = soon", '3: time: expected a time such as 20s, not "soon"'),
    ("[sweep]\ntime", '2: expected "key = value"'),
    ("[sweep]\ntime\ntme = 5s", '2: expected "key = value"'),
    ("[sweep now]", "1: no such section as [sweep now]"),
    ("[swep]", "1: no such section"),
    ("[mount ../x]", "1: a mount needs a name"),
    ("\n[mount a]\nranks = 2", "2: path: missing"),
    ("[mount a]\npath = mnt", "2: path: expected an absolute path"),
    ("[mount a]\npath = /a\nranks = 65", "3: ranks: 65 is above the maximum, 64"),
    ("[mount a]\npath = /a\n[mount b]\npath = /a/", "3: path: [mount a] has the same one"),
    ("[mount a] ranks = 8", "1: \"ranks = 8\" follows the section's header"),
    ("[mount a]\npath = /a\nnodes = 2", "1: [mount a]: nodes needs ds_config"),
    ("[mount a]\npath = /a\nds_config = /b", "1: [mount a]: name the job's model with model"),
    ("[mount a]\npath = /a\nmodel = gpt2", "3: model: expected an absolute path"),
    ("[mount a]\npath = /" + "x" * 9000, "2: the line is longer"),
], ids=lambda value: value[:24])
def test_an_error_names_the_file_the_line_and_the_key(programs, home, text, complaint):
    daemon = Daemon(home, text, programs)
    assert f"{daemon.config}:{complaint}" in run(daemon.command, 1).stderr


def test_the_shipped_file_has_every_key_at_its_default(start_daemon, directory):
    text = (TOP / "etc/aiotune.conf").read_text()
    keys = set(re.findall(r'"(\w+)", KEY_', (TOP / "daemon/common/config_keys.c").read_text()))
    for source in TOP.glob("consumers/*/consumer.c"):
        options = re.findall(r'\{"([a-z-]+)",\s+(?:"[A-Z]+"|NULL),', source.read_text())
        keys |= {option.replace("-", "_") for option in options}
    assert len(keys) > 20 and set(re.findall(r"^#(\w+) =", text, re.M)) == keys
    spelled_out = re.sub(r"^#(\[mount|\w+ = (?!/run)\S)", r"\1", text, flags=re.M)
    plans = [start_daemon(config, name).json("sweep", directory, "--dry-run")
             for name, config in (("a", text), ("b", spelled_out))]
    assert plans[0] == plans[1]


def test_long_paths_spaces_crlf_a_bom_and_drop_ins(start_daemon, home):
    path = home.joinpath(*["my données ;#" + "x" * 200] * 12)
    path.mkdir(parents=True)
    drop_ins = home / "daemon/aiotune.conf.d"
    drop_ins.mkdir(parents=True)
    (drop_ins / "10-a.conf").write_text("[sweep]\ntime = 6s\nmax_write = 1gib ; enough")
    (drop_ins / "20-b.conf").write_text("[Sweep]\n\tTime=7s")
    (drop_ins / "30-c.conf.dpkg-old").write_text("nonsense")
    daemon = start_daemon(f"\ufeff[mount long]\r\npath = {path}\r\nallow_root_filesystem = yes\r\n")
    [mount] = daemon.json("mounts")["mounts"]
    assert (mount["name"], mount["path"], mount["state"]) == ("long", str(path), "untuned")
    plan = daemon.json("sweep", path, "--dry-run")
    assert (plan["time_usec"], plan["max_write_bytes"]) == (7e6, 1024 * MIB)


def test_a_bad_reload_keeps_the_running_configuration(start_daemon):
    daemon = start_daemon("[mount a]\npath = /no/a")
    assert "aiotune.conf:3: ranks" in daemon.reload("[mount b]\npath = /no/b\nranks = 0")
    assert [mount["name"] for mount in daemon.json("mounts")["mounts"]] == ["a"]
    daemon.reload("[mount b]\npath = /no/b")
    assert [mount["name"] for mount in daemon.json("mounts")["mounts"]] == ["b"]


@pytest.mark.parametrize("text, warning", [
    ("[mount a]\npath = /x  # note", 'conf:2: path: "# note" is taken as part of the path'),
    ("[daemon]\nmetrics_file = /proc/x\t; note", 'conf:2: metrics_file: "; note" is taken'),
    ("[daemon]\ngroup = nosuchgroup", 'there is no group "nosuchgroup"'),
], ids=["path", "metrics_file", "group"])
def test_a_likely_mistake_is_warned_of(start_daemon, text, warning):
    daemon = start_daemon(text)
    assert warning in daemon.log.read_text()
    assert warning in run([*daemon.command, "--check-config"]).stderr
    assert warning in daemon.reload(text)


@pytest.mark.parametrize("value, path", [
    ('"/no/x"  # note', "/no/x"), ("'/no/it's # here/' ; note", "/no/it's # here"),
    ("/no/c#", "/no/c#")])
def test_a_path_that_is_plainly_meant_gets_no_warning(start_daemon, value, path):
    daemon = start_daemon(f"[daemon]\ngroup = users # ours\n[mount a]\npath = {value}")
    assert daemon.json("mounts")["mounts"][0]["path"] == path
    assert "warning" not in daemon.log.read_text()
