---
- name: Profile as a user would without the collection
  hosts: all
  gather_facts: false
  tasks:
    - name: Upload the workload
      ansible.builtin.copy:
        src: "{{ workload }}"
        dest: /tmp/job/
        mode: "0755"
    - name: Profile
      ansible.builtin.command:
        cmd: "{{ profile }}"
        chdir: /tmp/job
      changed_when: true
    - name: Fetch the report and its export
      ansible.builtin.fetch:
        src: /tmp/job/{{ item }}
        dest: "{{ lookup('env', 'PWD') }}/fetched"
      loop: [report.nsys-rep, report.sqlite]
