---
# Edit on a laptop, profile on a Jetson, read the result in a browser. The laptop needs no Nsight, so a Mac will do.
#
# Once:              ansible-playbook -i inventory.yml boardlab.nsight.setup
# After each edit:   ansible-playbook -i inventory.yml boardlab.nsight.profile
#                    open nsight-results/latest/report.html
# Was it faster?     ansible-playbook -i inventory.yml boardlab.nsight.compare
all:
  hosts:
    orin:
  vars:
    ansible_user: nvidia
    ansible_become: true
    nsight_tools: [nsys]
    nsight_jobs:
      - name: app
        upload: [../workload/nvtx_demo.py]  # files or folders; only what changed is sent
        command: python3 nvtx_demo.py
        trace: [nvtx, osrt]  # add cuda when your program uses the GPU
        run_as: nvidia
