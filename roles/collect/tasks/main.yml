---
- name: Fetch the waiting results
  boardlab.nsight.collect:
  register: nsight_outcome

- name: Report
  boardlab.nsight.run_report:
  run_once: true # noqa: run-once[task]

- name: Fail the boards that failed
  ansible.builtin.fail:
    msg: "{{ nsight_outcome.msg }}"
  when: not nsight_outcome.ok
