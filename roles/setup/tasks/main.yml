---
- name: Install and prove the builds
  boardlab.nsight.install:
  register: nsight_outcome

- name: Report
  boardlab.nsight.report:
  run_once: true # noqa: run-once[task]

- name: Fail the boards that failed
  ansible.builtin.fail:
    msg: "{{ nsight_outcome.msg }}"
  when: not nsight_outcome.ok
