"""A real Slurm of one node, from the unpacked packages in build-tools.

It has its own network, mounts, processes, host name and munge key. Inside, the packages lie over
/usr, and /run and /etc/aiotune are its own, so the scripts run just as on a node."""
import shlex
import subprocess
from pathlib import Path
from typing import Any

from . import TOP, until
from .daemon import Daemon, Result, run

NODE = "node1"
SCRIPTS = TOP / "contrib/slurm"

CONFIG = """
ClusterName=test
SlurmctldHost={node}(127.0.0.1)
SlurmUser=root
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
ProctrackType=proctrack/pgid
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
ReturnToService=1
Prolog={scripts}/prolog
Epilog={scripts}/epilog
PrologFlags=Alloc
HealthCheckProgram={scripts}/health-check
HealthCheckInterval=1
NodeName={node} NodeAddr=127.0.0.1 CPUs=2
SlurmdParameters=config_overrides
PartitionName=main Nodes={node} Default=YES
"""

# Run by process 1 of the namespaces. When it ends, the kernel ends all that it started.
BOOT = """set -e
home=$1 tools=$2
hostname {node}
ip link set lo up
# getaddrinfo() gives no IPv4 address on a host that has only the loopback one.
ip address add 192.0.2.1/32 dev lo
mount -t overlay overlay -o "lowerdir=$home/usr:$tools/usr:/usr" /usr
mount -t overlay overlay -o "lowerdir=$home/etc:/etc" /etc
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -p /run/aiotune /run/munge /run/slurm/state /run/slurm/spool
ln -s "$3" /run/aiotune/aiotune.sock
mungekey --create --keyfile /run/munge/key
munged --force --key-file /run/munge/key --log-file /run/munge/log --seed-file /run/munge/seed
slurmctld-wlm -D &
slurmd-wlm -D &
echo booted
wait
"""


class Slurm:
    def __init__(self, home: Path, daemon: Daemon, settings: str):
        self.log = home / "log"
        for folder in "usr/local/bin", "usr/sbin", "etc/slurm", "etc/aiotune":
            (home / folder).mkdir(parents=True)
        (home / "usr/local/bin/tunectl").symlink_to(daemon.programs / "tunectl")
        (home / "usr/sbin/slurmstepd").symlink_to("slurmstepd-wlm")
        (home / "etc/slurm/slurm.conf").write_text(CONFIG.format(node=NODE, scripts=SCRIPTS))
        (home / "etc/hosts").write_text(f"127.0.0.1 localhost {NODE}\n")
        (home / "etc/aiotune/slurm.env").write_text(settings)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["unshare", "--net", "--uts", "--ipc", "--pid", "--mount-proc", "--kill-child",
                 "sh", "-c", BOOT.format(node=NODE), "sh", home, TOP / "build-tools",
                 daemon.socket], stdout=log, stderr=log, env={"PATH": "/usr/sbin:/usr/bin"})

    def __enter__(self) -> "Slurm":
        until(lambda: "booted" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def run(self, line: str, **options: Any) -> Result:
        namespaces = f"/proc/{self.process.pid}/ns"
        return run(["nsenter", f"--net={namespaces}/net", f"--mount={namespaces}/mnt",
                    f"--uts={namespaces}/uts", f"--pid={namespaces}/pid_for_children",
                    *shlex.split(line)], env={"PATH": "/usr/sbin:/usr/bin"}, **options)

    def node(self) -> str:
        """Its state, and why if it is out of service."""
        return self.run("sinfo --noheader --format '%T: %E'").stdout.strip()
