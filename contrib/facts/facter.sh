#!/bin/sh
# Install as /etc/facter/facts.d/aiotune.sh. It shows as the fact aiotune.
PATH=$PATH:/usr/local/bin
tunectl facts --wrap 2>/dev/null || echo '{"aiotune": {"available": false, "mounts": {}}}'
