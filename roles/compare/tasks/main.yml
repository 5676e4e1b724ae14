---
- name: Compare the run with its baseline
  boardlab.nsight.compare:
    baseline: "{{ nsight_baseline }}"
    threshold_percent: "{{ nsight_threshold_percent }}"
    max_age: "{{ nsight_max_age }}"
    incomparable: "{{ nsight_incomparable }}"
    change_points: "{{ nsight_change_points }}"
    candidate: "{{ nsight_candidate }}"
    results_dir: "{{ nsight_results_dir }}"
    cache_dir: "{{ nsight_cache_dir }}"
    only: "{{ nsight_only }}"
    hosts: "{{ nsight_hosts | default('all') }}"
    use_inventory: true
    once: true
    report_later: true
  register: nsight_outcome

- name: Fail if the run did not pass, or a board failed before
  boardlab.nsight.assert_ok:
    results: "{{ nsight_outcome }}"
