# shellcheck shell=bash
# The controllers are swapped, and the slow drive is gone. Its twin lies blank in a spare slot.

systemctl start aiotune-ready.target
record autotune systemctl is-failed aiotune-autotune.service
record mounts tunectl --json mounts
record jobs tunectl --json jobs
record status tunectl --json status
record published ls /run/aiotune/mounts
record counters cat /proc/diskstats

spare=$(readlink -f /dev/disk/by-label/spare)
e2label "$spare" slow
announce_label "$spare"
systemctl start mnt-slow.mount
record replaced tunectl --json autotune

record upgrade dpkg -i /share/aiotune.deb
record upgraded tunectl --json recommend /mnt/plain
record remove dpkg -r aiotune
record stopped systemctl is-active aiotuned.service aiotuned.socket
record install dpkg -i /share/aiotune.deb
record reinstalled tunectl --json recommend /mnt/plain

record restore sh -ex /share/restore.sh
record restored tunectl --json recommend /mnt/plain
