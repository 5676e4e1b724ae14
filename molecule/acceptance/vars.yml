---
acceptance_checkout: "{{ lookup('env', 'MOLECULE_PROJECT_DIRECTORY') }}"
acceptance_output: "{{ acceptance_dir | default(acceptance_checkout ~ '/build/acceptance') }}"
acceptance_marks_job:
  name: marks
  upload: ["{{ acceptance_checkout }}/examples/workload/nvtx_demo.py"]
  command: python3 nvtx_demo.py
  trace: [nvtx, osrt]
  expect: [nvtx, osrt]
acceptance_gpu_jobs:
  - name: cuda
    command: "{{ acceptance_command }}"
    trace: [cuda, nvtx]
  - name: metrics
    command: "{{ acceptance_command }}"
    trace: [cuda]
    gpu_metrics: true
  - name: counters
    tool: ncu
    command: "{{ acceptance_command }}"
    extra_args: [--launch-count, "3"]

nsight_jobs: "{{ [acceptance_marks_job] + (acceptance_gpu_jobs if acceptance_command is defined else []) }}"
nsight_lock_file: "{{ acceptance_output }}/nsight.lock.yml"
nsight_results_dir: "{{ acceptance_output }}"
# Apart from any install that the boards already have.
nsight_prefix: /opt/nsight-acceptance
nsight_spool_dir: /var/lib/nsight-acceptance
nsight_link_dir: ""
