---
- name: Run the profiling jobs and fetch their results
  hosts: "{{ lookup('boardlab.nsight.hosts', nsight_hosts | default('all')) }}"
  gather_facts: false
  roles:
    - boardlab.nsight.profile
