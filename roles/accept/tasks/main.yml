---
- name: Record the accepted baseline
  boardlab.nsight.accept:
  run_once: true # noqa: run-once[task]
