---
- name: Pack results for someone else
  hosts: "{{ lookup('boardlab.nsight.hosts') }}"
  gather_facts: false
  roles:
    - boardlab.nsight.share
