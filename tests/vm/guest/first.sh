# shellcheck shell=bash
# The first boot. The array is made only now, so it is a late mount.

by_serial() { readlink -f /dev/disk/by-id/nvme-QEMU_NVMe_Ctrl_"$1"; }
udevadm settle
mdadm --create /dev/md0 --run --level=0 --raid-devices=2 "$(by_serial CCC)" "$(by_serial DDD)"
mke2fs -q -t ext4 -L array -E nodiscard,lazy_itable_init=0,lazy_journal_init=0 /dev/md0
announce_label /dev/md0
systemctl start mnt-array.mount

systemctl start aiotune-ready.target
record times systemctl show -P ActiveEnterTimestampMonotonic multi-user.target \
  systemd-user-sessions.service aiotune-ready.target
record autotune systemctl is-active aiotune-autotune.service
record mounts tunectl --json mounts
record jobs tunectl --json jobs
record security systemd-analyze security aiotuned.service
record verify systemd-analyze verify --man=no aiotuned.service aiotune-ready.target aiotune-check.timer
record timer systemctl is-enabled aiotune-check.timer
record export tunectl export old
record multipath ls /sys/class/block

useradd -m stranger
useradd -m -G aiotune member
chmod 700 /home/*
as() { setpriv --reuid "$1" --regid "$1" --init-groups "${@:2}"; }
sweep=(tunectl --json sweep --time 4s --io-size 4M)
record published as stranger cat /run/aiotune/mounts/plain.json
record stranger as stranger "${sweep[@]}" /home/stranger
record trespass as member "${sweep[@]}" /mnt/plain
record member as member "${sweep[@]}" /home/member
record uring as member "${sweep[@]}" /var/tmp --engine io_uring
as stranger mkdir -m 700 /home/stranger/inner
record sudo "${sweep[@]}" /home/stranger/inner

job=$(tunectl sweep /mnt/plain --sustained --no-write --io-size 1M --no-wait)
until tunectl --json jobs | grep -q '"phase": "soak"'; do sleep 0.1; done
daemon=$(systemctl show -P MainPID aiotuned)
worker=$(grep -vx "$daemon" /sys/fs/cgroup/system.slice/aiotuned.service/cgroup.procs)
record worker cat "/proc/$worker/status"
tunectl cancel "$job"
while [[ -e /proc/$worker ]]; do sleep 0.1; done
record unmount umount /mnt/plain

echo -e '[limits]\nholds = many' >/etc/aiotune/aiotune.conf.d/bad.conf
record bad-reload systemctl reload aiotuned
echo -e '[daemon]\nmax_age = 100d' >/etc/aiotune/aiotune.conf.d/bad.conf
record good-reload systemctl reload aiotuned
tunectl hold until-reboot
systemctl restart aiotuned
record held tunectl --json status
record watchdog systemctl show -P WatchdogTimestampMonotonic aiotuned

# The next boot has a mount that never comes.
sed -i s/10min/15s/ /etc/systemd/system/aiotune-autotune.service.d/wait.conf
