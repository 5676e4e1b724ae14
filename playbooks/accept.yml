---
- name: Accept a run as the baseline
  hosts: "{{ lookup('boardlab.nsight.hosts') }}"
  gather_facts: false
  roles:
    - boardlab.nsight.accept
