---
- name: Say what each board can profile, and why not
  hosts: "{{ lookup('boardlab.nsight.hosts', nsight_hosts | default('all')) }}"
  gather_facts: false
  roles:
    - boardlab.nsight.doctor
