---
- name: Explain the files
  boardlab.nsight.inspect_files:
  register: nsight_outcome
  run_once: true # noqa: run-once[task]

- name: Fail if a file shows an error
  ansible.builtin.fail:
    msg: "{{ nsight_outcome.msg }}"
  when: not nsight_outcome.ok
  run_once: true # noqa: run-once[task]
