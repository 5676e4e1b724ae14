---
- name: Stop the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop one board of each kind
      ansible.builtin.command:
        argv: "{{ lab_command + ['down'] }}"
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
