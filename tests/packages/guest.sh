# shellcheck shell=bash
# A scenario for the machine of tests/vm: the life of the archive and of the RPM, in place of its .deb.

# The image's autotune would wait long for mounts that this machine lacks.
systemctl stop aiotune-autotune.service
rm -r /etc/systemd/system/aiotune-autotune.service.d

start_afresh() {
  rm -rf /etc/aiotune /var/lib/aiotune /run/aiotune
  userdel aiotune
  hash -r
}

# try KIND INSTALL UPGRADE REMOVE
try() {
  start_afresh
  $2
  record "$1-enabled" systemctl is-enabled aiotuned.socket aiotune-ready.target aiotune-check.timer
  record "$1-sweep" tunectl --json sweep /mnt/plain --time 3s --io-size 8M
  $3
  record "$1-upgraded" tunectl --json recommend /mnt/plain
  record "$1-program" readlink "/proc/$(systemctl show -P MainPID aiotuned)/exe"
  $4
  record "$1-units" systemctl list-units --no-legend --state=active 'aiotune*'
  record "$1-state" ls /var/lib/aiotune/aiotune.db
}

systemctl start mnt-plain.mount
systemctl stop aiotune-ready.target aiotune-autotune.service
dpkg --purge aiotune
systemctl daemon-reload

tar -xzf /share/aiotune.tar.gz -C /root
installer=$(echo /root/aiotune-*/install)
try archive "$installer" "$installer" "/opt/aiotune/install --uninstall"

# rpm knows nothing of the libraries that dpkg installed.
rpm="rpm --nodeps"
try rpm "$rpm -i /share/aiotune.rpm" "$rpm --reinstall /share/aiotune.rpm" "$rpm -e aiotune"
