---
# Two windows of a launcher with three nodes, as a ROS graph has them. docs/servers.md explains the options.
#   ansible-playbook -i inventory.yml boardlab.nsight.setup
#   ansible-playbook -i inventory.yml boardlab.nsight.profile
all:
  hosts:
    orin:
      ansible_host: orin.local
      ansible_user: nvidia
  vars:
    nsight_tools: [nsys]
    nsight_jobs:
      - name: robot
        upload: [../workload/]
        command: python3 launcher.py  # with ROS 2: [bash, -c, '. install/setup.bash && exec ros2 launch robot all.py']
        ready: {log: all nodes are up}
        duration: 2
        repeat: 2
        stop_signal: INT
        trace: [nvtx]
        figures:
          camera_rate: {pattern: '\[camera\] rate: ([0-9.]+)', unit: Hz, counts: frame}
