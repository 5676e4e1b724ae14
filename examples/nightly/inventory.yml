---
# A nightly gate against an accepted baseline. Make the first baseline by hand:
#
#   ansible-playbook -i inventory.yml boardlab.nsight.setup boardlab.nsight.profile
#   ansible-playbook -i inventory.yml boardlab.nsight.accept -e nsight_reason=first
#
# Then run nightly.yml from cron (crontab), GitHub Actions (github-actions.yml) or AWX (docs/awx.md).
all:
  hosts:
    orin:
  vars:
    ansible_user: nvidia
    ansible_become: true
    nsight_tools: [nsys]
    nsight_baseline: accepted
    nsight_max_age: 12h  # so that a night with no new run cannot pass
    nsight_jobs:
      - name: app
        upload: [../workload/nvtx_demo.py]
        command: python3 nvtx_demo.py
        trace: [nvtx]
        repeat: 3
        gate: [{nvtx: infer, stat: median_ns, percent: 10}]
