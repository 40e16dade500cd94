# The installed tree gets a mark with the archive's checksum once the installer has succeeded. So a
# second run changes nothing, and a failed one is tried again.

- name: Take the archive's checksum
  ansible.builtin.stat:
    path: "{{ aiotune_package_copy }}"
  register: aiotune_archive

- name: Unpack the archive and run its installer
  vars:
    mark: "{{ aiotune_prefix }}/.archive-{{ aiotune_archive.stat.checksum }}"
  ansible.builtin.shell:
    # Not in /tmp, which may forbid running programs.
    cmd: |
      set -eu
      mkdir -p /opt
      work=$(mktemp -d /opt/.aiotune-XXXXXX)
      trap 'rm -rf "$work"' EXIT
      tar -xzf {{ aiotune_package_copy | quote }} -C "$work"
      "$work"/aiotune-*/install
      touch {{ mark | quote }}
    creates: "{{ mark }}"
