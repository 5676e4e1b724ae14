/* A workload with no NVTX and no CUDA. The arguments say how much work each function does, in millions of steps. */
#include <stdio.h>
#include <stdlib.h>

static volatile double sink;

__attribute__((noinline)) void filter_points(long steps) {
    for (long step = 0; step < steps; step++) sink = sink * 0.5 + step;
}

__attribute__((noinline)) void plan_path(long steps) {
    for (long step = 0; step < steps; step++) sink = sink * 0.25 + step;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: %s FILTER_MILLIONS PLAN_MILLIONS\n", argv[0]);
        return 2;
    }
    for (int frame = 0; frame < 10; frame++) {
        filter_points(atol(argv[1]) * 100000);
        plan_path(atol(argv[2]) * 100000);
    }
    return 0;
}
