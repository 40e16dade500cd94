"""Standing in for ds_nvme_tune, and checking and editing DeepSpeed's configs."""
import json
import os
from pathlib import Path

import pytest

from harness import MIB
from harness.bench import scratch
from harness.daemon import QUICK, Daemon, run

AIO = {"block_size": 524288, "queue_depth": 16, "thread_count": 2, "intra_op_parallelism": 2,
       "single_submit": False, "overlap_events": True}
INLINE = json.dumps(AIO)


@pytest.fixture(scope="module")
def tuned(programs):
    """A daemon whose answer is AIO."""
    with scratch() as home, Daemon(home / "daemon", programs=programs) as daemon:
        (home / "grid").write_text('{"block_size": ["512K"], "queue_depth": 16, "io_parallel": 2}')
        daemon.sweep(home, "--sweep-config", home / "grid")
        yield daemon


def spread(indent, newline="\n"):
    return json.dumps(AIO, indent=indent).replace("\n", newline + indent)


def test_ds_nvme_tunes_command_line(daemon, home):
    for name in "ab":
        (home / name).mkdir()
    (home / "old.json").write_text(json.dumps({
        "block_size": ["128K"], "queue_depth": [4], "overlap_events": [False], "io_parallel": [2],
        "single_submit": [True], "threads": [2]}))
    result = daemon.tunectl(
        "--json", "sweep", *QUICK, "--nvme_dir", "a", "b", "--sweep_config", "old.json",
        "--io_size", "2M", "--no_read", "--loops", "3", "--log_dir", "logs", "--flush_page_cache",
        "--verbose", "--no_sudo", cwd=home)
    first, _ = json.loads(result.stdout)["recommendations"]
    assert first["workload"] == {"engine": "libaio", "io_size": 2 * MIB, "ranks": 2,
                                 "read": False, "write": True, "mode": "together"}
    assert list(first["aio"].values()) == [128 * 1024, 4, 2, True, False]
    assert daemon.job(1)["paths"] == [str(home / "a"), str(home / "b")]
    assert result.stderr.count("has no meaning here") == 5 and not (home / "logs").exists()
    for option in "--gpu", "--gds":
        assert "host memory" in daemon.tunectl("sweep", "--io_dir", home, option, status=2).stderr


@pytest.mark.parametrize("before, after", [
    ("{}", '{"aio": %s}' % INLINE),
    ('{"a": 1e9}', '{"a": 1e9, "aio": %s}' % INLINE),
    ('{\n  "a": "auto"\n}\n', '{\n  "a": "auto",\n  "aio": %s\n}\n' % spread("  ")),
    ('\ufeff{\r\n\t"é": [1,{"aio":2}] // ok\r\n}',
     '\ufeff{\r\n\t"é": [1,{"aio":2}], // ok\r\n\t"aio": %s\r\n}' % spread("\t", "\r\n")),
    ("{\n    a: text, with } in it\n}",
     '{\n    a: text, with } in it\n    "aio": %s\n}' % spread("    ")),
    ("{\n  a: '''\n  }\n  ''',\n}", "{\n  a: '''\n  }\n  ''',\n  \"aio\": %s,\n}" % spread("  ")),
    ('{"aio": "auto", "b": 2}', '{"aio": %s, "b": 2}' % INLINE),
    # What ds_nvme_tune prints, put where its tutorial says.
    ('{\n  "zero_optimization": {\n    "stage": 3,\n    "aio": {\n      "single_submit": "false",\n'
     '      "num_threads": 8, "use_gds": true\n    }\n  }\n}',
     '{\n  "zero_optimization": {\n    "stage": 3\n  },\n  "aio": %s\n}'
     % spread("  ").replace("true\n", 'true,\n    "use_gds": true\n')),
    ('{"zero_optimization": {"aio": {}, "stage": 3}}',
     '{"zero_optimization": {"stage": 3}, "aio": %s}' % INLINE),
    ('{aio: {\n use_gds: false # keep\n num_threads: 4\n block_size: 1e6 /* why */\n'
     ' single_submit: True,\n}}',
     '{aio: {\n use_gds: false # keep\n block_size: 524288 /* why */\n single_submit: false,\n'
     ' "queue_depth": 16,\n "thread_count": 2,\n "intra_op_parallelism": 2,\n'
     ' "overlap_events": true\n}}'),
], ids=range(10))
def test_merge_leaves_every_other_byte(tuned, home, before, after):
    file = home / "config.json"
    file.write_bytes(before.encode())
    merge = "deepspeed", "merge", file, "--from", home

    patch = run(tuned.tunectl_command(*merge, "--dry-run")).stdout
    assert file.read_bytes() == before.encode() and "524288" in patch
    assert tuned.json(*merge)["changed"]
    assert file.read_bytes().decode() == after
    inode = file.stat().st_ino
    assert "unchanged" in tuned.tunectl(*merge).stderr and file.stat().st_ino == inode
    tuned.tunectl("deepspeed", "check", file, "--from", home)


