// What the race suite's files share. races.toml describes the buffers and the launches.
#pragma once

#define ARGS int *a, int *b, int *c, const int *rows, const int *cols, int n

#define PAIR(name)                              \
    template __global__ void name<true>(ARGS);  \
    template __global__ void name<false>(ARGS);

__device__ inline int grid_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }
