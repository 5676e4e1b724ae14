---
# Three Jetson generations and an x86 server. Each gets the builds that match it.
#
#   ansible-playbook -i inventory.yml boardlab.nsight.setup
#   ansible-playbook -i inventory.yml boardlab.nsight.profile
all:
  vars:
    ansible_user: nvidia
    ansible_become: true
    # Needs no GPU work, so it shows whether the profiler itself works on a board.
    marks_job:
      name: marks
      upload: [../workload/nvtx_demo.py]
      command: python3 nvtx_demo.py
      trace: [nvtx]
  children:
    jetsons:
      hosts:
        xavier:
        orin:
        thor:
          nsight_unreachable: warn  # often switched off
      vars:
        nsight_jobs:
          - "{{ marks_job }}"
          - name: resnet50
            command: trtexec --loadEngine=/opt/models/resnet50-b{batch}.trt
            matrix: {batch: [1, 8]}
            trace: [cuda, nvtx]
            lock_clocks: true
            repeat: 3
    servers:
      hosts:
        server:
      vars:
        nsight_tools: [nsys]
        nsight_nsys_source: conda-forge
        nsight_jobs: ["{{ marks_job }}"]
