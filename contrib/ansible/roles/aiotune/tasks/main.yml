- name: Install
  ansible.builtin.include_tasks: install.yml
  when: aiotune_install | bool

- name: Configure
  ansible.builtin.template:
    src: ansible.conf.j2
    dest: "{{ aiotune_config_directory }}/50-ansible.conf"
    mode: "0644"
  notify: Reload aiotuned

- name: Reload now, so that the mounts are known
  ansible.builtin.meta: flush_handlers

- name: Tune
  ansible.builtin.import_tasks: tune.yml
  when: not ansible_check_mode
