---
- name: Make the boards' timers match the jobs that have a schedule
  hosts: "{{ lookup('boardlab.nsight.hosts', nsight_hosts | default('all')) }}"
  gather_facts: false
  roles:
    - boardlab.nsight.schedule
