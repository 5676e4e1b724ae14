---
- name: Profile the example workload
  ansible.builtin.import_playbook: boardlab.nsight.profile

- name: Check each board and its result
  hosts: all
  gather_facts: false
  vars:
    result: "{{ nsight_results_dir }}/latest/{{ inventory_hostname }}/demo/1"
    manifest: "{{ lookup('file', result ~ '/manifest.json') | from_json }}"
    summary: "{{ lookup('file', result ~ '/summary.json') | from_json }}"
    versions: {bullseye: "2020.4", bookworm: "2022.4", trixie: "2023.4", jetpack4: "2020.4", jetpack7: "2023.4"}
  tasks:
    - name: Run nsys by hand, as the login user and under sudo
      ansible.builtin.raw: uname -m && nsys --version && sudo nsys --version
      register: by_hand
      changed_when: false
      vars:
        ansible_become: false

    - name: The board ran its own build, and the report holds the ranges
      ansible.builtin.assert:
        quiet: true
        that:
          - by_hand.stdout.count(versions[inventory_hostname]) == 2
          - manifest.status == 'ok'
          - manifest.tool.version.startswith(versions[inventory_hostname])
          - manifest.board.arch in by_hand.stdout_lines
          - (manifest.board.family == 'jetson') == inventory_hostname.startswith('jetpack')
          - "summary.nvtx | items2dict(key_name='name', value_name='count') == {'infer': 5, 'preprocess': 5}"
