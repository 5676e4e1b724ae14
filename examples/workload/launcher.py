#!/usr/bin/env python3
"""A stand-in for ros2 launch: it starts a process for each node, and they run until Ctrl-C."""

import contextlib
import os
import subprocess
import sys
import time

from nvtx_demo import Nvtx

# Each node's time for one callback, in seconds.
NODES = {"camera": 0.03, "detector": 0.02, "planner": 0.01}
NAME_THIS_PROCESS = "/proc/self/comm"


def node(name):
    with open(NAME_THIS_PROCESS, "w") as process_name:
        process_name.write(name)
    nvtx = Nvtx()
    with nvtx.range("configure"):
        time.sleep(0.5)
    print("configured", flush=True)
    while True:
        began = time.monotonic()
        for _ in range(10):
            with nvtx.range("callback"):
                time.sleep(NODES[name])
        print(f"[{name}] rate: {10 / (time.monotonic() - began):.1f} Hz", file=sys.stderr)


def launch():
    nodes = [
        subprocess.Popen([sys.executable, os.path.abspath(__file__), name], stdout=subprocess.PIPE) for name in NODES
    ]
    for process in nodes:
        process.stdout.readline()
    print("all nodes are up")
    with contextlib.suppress(KeyboardInterrupt):
        nodes[0].wait()
    for process in nodes:
        process.wait()
    print("all nodes have ended")


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        node(sys.argv[1]) if sys.argv[1:] else launch()
