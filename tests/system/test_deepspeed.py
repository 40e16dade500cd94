"""Standing in for ds_nvme_tune, and merging into DeepSpeed's configs."""
import json
import os

import pytest

from harness import MIB
from harness.configs import AIO, CONFIGS, answer, offloading, paste, tuned_daemon, without_daemon
from harness.daemon import QUICK, run
from harness.varlink import User

INLINE = json.dumps(AIO)


@pytest.fixture(scope="module")
def tuned(programs):
    with tuned_daemon(programs) as daemon:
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
                                 "read": False, "write": True, "mode": "together",
                                 "profile": None, "job": None}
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
    ("a: 1\nb: text # all of it\n",
     'a: 1\nb: text # all of it\n"aio": %s\n' % json.dumps(AIO, indent=2)),
    ('"a": 1, // no braces', '"a": 1, // no braces\n"aio": %s,' % json.dumps(AIO, indent=2)),
    ('{"ds": {"zero_optimization": {}}, "b": 2}',
     '{"ds": {"zero_optimization": {}, "aio": %s}, "b": 2}' % INLINE),
], ids=range(13))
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
    (b'{"a": {"zero_optimization": {}}, "b": {"zero_optimization": {}}}', "several configs"),
], ids=range(9))
def test_what_cannot_be_edited_safely_is_refused(tuned, home, text, cause):
    (home / "config").write_bytes(text)
    # What is no text at all is wrong usage.
    status = 2 if b"\0" in text else 1
    result = tuned.tunectl("deepspeed", "merge", home / "config", "--from", home, status=status)
    assert cause in result.stderr
    assert (home / "config").read_bytes() == text


def test_merge_needs_a_mount_with_a_result(tuned, daemon, home):
    (home / "config").write_text("{}")
    assert "--from" in tuned.tunectl("deepspeed", "merge", home / "config", status=1).stderr
    daemon.tunectl("deepspeed", "merge", home / "config", "--from", home, status=3)


def test_merge_names_its_result_and_lists_the_others(tuned, home):
    file = offloading(home / "config", home)
    refused = tuned.tunectl("deepspeed", "merge", file, "--ranks", 4, status=3).stderr
    assert "It has run 1 (libaio, 8 MiB transfers, grid, 1 rank)" in refused
    assert f"tunectl sweep {home} --ranks 4" in refused
    assert "aio" not in json.loads(file.read_text())

    result = tuned.tunectl("--json", "deepspeed", "merge", file)
    assert "from run 1 (libaio, 8 MiB transfers, grid, 1 rank)" in result.stderr
    merged = json.loads(result.stdout)
    assert (merged["run"], merged["workload"]["ranks"]) == (1, 1)


def test_merge_as_a_filter_and_to_another_file(tuned, home):
    file = offloading(home / "config", home)
    before = file.read_text()
    expected = {**json.loads(before), "aio": AIO}
    assert json.loads(tuned.tunectl("deepspeed", "merge", "-", input=before).stdout) == expected
    assert json.loads(tuned.tunectl("deepspeed", "merge", file, "--output", "-").stdout) == expected
    assert json.loads(tuned.json("deepspeed", "merge", "-", input=before)["config"]) == expected
    for changed in True, False:
        merged = tuned.json("deepspeed", "merge", file, "--output", home / "local.json")
        assert merged["changed"] == changed and merged["file"] == str(home / "local.json")
    assert json.loads((home / "local.json").read_text()) == expected
    assert file.read_text() == before


def test_merge_from_a_file_needs_no_daemon(tuned, home):
    def merge(source, *words, status=0):
        (home / "source.json").write_text(json.dumps(source))
        return without_daemon(home, "merge", "-", "--from", home / "source.json", *words,
                              input="{}", status=status)

    def depth(source, *words, **options):
        return json.loads(merge(source, *words, **options).stdout)["aio"]["queue_depth"]

    export = tuned.json("export")
    one = answer(tuned, home)
    eight = answer(tuned, home, aio={"queue_depth": 4}, workload={"ranks": 8})
    assert depth(one) == depth(export) == 16
    assert depth({**one, "status": "stale", "stale_reasons": ["it is old"]}, status=4) == 16
    assert "8 ranks" in merge(eight, "--ranks", 2, status=3).stderr
    assert "neither a published answer nor an export" in merge({"aio": AIO}, status=1).stderr

    export["results"] = [{"mount": "a", "recommendation": one},
                         {"mount": "a", "recommendation": eight}]
    assert (depth(export, "--ranks", 1), depth(export, "--ranks", 8)) == (16, 4)
    export["results"][1]["mount"] = "b"
    assert "--mount" in merge(export, status=1).stderr
    assert (depth(export, "--mount", "a"), depth(export, "--mount", "b")) == (16, 4)


@pytest.mark.parametrize("section, aio", [
    ("offload_optimizer", {**AIO, "block_size": MIB}),
    ("offload_optimizer", {**AIO, "block_size": 4096, "queue_depth": 1}),
    ("offload_optimizer", {"intra_op_parallelism": 2}),
    ("offload_param", {"block_size": 8 * MIB}),
], ids=range(4))
def test_a_change_that_checkpoints_survive_is_made_in_silence(tuned, home, section, aio):
    file = offloading(home / "config", home, section, aio=aio)
    assert "checkpoint" not in tuned.tunectl("deepspeed", "merge", file).stderr
    assert json.loads(file.read_text())["aio"] == AIO and list(home.iterdir()) == [file]


