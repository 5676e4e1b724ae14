---
# A DRIVE board, whose profiler comes from an installer that you downloaded with your NVIDIA account.
# Save the Linux x86 installer as installers/nsight-systems.run. It is unpacked, never executed, and the
# board gets only the target directory that suits it.
#
#   ansible-playbook -i inventory.yml boardlab.nsight.setup --ask-become-pass
#   ansible-playbook -i inventory.yml boardlab.nsight.profile --ask-become-pass
all:
  hosts:
    drive:
  vars:
    ansible_user: nvidia
    ansible_become: true
    nsight_tools: [nsys]
    nsight_nsys_source: installers/nsight-systems.run
    # For a read-only root filesystem: keep everything on a writable one, and make no links.
    nsight_prefix: /data/nsight
    nsight_spool_dir: /data/nsight-spool
    nsight_link_dir: ""
    nsight_jobs:
      - name: marks
        upload: [../workload/nvtx_demo.py]
        command: python3 nvtx_demo.py
        trace: [nvtx]
      - name: perception
        service: perception.service
        duration: 30
        trace: [cuda, nvtx]
