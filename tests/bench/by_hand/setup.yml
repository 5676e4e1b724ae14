---
- name: Install nsys as a user would without the collection
  hosts: all
  gather_facts: false
  tasks:
    - name: Make the folder
      ansible.builtin.file:
        path: "{{ prefix }}"
        state: directory
        mode: "0755"
    - name: Unpack
      ansible.builtin.unarchive:
        src: "{{ archive }}"
        dest: "{{ prefix }}"
        creates: "{{ prefix }}/bin/nsys"
    - name: Ask for the version
      ansible.builtin.shell: "{{ prefix }}/target-*/nsys --version" # noqa: command-instead-of-shell
      changed_when: false
