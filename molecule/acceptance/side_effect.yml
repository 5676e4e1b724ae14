---
- name: Record what the boards can and cannot profile
  ansible.builtin.import_playbook: boardlab.nsight.doctor
