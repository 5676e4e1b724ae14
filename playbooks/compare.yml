---
- name: Gate a run against a baseline
  hosts: "{{ lookup('boardlab.nsight.hosts') }}"
  gather_facts: false
  roles:
    - boardlab.nsight.compare
