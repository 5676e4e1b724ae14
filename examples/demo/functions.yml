---
# The job of docs/guides/find-the-slow-layer.md that needs no GPU. `plan` says how much work plan_path does.
nsight_jobs:
  - name: functions
    upload: [build/two_functions]
    command: ./two_functions 200 {{ plan }}
    trace: [osrt]
    cpu_sampling: true
