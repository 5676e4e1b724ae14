---
# `make demo`: this machine is the board. Nothing needs root, and all that is installed stays in build/demo.
all:
  hosts:
    localhost:
      ansible_connection: local
      ansible_pipelining: true
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
  vars:
    demo_dir: "{{ 'build/demo' | realpath }}"
    nsight_tools: [nsys]
    nsight_nsys_source: conda-forge
    nsight_prefix: "{{ demo_dir }}/nsight"
    nsight_link_dir: "{{ demo_dir }}/bin"
    nsight_spool_dir: "{{ demo_dir }}/spool"
    nsight_lock_file: "{{ demo_dir }}/nsight.lock.yml"
    nsight_jobs:
      - name: demo
        upload: [examples/workload/nvtx_demo.py]
        command: ["{{ ansible_playbook_python }}", nvtx_demo.py]
        trace: [nvtx, osrt]