def test_a_change_of_threads_keeps_each_old_file(tuned, home):
    kept = {}
    for name, key in ("config.bak", "thread_count"), ("config.bak.2", "intra_op_parallelism"):
        file = offloading(home / "config", home, aio={**AIO, key: 1})
        file.chmod(0o640)
        kept[name] = file.read_text()
        tuned.tunectl("deepspeed", "merge", file, "--dry-run")
        assert not (home / name).exists()
        result = tuned.tunectl("--json", "deepspeed", "merge", file)
        assert "aborts" in result.stderr and json.loads(result.stdout)["backup"] == str(home / name)
        assert json.loads(file.read_text())["aio"] == AIO
    assert {name: (home / name).read_text() for name in kept} == kept
    assert (home / "config.bak").stat().st_mode & 0o777 == 0o640


def test_a_change_of_block_that_resets_the_weights_must_be_asked_for(tuned, home):
    file = offloading(home / "config", home, aio={**AIO, "block_size": 8 * MIB})
    before = file.read_text()
    for words in (), ("--output", "-"), ("--output", home / "copy"), ("--dry-run",):
        refused = tuned.tunectl("deepspeed", "merge", file, *words, status=1)
        assert "lose its weights" in refused.stderr and refused.stdout == ""
    assert file.read_text() == before and list(home.iterdir()) == [file]
    [finding] = [finding for finding in tuned.json("deepspeed", "check", file, status=5)["findings"]
                 if finding["code"] == "not_recommended"]
    assert finding["fix"] is None and "--allow-block-change" in finding["message"]

    tuned.tunectl("deepspeed", "merge", file, "--allow-block-change")
    assert json.loads(file.read_text())["aio"] == AIO
    assert (home / "config.bak").read_text() == before


def test_a_copy_is_held_to_the_layout_that_it_had(tuned, home):
    file = offloading(home / "config", home, aio=AIO)
    copy = offloading(home / "copy", home, aio={**AIO, "block_size": 8 * MIB})
    assert "lose its weights" in tuned.tunectl("deepspeed", "merge", file, "--output", copy,
                                               status=1).stderr


def test_merge_replaces_only_a_copy_that_it_made(tuned, home):
    def merge(output, status=0):
        return tuned.tunectl("deepspeed", "merge", file, "--output", output, status=status).stderr

    file = offloading(home / "config", home, aio=AIO)
    other = offloading(home / "other", home, aio=AIO, steps_per_print=7)
    before = other.read_text()
    assert f"tunectl deepspeed merge {other}" in merge(other, 1) and other.read_text() == before

    merge(home / "copy")
    offloading(file, home, aio=AIO, steps_per_print=9)
    merge(home / "copy")
    assert (home / "copy").read_text() == file.read_text()
    (home / "copy").write_text(before)
    merge(home / "copy", 1)


def test_keep_layout_gives_the_best_of_the_rest(daemon, drive, home):
    """The drive is limited by its latency, so it is the faster the more bytes are in flight."""
    drive.set(channels=64, channel_mibs=16, read_us=1500, read_mibs=700)
    (home / "grid").write_text('{"block_size": ["64K", "256K", "2M"], "queue_depth": [1, 4]}')
    daemon.sweep(drive.path, "--sweep-config", home / "grid", "--no-write", "--io-size", "8M",
                 "--time", "1min")
    file = offloading(home / "config", drive.path, aio={"block_size": 65536, "queue_depth": 1})
    result = daemon.tunectl("deepspeed", "merge", file, "--keep-layout")
    assert "resume" not in result.stderr
    assert list(json.loads(file.read_text())["aio"].values())[:4] == [MIB, 8, 1, 1]
    assert "recommends" not in daemon.tunectl("deepspeed", "check", file, "--keep-layout").stdout


def test_keep_layout_never_guesses(tuned, daemon, home):
    file = offloading(home / "config", home, aio={"thread_count": 4})
    assert "cannot tell" in tuned.tunectl("deepspeed", "merge", file, "--keep-layout",
                                          status=1).stderr

    export = tuned.json("export")
    export["results"][0]["recommendation"]["workload"]["mode"] = "search"
    daemon.tunectl("import", "-", "--to", home, input=json.dumps(export))
    offloading(file, home, aio={**AIO, "block_size": 2 * MIB})
    merge = "deepspeed", "merge", file, "--keep-layout", "--io-size", "8M"
    advice = daemon.tunectl(*merge, status=3).stderr
    assert "no setting with blocks of 2 MiB and 2 threads" in advice
    paste(daemon, advice[advice.index("echo "):].strip() + " --time 3s --max-write 256M")
    kept = daemon.json(*merge, "--sweep-config", "-")["aio"]
    assert (kept["block_size"], kept["threads"]) == (2 * MIB, 2)


@pytest.mark.root
def test_merge_works_for_the_files_owner(tuned, home):
    nobody = User(65534, 65534)
    file = offloading(home / "config", home)
    for path in home, file:
        os.chown(path, nobody.uid, 0)
    file.chmod(0o644)
    tuned.tunectl("deepspeed", "merge", file, user=nobody)
    assert json.loads(file.read_text())["aio"] == AIO
    status = file.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (nobody.uid, 0, 0o644)


def test_merge_says_what_it_did_not_mend(tuned, home):
    file = CONFIGS / "refused-offload-key.json"
    result = tuned.tunectl("deepspeed", "merge", file, "--from", home, "--output", "-")
    assert "warning: line 5: DeepSpeed refuses the file" in result.stderr
