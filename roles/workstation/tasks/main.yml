---
- name: Ask each board for its builds
  boardlab.nsight.list_builds:
  register: nsight_outcome

- name: Check and equip this machine
  boardlab.nsight.workstation:
  run_once: true # noqa: run-once[task]

- name: Fail the boards that failed
  ansible.builtin.fail:
    msg: "{{ nsight_outcome.msg }}"
  when: not nsight_outcome.ok
