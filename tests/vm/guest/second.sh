# shellcheck shell=bash
# The controllers are swapped, and the old drive is gone. Its twin lies blank in a spare slot.

systemctl start aiotune-ready.target
record autotune systemctl is-failed aiotune-autotune.service
record mounts tunectl --json mounts
record jobs tunectl --json jobs
record status tunectl --json status
record published ls /run/aiotune/mounts
record counters cat /proc/diskstats

spare=$(readlink -f /dev/disk/by-label/spare)
e2label "$spare" old
announce_label "$spare"
systemctl start mnt-old.mount
until tunectl --json mounts | grep -q '"serial": "FFF"'; do sleep 0.1; done
record replaced tunectl --json mounts
record inherit tunectl --json import /share/first/export.out --to /mnt/old
record inherited tunectl --json recommend old

record upgrade dpkg -i /share/aiotune.deb
record upgraded tunectl --json recommend /mnt/plain
record remove dpkg -r aiotune
record stopped systemctl is-active aiotuned.service aiotuned.socket
record install dpkg -i /share/aiotune.deb
record reinstalled tunectl --json recommend /mnt/plain

record restore sh -ex /share/restore.sh
record restored tunectl --json recommend /mnt/plain
