# Each mount has a name and a path, and any other key of a [mount] section of aiotune.conf.
aiotune_mounts: []
# Other sections, as in {sweep: {time: 30s}}.
aiotune_settings: {}

# The name of a package in the hosts' repositories, or the path on the controller of a .deb, an
# .rpm, or the self-contained .tar.gz.
aiotune_package: aiotune
# true has dnf check the .rpm's signature. scripts/package signs nothing.
aiotune_rpm_is_signed: false
# false where the daemon is installed and run in some other way. The rest then says how.
aiotune_install: true
aiotune_config_directory: /etc/aiotune/aiotune.conf.d
# sudo may leave /usr/local/bin, where the archive links tunectl, out of the PATH.
aiotune_tunectl: ["{{ '/opt/aiotune/bin/tunectl' if aiotune_package_type == 'tar.gz' else 'tunectl' }}"]
aiotune_reload: [systemctl, reload-or-restart, aiotuned.service]
