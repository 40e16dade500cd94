# shellcheck shell=bash
# Shows what survived the last power cut, and then commits until the next.

record jobs tunectl --json jobs --limit 1000
record mounts tunectl --json mounts
record history tunectl --json history --limit 1000
systemctl stop aiotuned.socket aiotuned.service
cp /var/lib/aiotune/aiotune.db .
systemctl start aiotuned.socket
[[ -e go-on ]] || return 0

tunectl hold
tunectl export /var/tmp >/run/export.json
while true; do
  n=$((RANDOM << 15 | RANDOM))
  mkdir "/var/tmp/$n"
  job=$(tunectl sweep "/var/tmp/$n" --io-size 1M --no-wait)
  echo "job $job" >>acknowledged
  echo "path /var/tmp/$n" >>acknowledged
  tunectl cancel "$job"
  sed -E "s/\"io_size\": [0-9]+/\"io_size\": $((n + 2000000))/" /run/export.json |
    tunectl --json import - --to /var/tmp | sed -nE 's/.*"run": ([0-9]+).*/run \1/p' >>acknowledged
done
