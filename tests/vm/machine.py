"""A Debian machine with real systemd and emulated NVMe, under QEMU."""
import lzma
import os
import platform
import re
import shutil
from pathlib import Path

from harness import MIB, TOP
from harness.daemon import run
from harness.postgres import DEBIAN

HERE = Path(__file__).parent
MEMORY_MIB = 1024
LONG = bool(os.environ.get("AIOTUNE_LONG"))
PACKAGES = ("systemd-sysv,udev,dbus,mount,mdadm,e2fsprogs,sqlite3,btrfs-progs,lvm2,"
            "cryptsetup-bin")
MODULES = ("virtio_pci", "virtio_blk", "crc32c_generic", "ext4", "nvme", "raid0", "raid1",
           "9pnet_virtio", "9p", "autofs4", "btrfs", "dm_crypt", "xts", "ecb", "aesni_intel")

# Emulation makes each of these cost seconds of a boot, and the service has no use for them.
MASKED = ("getty.target", "timers.target", "e2scrub_reap.service", "lvm2-monitor.service",
          "systemd-logind.service", "systemd-journal-flush.service", "systemd-random-seed.service",
          "systemd-update-utmp.service", "systemd-update-utmp-runlevel.service",
          "systemd-binfmt.service", "systemd-pstore.service", "systemd-modules-load.service",
          "modprobe@.service", "dev-hugepages.mount", "dev-mqueue.mount", "sys-kernel-debug.mount",
          "sys-kernel-tracing.mount")


def unpack_kernel(home):
    depends = run(["apt-cache", "depends", "linux-image-amd64"]).stdout
    name = re.search(r"linux-image-\d\S+", depends)
    run(["apt-get", "download", name[0]], cwd=home)
    run(["dpkg-deb", "-x", next(home.glob("linux-image-*.deb")), home / "kernel"])
    if not (home / "kernel/lib").exists():
        (home / "kernel/lib").symlink_to("usr/lib")
    return name[0].removeprefix("linux-image-")


def decompress_kernel(home, release):
    """The guest would take several times as long over it."""
    packed = (home / f"kernel/boot/vmlinuz-{release}").read_bytes()
    start = packed.index(b"\xfd7zXZ\0")
    (home / "vmlinux").write_bytes(lzma.LZMADecompressor().decompress(packed[start:]))


def make_initrd(home, release):
    """It loads every module that the machine needs, so the root needs none."""
    run(["depmod", "-b", home / "kernel", release])
    needed = run(["modprobe", "-d", home / "kernel", "-S", release, "--show-depends", "-a",
                  *MODULES]).stdout
    tree = home / "initrd"
    (tree / "modules").mkdir(parents=True)
    for i, module in enumerate(dict.fromkeys(re.findall(r"insmod (\S+)", needed))):
        shutil.copy(module, tree / "modules" / f"{i:02}-{Path(module).name}")
    shutil.copy("/bin/busybox", tree)
    shutil.copy(HERE / "guest/init", tree)
    run(["sh", "-c", "find . | cpio -o -H newc >../initrd.img"], cwd=tree)


def copy_postgres(root):
    """Debian's own server, without the compiler that its package would bring along."""
    programs = [DEBIAN / name for name in ("postgres", "initdb", "psql")]
    modules = [DEBIAN.parent / "lib" / name for name in ("plpgsql.so", "dict_snowball.so")]
    needed = re.findall(r"=> (/\S+)", run(["ldd", *programs]).stdout)
    libraries = {Path("/usr" + name.removeprefix("/usr")) for name in needed}
    for path in *programs, *modules, *libraries:
        copy = root / path.relative_to("/")
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)
    shutil.copytree("/usr/share/postgresql/15", root / "usr/share/postgresql/15")


def wait_longer_for_mounts(root):
    """The first boot makes a mount while autotune waits, which is slow on a busy host."""
    unit = (root / "lib/systemd/system/aiotune-autotune.service").read_text()
    [command] = re.findall(r"^(ExecStart=.* --timeout) ", unit, re.MULTILINE)
    folder = root / "etc/systemd/system/aiotune-autotune.service.d"
    folder.mkdir()
    (folder / "wait.conf").write_text(f"[Service]\nExecStart=\n{command} 10min\n")


def make_root(home, package):
    root = home / "root"
    run(["mmdebstrap", "--variant=essential", f"--include={PACKAGES}", f"--include={package}",
         "--dpkgopt=force-unsafe-io",
         "--hook-dir=/usr/share/mmdebstrap/hooks/file-mirror-automount",
         platform.freedesktop_os_release()["VERSION_CODENAME"], root])
    copy_postgres(root)
    wait_longer_for_mounts(root)
    shutil.copy(HERE / "guest/scenario.service", root / "etc/systemd/system")
    shutil.copy(HERE / "guest/fstab", root / "etc")
    shutil.copy(HERE / "guest/mounts.conf", root / "etc/aiotune/aiotune.conf.d")
    wanted = root / "etc/systemd/system/multi-user.target.wants/scenario.service"
    wanted.symlink_to("../scenario.service")
    for unit in MASKED:
        (root / "etc/systemd/system" / unit).symlink_to("/dev/null")
    # systemd runs them all again at each reload.
    for generator in (root / "usr/lib/systemd/system-generators").iterdir():
        if generator.name != "systemd-fstab-generator":
            generator.unlink()
    run(["mke2fs", "-q", "-t", "ext4", "-d", root, home / "root.img", "1G"])
    shutil.rmtree(root)


