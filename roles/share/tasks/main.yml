---
- name: Clean and pack the results
  boardlab.nsight.share:
    files: "{{ nsight_files }}"
    share_file: "{{ nsight_share_file }}"
    candidate: "{{ nsight_candidate }}"
    only: "{{ nsight_only }}"
    results_dir: "{{ nsight_results_dir }}"
    mirrors: "{{ nsight_mirrors }}"
    keyrings: "{{ nsight_keyrings }}"
    catalog: "{{ nsight_catalog }}"
    offline: "{{ nsight_offline }}"
    cache_dir: "{{ nsight_cache_dir }}"
    nsys_version: "{{ nsight_nsys_version }}"
    nsys_source: "{{ nsight_nsys_source }}"
    nsys_sha256: "{{ nsight_nsys_sha256 }}"
    nsys_target_dir: "{{ nsight_nsys_target_dir }}"
    ncu_version: "{{ nsight_ncu_version }}"
    ncu_source: "{{ nsight_ncu_source }}"
    ncu_sha256: "{{ nsight_ncu_sha256 }}"
    ncu_target_dir: "{{ nsight_ncu_target_dir }}"
    ndld_version: "{{ nsight_ndld_version }}"
    ndld_source: "{{ nsight_ndld_source }}"
    ndld_sha256: "{{ nsight_ndld_sha256 }}"
    ndld_target_dir: "{{ nsight_ndld_target_dir }}"
    hosts: "{{ nsight_hosts | default('all') }}"
    use_inventory: true
    once: true
    report_later: true
  register: nsight_outcome

- name: Fail if nothing was packed
  boardlab.nsight.assert_ok:
    results: "{{ nsight_outcome }}"
  when: not nsight_outcome.ok
