---
- name: Start the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start one board of each kind
      ansible.builtin.command:
        argv: "{{ lab_command + ['up'] }}"
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
