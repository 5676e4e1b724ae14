---
- name: Run the jobs
  ansible.builtin.import_playbook: boardlab.nsight.profile
