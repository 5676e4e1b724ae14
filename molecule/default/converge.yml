---
- name: Install the profilers
  ansible.builtin.import_playbook: boardlab.nsight.setup
