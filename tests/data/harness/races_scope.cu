// Races where the synchronisation has too small a scope: within a warp, block-scoped atomics, missing fences.
#include <cooperative_groups.h>

#include "races.cuh"

template <bool RACY> __global__ void warp_exchange(ARGS) {
    __shared__ int s[128];
    int t = threadIdx.x, i = grid_thread();
    s[t] = a[i];  // RACE
    if constexpr (!RACY) __syncwarp();
    b[i] = s[t ^ 1];  // RACE
}
PAIR(warp_exchange)

template <bool RACY> __global__ void warp_volatile_reduction(ARGS) {
    __shared__ volatile int s[32];
    int t = threadIdx.x, sum = a[grid_thread()];
    for (int step = 16; step > 0; step /= 2) {
        s[t] = sum;  // RACE
        if constexpr (!RACY) __syncwarp();
        sum += s[t ^ step];  // RACE
        if constexpr (!RACY) __syncwarp();
    }
    b[grid_thread()] = sum;
}
PAIR(warp_volatile_reduction)

template <bool RACY> __global__ void warp_write_after_read(ARGS) {
    __shared__ int s[64];
    int t = threadIdx.x, i = grid_thread();
    s[t] = a[i];
    __syncwarp();
    int other = s[t ^ 3];  // RACE
    if constexpr (!RACY) __syncwarp();
    s[t] = other + 1;  // RACE
    __syncwarp();
    b[i] = s[t ^ 5];
}
PAIR(warp_write_after_read)

// Each half synchronises with itself, so it may read only what it wrote.
template <bool RACY> __global__ void warp_half_masks(ARGS) {
    __shared__ int s[64];
    int t = threadIdx.x, i = grid_thread();
    s[t] = a[i];  // RACE
    __syncwarp(t & 16 ? 0xffff0000u : 0x0000ffffu);
    b[i] = s[t ^ (RACY ? 16 : 8)];  // RACE
}
PAIR(warp_half_masks)

template <bool RACY> __global__ void warp_tiles(ARGS) {
    __shared__ int s[64];
    auto tile = cooperative_groups::tiled_partition<8>(cooperative_groups::this_thread_block());
    int t = threadIdx.x, i = grid_thread();
    s[t] = a[i];  // RACE
    tile.sync();
    b[i] = s[t ^ (RACY ? 8 : 7)];  // RACE
}
PAIR(warp_tiles)

// Order is transitive: lane 0 meets lane 1, and then lane 1 meets lane 2.
template <bool RACY> __global__ void warp_relay(ARGS) {
    __shared__ volatile int message;
    int t = threadIdx.x;
    if (t == 0) message = a[5];  // RACE
    if constexpr (!RACY)
        if (t < 2) __syncwarp(0b011);
    if (t == 1 || t == 2) __syncwarp(0b110);
    if (t == 2) b[0] = message;  // RACE
}
PAIR(warp_relay)

template <bool RACY> __global__ void warp_global_exchange(ARGS) {
    int i = grid_thread();
    b[i] = a[i] + 1;  // RACE
    if constexpr (!RACY) __syncwarp();
    c[i] = b[i ^ 2];  // RACE
}
PAIR(warp_global_exchange)

// Two lanes of one store instruction write different values to one element.
template <bool RACY> __global__ void warp_one_store(ARGS) {
    int i = grid_thread();
    if (RACY || i % 2 == 0) b[i / 2] = a[i] + 1;  // RACE
}
PAIR(warp_one_store)

template <bool RACY> __global__ void scope_block_atomic(ARGS) {
    if constexpr (RACY) atomicAdd_block(&b[0], a[threadIdx.x]);  // RACE
    else atomicAdd_block(&b[blockIdx.x], a[threadIdx.x]);
}
PAIR(scope_block_atomic)

// One side's device scope does not make up for the other's block scope.
template <bool RACY> __global__ void scope_mixed_atomics(ARGS) {
    if (RACY && blockIdx.x == 1) atomicMax_block(b, a[threadIdx.x]);  // RACE
    else atomicAdd(b, 1);                                             // RACE
}
PAIR(scope_mixed_atomics)

template <bool RACY> __global__ void fence_spin_lock(ARGS) {
    volatile int *total = b;
    if (threadIdx.x == 0) {
        while (atomicCAS(c, 0, 1) != 0) {}
        if constexpr (!RACY) __threadfence();
        *total = *total + a[blockIdx.x + 1];  // RACE
        if constexpr (!RACY) __threadfence();
        atomicExch(c, 0);
    }
}
PAIR(fence_spin_lock)

template <bool RACY> __global__ void fence_last_block(ARGS) {
    __shared__ bool last;
    volatile int *partial = b;
    int t = threadIdx.x, sum = __reduce_add_sync(~0u, a[grid_thread()]);
    if (t == 0) {
        partial[blockIdx.x] = sum;  // RACE
        if constexpr (!RACY) __threadfence();
        last = atomicAdd(c, 1) == gridDim.x - 1;
        if constexpr (!RACY) __threadfence();
    }
    __syncthreads();
    if (last) {
        int part = t < gridDim.x ? partial[t] : 0;  // RACE
        sum = __reduce_add_sync(~0u, part);
        if (t == 0) c[1] = sum;
    }
}
PAIR(fence_last_block)

// Few enough blocks that all are resident, or the wait would never end.
template <bool RACY> __global__ void fence_grid_barrier(ARGS) {
    volatile int *stage = b;
    int i = grid_thread();
    stage[i] = a[i] + 1;  // RACE
    __syncthreads();
    if (threadIdx.x == 0) {
        if constexpr (!RACY) __threadfence();
        atomicAdd(c, 1);
        while (atomicAdd(c, 0) < gridDim.x) {}
        if constexpr (!RACY) __threadfence();
    }
    __syncthreads();
    c[1 + i] = stage[(i + blockDim.x) % (gridDim.x * blockDim.x)];  // RACE
}
PAIR(fence_grid_barrier)

// The flag is atomic either way, but only release and acquire order the payload.
template <bool RACY> __global__ void fence_flag(ARGS) {
    if (blockIdx.x == 0) {
        b[0] = a[42];  // RACE
        if constexpr (RACY) asm volatile("st.relaxed.gpu.b32 [%0], 1;" ::"l"(c) : "memory");
        else asm volatile("st.release.gpu.b32 [%0], 1;" ::"l"(c) : "memory");
    } else {
        for (int ready = 0; !ready;) {
            if constexpr (RACY) asm volatile("ld.relaxed.gpu.b32 %0, [%1];" : "=r"(ready) : "l"(c) : "memory");
            else asm volatile("ld.acquire.gpu.b32 %0, [%1];" : "=r"(ready) : "l"(c) : "memory");
        }
        c[1] = b[0];  // RACE
    }
}
PAIR(fence_flag)
