---
- name: Install or repair the profilers
  ansible.builtin.import_playbook: boardlab.nsight.setup

- name: Run the jobs
  ansible.builtin.import_playbook: boardlab.nsight.profile

# It also runs after a job or a board has failed, and then fails the command.
- name: Fail if the run is slower than the baseline
  ansible.builtin.import_playbook: boardlab.nsight.compare
