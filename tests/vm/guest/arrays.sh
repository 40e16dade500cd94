# shellcheck shell=bash
# Arrays with faults, on two sockets. It goes on from stacks.sh, whose array lies on socket 1.

doctor() { record "$1" "${@:3}" tunectl --json doctor "/mnt/$2"; }

doctor anywhere bare
doctor near bare taskset --cpu-list 1
doctor far bare taskset --cpu-list 0

# Its one setting keeps a single chunk in flight, and the service runs on the other socket.
echo '{"block_size": ["32K"], "queue_depth": [2], "io_parallel": [1], "single_submit": [true],
  "overlap_events": [true]}' >/run/grid.json
systemctl set-property --runtime aiotuned AllowedCPUs=0
record confined tunectl --json sweep /mnt/bare --sweep-config /run/grid.json --time 3s --io-size 8M
systemctl set-property --runtime aiotuned AllowedCPUs=0-1
tunectl pin "$(sed -n 's/^  "run": \([0-9]*\).*/\1/p' confined.out)"
doctor shallow bare
record report tunectl report /mnt/bare

# A mirror with a member on each socket, of which one writes slowly.
mdadm --create /dev/md2 --run --level=1 --raid-devices=2 --assume-clean \
  "$(by_serial FAST)" "$(by_serial SLOW)"
make_ext4 /dev/md2
mkdir /mnt/mirror
mount /dev/md2 /mnt/mirror
dd if=/dev/zero of=/mnt/mirror/data bs=4k count=1000 oflag=direct
record slow-name basename "$(by_serial SLOW)"
doctor lagging mirror

echo 1 >/sys/block/md2/md/sync_speed_min
echo 1 >/sys/block/md2/md/sync_speed_max
echo repair >/sys/block/md2/md/sync_action
until grep -q / /sys/block/md2/md/sync_completed; do sleep 0.1; done
doctor repairing mirror
echo idle >/sys/block/md2/md/sync_action
mdadm /dev/md2 --fail "$(by_serial SLOW)"
doctor degraded mirror

# Emulation runs the cores in turns, so a second one only slows what follows.
echo 0 >/sys/devices/system/cpu/cpu1/online