def manual_commands(heading):
    """The commands under a heading of the operator's manual, for root to run."""
    section = (TOP / "docs/operating.md").read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    return "".join(re.findall(r"^sudo (.*\n)", section, re.MULTILINE))


class Image:
    """A kernel, and a root filesystem with the package installed."""

    def __init__(self, home, package):
        self.home, self.package = home, package
        release = unpack_kernel(home)
        decompress_kernel(home, release)
        make_initrd(home, release)
        make_root(home, package)


class Machine:
    """All of its threads share one of the host's cores. Under emulation, QEMU 7.2 does not order
    its NVMe controller's use of the shadow doorbell with the guest's. On two cores a doorbell is
    then lost now and then, and the drive answers nothing more."""

    def __init__(self, home, image, number=0, sockets=1):
        self.home, self.share, self.image = home, home / "share", image
        self.sockets, self.ports = sockets, 0
        cores = sorted(os.sched_getaffinity(0))
        self.core = cores[number % len(cores)]
        run(["cp", "--sparse=always", image.home / "root.img", home])
        shutil.copytree(HERE / "guest", self.share)
        shutil.copy(image.package, self.share / "aiotune.deb")
        if LONG:
            (self.share / "long").touch()
        (self.share / "restore.sh").write_text(manual_commands("Backup and restore"))

    def numa_options(self):
        """Each socket is a NUMA node with one core, its memory and a PCIe bus."""
        if self.sockets == 1:
            return
        yield from ("-smp", f"{self.sockets},sockets={self.sockets}")
        for n in range(self.sockets):
            yield from ("-object", f"memory-backend-ram,id=m{n},size={MEMORY_MIB // self.sockets}M",
                        "-numa", f"node,nodeid={n},cpus={n},memdev=m{n}",
                        "-device", f"pxb-pcie,id=node{n},bus=pcie.0,bus_nr={64 * (n + 1)},"
                                   f"numa_node={n}")

    def drive(self, serial, size_mib, label=None, sector=512, multipath=False, node=None,
              write_iops=0):
        """Makes an image, and returns QEMU's options for it."""
        image = self.home / f"{serial}.img"
        run(["truncate", "-s", size_mib * MIB, image])
        if label:
            run(["mke2fs", "-q", "-t", "ext4", "-b", "4096", "-L", label,
                 "-E", "lazy_itable_init=0,lazy_journal_init=0", image])
        subsystem = ["-device", f"nvme-subsys,id=s{serial},nqn={serial}"] if multipath else []
        port, bus = [], "pcie.0"
        if node is not None:
            self.ports += 1
            port = ["-device", f"pcie-root-port,id=p{serial},bus=node{node},chassis={self.ports}"]
            bus = f"p{serial}"
        return [*subsystem, *port,
                "-drive", f"file={image},format=raw,if=none,id={serial},cache=unsafe,"
                f"throttling.iops-write={write_iops}",
                "-device", f"nvme,id=c{serial},serial={serial},bus={bus}"
                + f",subsys=s{serial}" * multipath,
                "-device", f"nvme-ns,drive={serial},bus=c{serial},logical_block_size={sector},"
                f"physical_block_size={sector}"]

    def command(self, scenario, *drives):
        (self.share / scenario).mkdir(exist_ok=True)
        return [
            "taskset", "--cpu-list", str(self.core),
            "qemu-system-x86_64", "-accel", "tcg,thread=single", "-M", "q35", "-cpu", "Westmere",
            "-m", str(MEMORY_MIB), *self.numa_options(), "-nic", "none", "-nodefaults",
            "-display", "none", "-no-reboot", "-serial", f"file:{self.home}/console.log",
            "-kernel", self.image.home / "vmlinux", "-initrd", self.image.home / "initrd.img",
            "-append", f"console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable "
                       "nvme_core.io_timeout=300 "
                       f"cryptomgr.notests systemd.setenv=SCENARIO={scenario}",
            "-drive", f"file={self.home}/root.img,format=raw,if=none,id=root",
            "-device", "virtio-blk-pci,drive=root,bus=pcie.0",
            "-fsdev", f"local,id=share,path={self.share},security_model=none",
            "-device", "virtio-9p-pci,fsdev=share,mount_tag=share,bus=pcie.0",
            *(option for drive in drives for option in drive)]

    def boot(self, scenario, *drives):
        """Runs guest/SCENARIO.sh, and returns the folder of what it recorded."""
        qemu = run(["timeout", "800", *self.command(scenario, *drives)], None)
        found = self.share / scenario
        # QEMU exits 0 whatever happened inside.
        assert (found / "finished").exists(), qemu.stderr + "".join(
            log.read_text(errors="replace")[-3000:]
            for log in (self.home / "console.log", found / "log") if log.exists())
        return found
