"""A workload that computes: each call of one NVTX range hashes a fixed amount. It prints its process id."""

import hashlib
import os
import sys
import time

BLOCK = bytes(16384)


def compute(blocks):
    digest = hashlib.md5(usedforsecurity=False)
    for _ in range(blocks):
        digest.update(BLOCK)


def blocks_per_ms():
    def once():
        started = time.perf_counter()
        compute(100)
        return time.perf_counter() - started

    return 100 / (1000 * min(once() for _ in range(50)))


def main(name, *calls):
    from nvtx_demo import Nvtx

    nvtx = Nvtx()
    for blocks in map(int, calls):
        with nvtx.range(name):
            compute(blocks)
    print(f"pid {os.getpid()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
