# deb, rpm, tar.gz, or "name" for a package in the hosts' repositories.
aiotune_package_type: >-
  {{ aiotune_package | regex_findall('[.](deb|rpm|tar[.]gz)$') | first | default('name') }}
aiotune_package_copy: /var/cache/aiotune/aiotune.{{ aiotune_package_type }}
aiotune_prefix: "{{ '/opt/aiotune' if aiotune_package_type == 'tar.gz' else '/usr' }}"
