---
- name: Make the timers match the jobs
  boardlab.nsight.schedule:
  register: nsight_outcome

- name: Report
  boardlab.nsight.report:
  run_once: true # noqa: run-once[task]

- name: Fail the boards that failed
  ansible.builtin.fail:
    msg: "{{ nsight_outcome.msg }}"
  when: not nsight_outcome.ok
