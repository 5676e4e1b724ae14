---
- name: The unit of time
  hosts: all
  gather_facts: false
  tasks:
    - name: Ping
      ansible.builtin.ping:
