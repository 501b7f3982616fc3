// Races in irregular codes on a CSR graph, with a vertex for each thread, warp or block.
#include "races.cuh"

// The edges of v, shared out among `step` threads of which this one is number `first`.
#define EDGES(e, v, first, step) for (int e = rows[v] + (first), end = rows[(v) + 1]; e < end; e += (step))

template <bool RACY> __global__ void push_degree_thread(ARGS) {
    int v = grid_thread();
    EDGES(e, v, 0, 1) {
        int u = cols[e];
        if constexpr (RACY) b[u]++;  // RACE
        else atomicAdd(&b[u], 1);
    }
}
PAIR(push_degree_thread)

template <bool RACY> __global__ void push_rank_warp(ARGS) {
    int v = grid_thread() / 32;
    float *rank = (float *)b, share = 1.0f / (rows[v + 1] - rows[v]);
    EDGES(e, v, threadIdx.x % 32, 32) {
        int u = cols[e];
        if constexpr (RACY) rank[u] += share;  // RACE
        else atomicAdd(&rank[u], share);
    }
}
PAIR(push_rank_warp)

template <bool RACY> __global__ void push_max_block(ARGS) {
    int v = blockIdx.x, label = a[v];
    EDGES(e, v, threadIdx.x, blockDim.x) {
        int u = cols[e];
        if constexpr (RACY) b[u] = max(b[u], label);  // RACE
        else atomicMax(&b[u], label);
    }
}
PAIR(push_max_block)

template <bool RACY> __global__ void push_parent_thread(ARGS) {
    int v = grid_thread();
    EDGES(e, v, 0, 1) {
        int u = cols[e];
        if constexpr (RACY) {
            if (b[u] == 0) b[u] = v + 1;  // RACE
        } else {
            atomicCAS(&b[u], 0, v + 1);
        }
    }
}
PAIR(push_parent_thread)

template <bool RACY> __global__ void push_mark_warp(ARGS) {
    int v = grid_thread() / 32;
    EDGES(e, v, threadIdx.x % 32, 32) {
        int u = cols[e];
        if constexpr (RACY) b[u] = 1;  // RACE
        else atomicExch(&b[u], 1);
    }
}
PAIR(push_mark_warp)

// Vertices have a bit each, but the bits share words.
template <bool RACY> __global__ void push_bitmap_thread(ARGS) {
    int v = grid_thread(), u = cols[rows[v]];
    if constexpr (RACY) b[u / 32] |= 1u << u % 32;  // RACE
    else atomicOr(&b[u / 32], 1u << u % 32);
}
PAIR(push_bitmap_thread)

template <bool RACY> __global__ void pull_min_thread(ARGS) {
    int v = grid_thread(), label = n;
    EDGES(e, v, 0, 1) label = min(label, a[cols[e]]);  // RACE
    (RACY ? a : b)[v] = label;                         // RACE
}
PAIR(pull_min_thread)

template <bool RACY> __global__ void pull_min_warp(ARGS) {
    int v = grid_thread() / 32, lane = threadIdx.x % 32, label = n;
    EDGES(e, v, lane, 32) label = min(label, a[cols[e]]);  // RACE
    label = __reduce_min_sync(~0u, label);
    if (lane == 0) (RACY ? a : b)[v] = label;  // RACE
}
PAIR(pull_min_warp)

// The lanes of one warp add to their vertex's sum.
template <bool RACY> __global__ void pull_sum_warp(ARGS) {
    int v = grid_thread() / 32, sum = 0;
    EDGES(e, v, threadIdx.x % 32, 32) sum += a[cols[e]];
    if constexpr (RACY) b[v] += sum;  // RACE
    else atomicAdd(&b[v], sum);
}
PAIR(pull_sum_warp)

template <bool RACY> __global__ void pull_sum_block(ARGS) {
    __shared__ int sum;
    int v = blockIdx.x;
    if (threadIdx.x == 0) sum = 0;
    __syncthreads();
    EDGES(e, v, threadIdx.x, blockDim.x) atomicAdd(&sum, a[cols[e]]);  // RACE
    if constexpr (!RACY) __syncthreads();
    if (threadIdx.x == 63) b[v] = sum;  // RACE
}
PAIR(pull_sum_block)

// A block stages one neighbour list after another in the same array.
template <bool RACY> __global__ void pull_staged_block(ARGS) {
    __shared__ int staged[32];
    int t = threadIdx.x;
    for (int v = blockIdx.x; v < n; v += gridDim.x) {
        int degree = rows[v + 1] - rows[v], sum = 0;
        if (t < min(degree, 32)) staged[t] = cols[rows[v] + t];  // RACE
        __syncthreads();
        if (t == 32) {
            for (int k = 0; k < min(degree, 32); k++) sum += staged[k];  // RACE
            b[v] = sum;
        }
        if constexpr (!RACY) __syncthreads();
    }
}
PAIR(pull_staged_block)

