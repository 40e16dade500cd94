# shellcheck shell=bash
# Sweeps filesystems that lie on more than a plain drive, through the confined service.

by_serial() { readlink -f /dev/disk/by-id/nvme-QEMU_NVMe_Ctrl_"$1"; }
make_ext4() { mke2fs -q -t ext4 -E nodiscard,lazy_itable_init=0,lazy_journal_init=0 "$1"; }

# sweep NAME DEVICE
sweep() {
  mkdir "/mnt/$1"
  mount "$2" "/mnt/$1"
  record "$1" tunectl --json sweep "/mnt/$1" --time 6s --io-size 8M
}

mkfs.btrfs -q --nodiscard "$(by_serial BTRFS)"
sweep btrfs "$(by_serial BTRFS)"

mkfs.btrfs -q --nodiscard --data raid0 "$(by_serial POOL1)" "$(by_serial POOL2)"
btrfs device scan
sweep pool "$(by_serial POOL1)"

vgcreate group "$(by_serial LVM)"
lvcreate --yes --size 96M --name volume group
make_ext4 /dev/group/volume
sweep lvm /dev/group/volume
lvextend --size 128M group/volume
record resized tunectl --json recommend /mnt/lvm

head -c 32 /dev/urandom >/run/key
cryptsetup luksFormat --batch-mode --pbkdf pbkdf2 --pbkdf-force-iterations 1000 \
  --luks2-keyslots-size 1M "$(by_serial CRYPT)" /run/key
cryptsetup open --key-file /run/key "$(by_serial CRYPT)" secret
mkfs.btrfs -q --nodiscard /dev/mapper/secret
sweep crypt /dev/mapper/secret

# An array without a superblock gets a new UUID each time.
build_array() {
  mdadm --build /dev/md1 --level=0 --raid-devices=2 "$(by_serial BARE1)" "$(by_serial BARE2)"
  record "$1-uuid" cat /sys/block/md1/md/uuid
}
build_array bare
make_ext4 /dev/md1
sweep bare /dev/md1
umount /mnt/bare
udevadm settle
mdadm --stop /dev/md1
build_array rebuilt
mount /dev/md1 /mnt/bare
record rebuilt tunectl --json recommend /mnt/bare