@pytest.mark.root
def test_merge_finds_the_mount_and_keeps_the_link_mode_and_owner(tuned, home):
    file, link = home / "config.json", home / "link"
    file.write_text(json.dumps({"zero_optimization": {
        "offload_param": {"device": "cpu", "nvme_path": "/nowhere"},
        "offload_optimizer": {"device": "nvme", "nvme_path": str(home)}}}))
    os.chown(file, 60001, 60002)
    file.chmod(0o640)
    link.symlink_to(file)
    tuned.tunectl("deepspeed", "merge", link)
    status = file.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (60001, 60002, 0o640)
    assert json.loads(file.read_text())["aio"] == AIO and sorted(home.iterdir()) == [file, link]


@pytest.mark.parametrize("text, cause", [
    (b'{\n "a": 1,\n "a": 2}', "line 3, column 2: this key comes twice"),
    (b'{"a": [1, 2}', "line 1, column 12: expected a value"),
    (b'{"a": 1 /* never', "line 1, column 9: this comment never ends"),
    (b'{"a": 1} {}', "line 1, column 10"),
    (b"a:\n  b: 2", "line 1: this looks like YAML"),
    (b"", "it is empty"),
    ("{}".encode("utf-16"), "UTF-16"),
    (b'{"a":' + b"[" * 100000, "limit of 64"),
], ids=range(8))
def test_what_cannot_be_edited_safely_is_refused(tuned, home, text, cause):
    (home / "config").write_bytes(text)
    result = tuned.tunectl("deepspeed", "merge", home / "config", "--from", home, status=None)
    assert result.returncode in (1, 2) and cause in result.stderr
    assert (home / "config").read_bytes() == text


def test_merge_needs_a_mount_with_a_result(tuned, daemon, home):
    (home / "config").write_text("{}")
    assert "--from" in tuned.tunectl("deepspeed", "merge", home / "config", status=1).stderr
    daemon.tunectl("deepspeed", "merge", home / "config", "--from", home, status=3)


AIO_MAX = int(Path("/proc/sys/fs/aio-max-nr").read_text())


@pytest.mark.parametrize("config, problems", [
    ({"aio": AIO}, []),
    ({}, ["not_recommended"]),
    ({"zero_optimization": {"aio": AIO}}, ["misplaced", "not_recommended"]),
    ({"aio": {**AIO, "num_threads": 2}}, ["ignored_key"]),
    ({"aio": {**AIO, "thread_count": 1}}, ["thread_key"]),
    ({"aio": {**AIO, "single_submit": "false"}}, ["not_a_boolean"]),
    ({"aio": {**AIO, "use_gds": "false"}}, ["not_a_boolean"]),
    ({"aio": {**AIO, "block_size": "1M"}}, ["not_an_integer"]),
    ({"aio": {**AIO, "queue_depth": AIO_MAX // 100}}, ["aio_limit"]),
])
def test_check(tuned, home, config, problems):
    zero = {"offload_param": {"nvme_path": str(home)}, **config.get("zero_optimization", {})}
    (home / "config").write_text(json.dumps({**config, "zero_optimization": zero}, indent=2))
    ranks = ["--ranks", 8] if "aio_limit" in problems else []
    found = tuned.json("deepspeed", "check", home / "config", *ranks, status=5 if problems else 0)
    assert [f["code"] for f in found["findings"] if f["severity"] == "problem"] == problems
