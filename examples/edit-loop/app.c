/* A program with neither CUDA nor NVTX. Build it for the board: mkdir -p build && cc -O1 -g -o build/app app.c */
#include <stdio.h>

#define BLUR_PASSES 40
#define PIXELS (1 << 20)

static float image[PIXELS];

__attribute__((noinline)) static void blur(void) {
    for (int pass = 0; pass < BLUR_PASSES; pass++)
        for (int i = 1; i < PIXELS; i++)
            image[i] = (image[i] + image[i - 1] + 1) / 3;
}

__attribute__((noinline)) static float brightness(void) {
    float sum = 0;
    for (int pass = 0; pass < 40; pass++)
        for (int i = 0; i < PIXELS; i++)
            sum += image[i];
    return sum;
}

int main(void) {
    blur();
    printf("brightness %g\n", brightness());
    return 0;
}
