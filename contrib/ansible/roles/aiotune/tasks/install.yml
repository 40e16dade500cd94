- name: Copy the package
  ansible.builtin.copy:
    src: "{{ aiotune_package }}"
    dest: /var/cache/aiotune.deb
    mode: "0644"
  when: aiotune_package.endswith(".deb")

- name: Install the package
  ansible.builtin.apt:
    deb: "{{ '/var/cache/aiotune.deb' if aiotune_package.endswith('.deb') else omit }}"
    name: "{{ omit if aiotune_package.endswith('.deb') else aiotune_package }}"

- name: Make the folder for facts
  ansible.builtin.file:
    path: /etc/ansible/facts.d
    state: directory
    mode: "0755"

- name: Install the fact
  ansible.builtin.file:
    src: /usr/share/aiotune/facts/ansible.fact
    dest: /etc/ansible/facts.d/aiotune.fact
    state: link
