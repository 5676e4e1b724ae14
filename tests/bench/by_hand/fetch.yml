---
- name: Fetch a large file as a user would without the collection
  hosts: all
  gather_facts: false
  tasks:
    - name: Fetch
      ansible.builtin.fetch:
        src: /root/big
        dest: "{{ lookup('env', 'PWD') }}/fetched"
