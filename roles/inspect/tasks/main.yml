---
- name: Explain the files
  boardlab.nsight.inspect_files:
  register: nsight_inspection
  run_once: true # noqa: run-once[task]

- name: Fail if a file shows an error
  ansible.builtin.fail:
    msg: "{{ nsight_inspection.msg }}"
  when: not nsight_inspection.ok
  run_once: true # noqa: run-once[task]
