# shellcheck shell=bash
# Root sweeps for PostgreSQL, in a directory that only root can enter.

mkdir -p /mnt/database
mount -L database /mnt/database
chmod 700 /mnt/database
sweep=(sweep /mnt/database --for postgres --max-write 144M)

# Emulated, initdb takes 40 s, and the sweep needs as long again.
if [[ -e /share/long ]]; then
  record sweep tunectl --json "${sweep[@]}" --time 2min
  record left ls /mnt/database
fi

# Once killed, the service stays down until the next call, so that what it left can be seen.
mkdir /run/systemd/system/aiotuned.service.d
printf '[Service]\nRestart=no\n' >/run/systemd/system/aiotuned.service.d/stay-down.conf
systemctl daemon-reload

job=$(tunectl "${sweep[@]}" --time 10min --no-wait)
pid_file=/mnt/database/pgsql_tmp.aiotune.0/cluster/data/postmaster.pid
while tunectl --json jobs | grep -q '"running"\|"queued"'; do
  record server grep -x 'ready *' $pid_file
  [[ ! -s server.out ]] || break
  sleep 2
done
record owner stat -c %U "${pid_file%/*}"
record state setpriv --reuid aiotune-postgres --regid aiotune-postgres --clear-groups \
  ls /var/lib/aiotune

# Frozen, the job cannot go on or tidy up before every process is killed.
unit=/sys/fs/cgroup/system.slice/aiotuned.service
echo 1 >$unit/cgroup.freeze
echo 1 >$unit/cgroup.kill
until systemctl is-failed aiotuned.service; do sleep 0.1; done
record abandoned ls /mnt/database
tunectl cancel "$job"
until [[ ! -e /mnt/database/pgsql_tmp.aiotune.0 ]]; do sleep 0.1; done
record tidied ls /mnt/database
record segments ipcs -m
