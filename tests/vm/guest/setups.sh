# shellcheck shell=bash source=/dev/null
# Three scenarios in one boot, since an emulated boot is slow.

systemctl stop aiotune-autotune.service
udevadm settle
. /share/stacks.sh
. /share/arrays.sh
. /share/postgres.sh
