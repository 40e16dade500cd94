"""cmake --install, the manual pages and the completions."""
import json
import os
import re
import signal

import pytest

from harness import BUILD, TOP
from harness.daemon import SMALL, run


@pytest.fixture
def prefix(home):
    run(["cmake", "--install", BUILD, "--prefix", home / "prefix"])
    return home / "prefix"


def test_destdir_and_prefix(home):
    def install():
        run(["cmake", "--install", BUILD, "--prefix", "/opt/a"],
            env={**os.environ, "DESTDIR": str(home)})
    install()
    assert list(home.iterdir()) == [home / "opt"]
    unit = (home / "opt/a/lib/systemd/system/aiotuned.service").read_text()
    assert "ExecStart=/opt/a/sbin/aiotuned --config /opt/a/etc/aiotune/aiotune.conf\n" in unit
    (home / "opt/a/etc/aiotune/aiotune.conf").write_text("# mine")
    install()
    assert (home / "opt/a/etc/aiotune/aiotune.conf").read_text() == "# mine"


def test_the_installed_client_finds_its_daemon(prefix, directory, home):
    if os.path.exists("/run/aiotune/aiotune.sock"):
        pytest.skip("the service is installed on this host")

    def tunectl(*words):
        return json.loads(run([prefix / "bin/tunectl", "--json", *words], cwd="/",
                              env={"HOME": str(home), "TMPDIR": str(home)}).stdout)
    pid = tunectl("status")["pid"]
    try:
        assert os.readlink(f"/proc/{pid}/exe") == str(prefix / "sbin/aiotuned")
        assert tunectl("sweep", directory, *SMALL)["run"] == 1
    finally:
        os.kill(pid, signal.SIGTERM)


@pytest.mark.parametrize("page, words", [("man1/tunectl.1", "--max-write SIZE"),
                                         ("man5/aiotune.conf.5", "idle_wait = 10min"),
                                         ("man8/aiotuned.8", "--check-config")])
def test_manual_pages(prefix, page, words):
    shown = run(["man", "--warnings", "-l", prefix / "share/man" / page],
                env={**os.environ, "LC_ALL": "C", "MANWIDTH": "200"})
    assert words in shown.stdout and shown.stderr == ""


def test_the_manual_has_every_verb_and_option(prefix):
    def shown(*command):
        return run(command, env={**os.environ, "LC_ALL": "C", "MANWIDTH": "1000"}).stdout
    manual = shown("man", "-l", prefix / "share/man/man1/tunectl.1")
    overview = shown(prefix / "bin/tunectl", "help").split("Options:")[0]
    for verb in re.findall(r"^  (\w+)  ", overview, re.M):
        section = re.search(rf"^   tunectl {verb} \[.*?Example", manual, re.M | re.S)[0]
        options = re.findall(r"^  (--\S+)", shown(prefix / "bin/tunectl", "help", verb), re.M)
        assert set(options) - set(section.split()) <= {"--socket", "--json", "--help", "--version"}


@pytest.mark.parametrize("typed, offered", [("swe", "sweep"), ("sweep --max-w", "--max-write"),
                                            ("--socket x recommend --ou", "--output"),
                                            ("sweep --engine io", "io_uring"),
                                            ("help forg", "forget"), ("bench fl", "flush"),
                                            ("deepspeed m", "merge"), ("sweep --for p", "postgres"),
                                            ("sweep --unl", "--unless-held")])
def test_completion(programs, typed, offered):
    check_completion(programs, typed, offered)


@pytest.mark.root
@pytest.mark.parametrize("name", ["scratch", "db"])
def test_completion_of_mounts(programs, name):
    publish = ('mount -t tmpfs tmpfs /run; mkdir -p /run/aiotune/mounts; cd /run/aiotune/mounts; '
               'touch scratch.json db@postgres.json; exec "$@"')
    check_completion(programs, f"sweep {name[0]}", name, "unshare", "-m", "sh", "-ec", publish, "-")


@pytest.mark.parametrize("typed, offered", [("swe", "sweep"), ("help forg", "forget")])
def test_completion_sends_the_program_no_signal(programs, home, typed, offered):
    """A SIGCONT at exit cancels the stop that LeakSanitizer waits for, and the program hangs."""
    signals, wrapper = home / "signals", home / "tunectl"
    signals.touch()
    wrapper.write_text(f"#!/bin/sh\ntrap 'echo CONT >>{signals}' CONT\n"
                       f'{programs}/tunectl "$@"\nexec >&-\nsleep 0.2\n')
    wrapper.chmod(0o755)
    check_completion(home, typed, offered)
    assert signals.read_text() == ""


def check_completion(programs, typed, offered, *prefix):
    folder, words = TOP / "packaging/completion", [programs / "tunectl", *typed.split()]
    bash = '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _tunectl "$1"; echo ${COMPREPLY[@]}'
    found = run([*prefix, "bash", "-c", bash, folder / "tunectl", *words])
    assert found.stdout.split() == [offered]
    zsh = ('compadd() { print -l -- $@ }; _describe() { print -l -- ${${(P)2}%%:*} }; '
           '_files() {}; words=($@); CURRENT=$#; () { . $1 } $0')
    assert offered in run([*prefix, "zsh", "-fc", zsh, folder / "_tunectl", *words]).stdout.split()
