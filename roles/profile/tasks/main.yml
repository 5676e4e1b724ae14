---
- name: Open the run
  boardlab.nsight.open_run:
  register: nsight_run
  run_once: true # noqa: run-once[task]

# Starting and waiting are apart, so that all boards run at once whatever `forks` is.
- name: Upload and start the jobs
  boardlab.nsight.start:
  register: nsight_started

- name: Wait for the jobs and fetch their results
  boardlab.nsight.finish:
  register: nsight_outcome

- name: Report
  boardlab.nsight.run_report:
  run_once: true # noqa: run-once[task]

- name: Fail the boards that failed
  ansible.builtin.fail:
    msg: "{{ nsight_outcome.msg }}"
  when: not nsight_outcome.ok