template <bool RACY> __global__ void pull_staged_warp(ARGS) {
    __shared__ int staged[4][40];
    int v = grid_thread() / 32, lane = threadIdx.x % 32, *mine = staged[threadIdx.x / 32];
    int first = rows[v], last = rows[v + 1] - 1;
    EDGES(e, v, lane, 32) mine[e - first] = cols[e];  // RACE
    if constexpr (!RACY) __syncwarp();
    EDGES(e, v, lane, 32) b[e] = mine[last - e];  // RACE
}
PAIR(pull_staged_warp)

// The test saves an atomic, but it is a plain read beside other threads' atomics.
template <bool RACY> __global__ void conditional_min_thread(ARGS) {
    int v = grid_thread();
    EDGES(e, v, 0, 1) {
        int u = cols[e];
        if (!RACY || a[u] > v)    // RACE
            atomicMin(&a[u], v);  // RACE
    }
}
PAIR(conditional_min_thread)

template <bool RACY> __global__ void conditional_claim_warp(ARGS) {
    int v = grid_thread() / 32;
    EDGES(e, v, threadIdx.x % 32, 32) {
        int u = cols[e];
        if (!RACY || b[u] == 0)                      // RACE
            c[e] = atomicCAS(&b[u], 0, v + 1) == 0;  // RACE
    }
}
PAIR(conditional_claim_warp)

template <bool RACY> __global__ void conditional_max_block(ARGS) {
    int v = blockIdx.x, heaviest = 0;
    if (threadIdx.x == 0) {
        EDGES(e, v, 0, 1) heaviest = max(heaviest, a[cols[e]]);
        if (!RACY || b[0] < heaviest)  // RACE
            atomicMax(b, heaviest);    // RACE
    }
}
PAIR(conditional_max_block)

// A vertex's own distance is lowered by others while it is read.
template <bool RACY> __global__ void relax_source_thread(ARGS) {
    int v = grid_thread();
    int distance = RACY ? a[v] : atomicOr(&a[v], 0);         // RACE
    EDGES(e, v, 0, 1) atomicMin(&a[cols[e]], distance + 1);  // RACE
}
PAIR(relax_source_thread)

// The tail never passes the number of edges, however many updates are lost.
template <bool RACY> __global__ void worklist_tail_thread(ARGS) {
    int v = grid_thread();
    EDGES(e, v, 0, 1) {
        int u = cols[e];
        if (u % 16 == 0) {
            int slot = RACY ? c[0]++ : atomicAdd(c, 1);  // RACE
            b[slot] = v;                                 // RACE
        }
    }
}
PAIR(worklist_tail_thread)

// Reserving one slot too few makes each list's last entry the next list's first.
template <bool RACY> __global__ void worklist_reserve_warp(ARGS) {
    int v = grid_thread() / 32, lane = threadIdx.x % 32, first = rows[v], base = 0;
    if (lane == 0) base = atomicAdd(c, rows[v + 1] - first - (RACY ? 1 : 0));
    base = __shfl_sync(~0u, base, 0);
    EDGES(e, v, lane, 32) b[base + e - first] = e + 1;  // RACE
}
PAIR(worklist_reserve_warp)

// A block gathers its queue in shared memory, and then one thread reserves room for all of it.
template <bool RACY> __global__ void worklist_flush_block(ARGS) {
    __shared__ int queue[40], size, base;
    int t = threadIdx.x, v = blockIdx.x;
    if (t == 0) size = base = 0;
    __syncthreads();
    EDGES(e, v, t, blockDim.x) if (cols[e] % 3) queue[atomicAdd(&size, 1)] = cols[e];
    __syncthreads();
    if (t == 63) base = atomicAdd(c, size);  // RACE
    if constexpr (!RACY) __syncthreads();
    if (t < size) atomicAdd(&b[base + t], queue[t]);  // RACE
}
PAIR(worklist_flush_block)

// The next frontier is appended to the list that is still being read.
template <bool RACY> __global__ void worklist_in_place_thread(ARGS) {
    int v = a[grid_thread() * 33 % n];  // RACE
    int u = cols[rows[v + 1] - 1];
    if (atomicExch(&c[1 + u], 1) == 0) (RACY ? a : b)[atomicAdd(c, 1)] = u;  // RACE
}
PAIR(worklist_in_place_thread)

// Every value written is a vertex, so the second read stays in bounds.
template <bool RACY> __global__ void hook_and_jump_thread(ARGS) {
    int v = grid_thread();
    int parent = a[cols[rows[v]]];          // RACE
    (RACY ? a : b)[v] = min(v, a[parent]);  // RACE
}
PAIR(hook_and_jump_thread)
