// What the race suite's files share. races.toml describes the buffers and the launches.
#pragma once

#define ARGS int *a, int *b, int *c, const int *rows, const int *cols, int n

// races_main.cu defines REGISTER to find kernels by name.
#ifndef REGISTER
#define REGISTER(name)
#endif

#define PAIR(name)                              \
    template __global__ void name<true>(ARGS);  \
    template __global__ void name<false>(ARGS); \
    REGISTER(name)

__device__ inline int grid_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }
