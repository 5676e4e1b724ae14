---
lab_dir: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}"
lab_command: ["{{ ansible_playbook_python }}", -m, tests.lab, --inventory, "{{ lab_dir }}/inventory/lab.yml"]
nsight_cache_dir: "{{ lookup('env', 'NSIGHT_TEST_CACHE_DIR') or lab_dir ~ '/cache' }}"
nsight_lock_file: "{{ lab_dir }}/nsight.lock.yml"
nsight_results_dir: "{{ lab_dir }}/results"
