---
- name: Explain logs, streams and reports
  hosts: "{{ lookup('boardlab.nsight.hosts') }}"
  gather_facts: false
  roles:
    - boardlab.nsight.inspect
