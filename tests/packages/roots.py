"""Running commands in another root directory."""
from harness.daemon import run

ENTER = """set -e
mount --rbind "$0" "$0"
mkdir -p "$0/dev" "$0/proc" "$0/sys"
mount --rbind /dev "$0/dev"
mount --rbind /sys "$0/sys"
mount -t proc proc "$0/proc"
exec chroot "$0" /bin/sh -ec "$1"
"""


def run_inside(root, script, network=False, **options):
    """The script's mounts and processes end with it."""
    namespaces = ["--mount", "--pid", "--kill-child"] + ([] if network else ["--net"])
    return run(["unshare", *namespaces, "sh", "-c", ENTER, root, script], **options)
