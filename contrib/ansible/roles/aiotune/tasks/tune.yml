# A kind is a model, capacity, layout and sector size, with a workload. For each kind, one mount of
# one host leads: it is swept, and the others import its result.

- name: Look at the mounts
  ansible.builtin.command:
    argv: "{{ aiotune_tunectl + ['--json', 'mounts'] }}"
  register: aiotune_listed
  changed_when: false

- name: Tell each mount's kind
  ansible.builtin.set_fact:
    aiotune_present: "{{ lookup('template', 'kinds.json.j2', convert_data=false) | from_json }}"

- name: Choose the leaders
  ansible.builtin.set_fact:
    aiotune_leaders: "{{ lookup('template', 'leaders.json.j2', convert_data=false) | from_json }}"
  run_once: true

- name: Sweep the leaders, unless they have a fresh result
  ansible.builtin.command:
    argv: "{{ aiotune_tunectl + ['--json', 'autotune', item.name] }}"
  loop: "{{ aiotune_present }}"
  loop_control: {label: "{{ item.name }}"}
  when: aiotune_leaders[item.kind] == [inventory_hostname, item.name]
  register: aiotune_swept
  vars:
    mount: "{{ (aiotune_swept.stdout | from_json).mounts[0] }}"
  changed_when: >-
    aiotune_swept.rc == 0
    and ([mount.recommendation] + mount.answers | default([], true)) | select
    | map(attribute='run') | list != item.runs

- name: Export their results
  ansible.builtin.command:
    argv: "{{ aiotune_tunectl + ['export', item.path] }}"
  loop: "{{ aiotune_present }}"
  loop_control: {label: "{{ item.name }}"}
  when: aiotune_leaders[item.kind] == [inventory_hostname, item.name]
  register: aiotune_exports
  changed_when: false

- name: Import them to the others
  vars:
    leader: "{{ aiotune_leaders[item.kind] }}"
    exports: >-
      {{ hostvars[leader[0]].aiotune_exports.results | default([])
         | selectattr('item.name', '==', leader[1]) | selectattr('stdout', 'defined') | list }}
  ansible.builtin.command:
    argv: "{{ aiotune_tunectl + ['--json', 'import', '-', '--to', item.path] }}"
    stdin: "{{ exports[0].stdout | string }}"
  loop: "{{ aiotune_present }}"
  loop_control: {label: "{{ item.name }}"}
  when: leader != [inventory_hostname, item.name] and exports
  register: aiotune_imported
  changed_when: >-
    aiotune_imported.rc == 0
    and 'imported' in (aiotune_imported.stdout | from_json).results | map(attribute='outcome')

- name: Look again
  ansible.builtin.command:
    argv: "{{ aiotune_tunectl + ['--json', 'mounts'] }}"
  register: aiotune_listed
  changed_when: false

# An import is stale where the firmware or kernel differs from the leader's. A missing drive fails here.
- name: Sweep what is left
  ansible.builtin.command:
    argv: "{{ aiotune_tunectl + ['--json', 'autotune'] }}"
  register: aiotune_rest
  vars:
    before: "{{ (aiotune_listed.stdout | from_json).mounts | selectattr('configured') | list }}"
    after: "{{ (aiotune_rest.stdout | from_json).mounts }}"
  changed_when: >-
    aiotune_rest.rc == 0
    and (after | map(attribute='recommendation') | list != before | map(attribute='recommendation') | list
    or after | map(attribute='answers') | list != before | map(attribute='answers') | list)
