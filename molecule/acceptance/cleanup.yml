---
- name: Take away all that was installed
  ansible.builtin.import_playbook: boardlab.nsight.remove
