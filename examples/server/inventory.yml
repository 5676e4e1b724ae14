---
# Three windows of one server, with the profiler and without it. docs/servers.md explains the options.
#   ansible-playbook -i inventory.yml boardlab.nsight.setup
#   ansible-playbook -i inventory.yml boardlab.nsight.profile
all:
  hosts:
    orin:
      ansible_host: orin.local
      ansible_user: nvidia
  vars:
    server_port: 8000
    nsight_tools: [nsys]
    nsight_jobs:
      - name: server
        upload: [../workload/]
        command: python3 server.py --port {{ server_port }}
        ready: {port: "{{ server_port }}", timeout: 60}
        load: python3 client.py --port {{ server_port }} --requests 20
        repeat: 3
        stop_signal: INT
        stop_grace: 20
        artifacts: [totals.json]
        trace: [nvtx]  # on a GPU: [cuda, nvtx]
        matrix: {tool: [none, nsys]}
        figures:
          qps: {file: result.json, key: qps, better: higher}
          response_time: {pattern: 'latency: ([0-9.]+) ms', unit: ms, better: lower}
