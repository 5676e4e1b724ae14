---
- name: Stop the boards' running jobs
  hosts: "{{ lookup('boardlab.nsight.hosts', nsight_hosts | default('all')) }}"
  gather_facts: false
  roles:
    - boardlab.nsight.stop
