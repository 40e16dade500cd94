- name: Install a package from the hosts' repositories
  ansible.builtin.package:
    name: "{{ aiotune_package }}"
  when: aiotune_package_type == "name"

- name: Make the folder for the package file
  ansible.builtin.file:
    path: "{{ aiotune_package_copy | dirname }}"
    state: directory
    mode: "0755"
  when: aiotune_package_type != "name"

- name: Copy the package file
  ansible.builtin.copy:
    src: "{{ aiotune_package }}"
    dest: "{{ aiotune_package_copy }}"
    mode: "0644"
  when: aiotune_package_type != "name"

# In check mode the file has not been copied.
- name: Install the .deb
  ansible.builtin.apt:
    deb: "{{ aiotune_package_copy }}"
  when: aiotune_package_type == "deb" and not ansible_check_mode

- name: Install the RPM
  ansible.builtin.dnf:
    name: "{{ aiotune_package_copy }}"
    disable_gpg_check: "{{ not aiotune_rpm_is_signed }}"
  when: aiotune_package_type == "rpm" and not ansible_check_mode

- name: Install the archive
  ansible.builtin.include_tasks: install_archive.yml
  when: aiotune_package_type == "tar.gz" and not ansible_check_mode

- name: Make the folder for facts
  ansible.builtin.file:
    path: /etc/ansible/facts.d
    state: directory
    mode: "0755"

- name: Install the fact
  ansible.builtin.file:
    src: "{{ aiotune_prefix }}/share/aiotune/facts/ansible.fact"
    dest: /etc/ansible/facts.d/aiotune.fact
    state: link
    force: "{{ ansible_check_mode }}"
