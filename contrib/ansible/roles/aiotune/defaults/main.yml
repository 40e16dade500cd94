# Each mount has a name and a path, and any other key of a [mount] section of aiotune.conf.
aiotune_mounts: []
# Other sections, as in {sweep: {time: 30s}}.
aiotune_settings: {}

# The name of a package in the hosts' repositories, or the path of a .deb on the controller.
aiotune_package: aiotune
# false where the daemon is installed and run in some other way. The rest then says how.
aiotune_install: true
aiotune_config_directory: /etc/aiotune/aiotune.conf.d
aiotune_tunectl: [tunectl]
aiotune_reload: [systemctl, reload-or-restart, aiotuned.service]
