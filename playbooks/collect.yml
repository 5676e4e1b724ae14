---
- name: Fetch what waits in the boards' spools
  hosts: "{{ lookup('boardlab.nsight.hosts', nsight_hosts | default('all')) }}"
  gather_facts: false
  roles:
    - boardlab.nsight.collect
