---
- name: Compare the run with its baseline
  boardlab.nsight.compare:
  register: nsight_outcome
  run_once: true # noqa: run-once[task]

- name: Fail if the run did not pass
  ansible.builtin.fail:
    msg: "{{ nsight_outcome.msg }}"
  when: not nsight_outcome.ok
  run_once: true # noqa: run-once[task]
