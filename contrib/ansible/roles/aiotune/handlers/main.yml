- name: Reload aiotuned
  ansible.builtin.command:
    argv: "{{ aiotune_reload }}"
