// Races in global memory, within a block and between blocks.
#include "races.cuh"

template <bool RACY> __global__ void global_block_exchange(ARGS) {
    int i = grid_thread();
    b[i] = a[i] + 1;  // RACE
    if constexpr (!RACY) __syncthreads();
    c[i] = b[i ^ 32];  // RACE
}
PAIR(global_block_exchange)

template <bool RACY> __global__ void global_block_reverse(ARGS) {
    int t = threadIdx.x;
    int mirrored = a[255 - t];  // RACE
    if constexpr (!RACY) __syncthreads();
    a[t] = mirrored;  // RACE
}
PAIR(global_block_reverse)

template <bool RACY> __global__ void global_counter(ARGS) {
    int value = a[grid_thread()];
    if constexpr (RACY) b[0] += value;  // RACE
    else atomicAdd(b, value);
}
PAIR(global_counter)

template <bool RACY> __global__ void global_block_totals(ARGS) {
    int sum = __reduce_add_sync(~0u, a[grid_thread()]);
    if (threadIdx.x == 0) {
        if constexpr (RACY) b[0] += sum;  // RACE
        else atomicAdd(b, sum);
    }
}
PAIR(global_block_totals)

template <bool RACY> __global__ void global_stencil(ARGS) {
    int i = grid_thread() + 1;
    int sum = a[i - 1] + a[i + 1];  // RACE
    (RACY ? a : b)[i] = sum;        // RACE
}
PAIR(global_stencil)

// The barrier settles everything but the cells at the blocks' edges.
template <bool RACY> __global__ void global_stencil_edges(ARGS) {
    int i = grid_thread() + 1;
    int sum = a[i - 1] + a[i + 1];  // RACE
    __syncthreads();
    (RACY ? a : b)[i] = sum;  // RACE
}
PAIR(global_stencil_edges)

template <bool RACY> __global__ void global_barrier_between_blocks(ARGS) {
    int i = grid_thread();
    b[i] = a[i] + 1;  // RACE
    __syncthreads();
    c[i] = b[i ^ (RACY ? 64 : 32)];  // RACE
}
PAIR(global_barrier_between_blocks)

// More blocks than a device holds at once, so the first is gone before the last starts.
template <bool RACY> __global__ void global_far_pair(ARGS) {
    int i = grid_thread();
    if (i == 3) b[100] = a[1];                                            // RACE
    if (i == gridDim.x * blockDim.x - 2) c[0] = b[RACY ? 100 : 101] + 1;  // RACE
}
PAIR(global_far_pair)

template <bool RACY> __global__ void global_far_writes(ARGS) {
    int block = blockIdx.y * gridDim.x + blockIdx.x;
    if (threadIdx.x == 9) b[block % (RACY ? 255 : 256)] = a[block] + 1;  // RACE
}
PAIR(global_far_writes)

// The writer is ordered after its own block's readers, which may well be the latest ones.
template <bool RACY> __global__ void global_many_readers(ARGS) {
    int i = grid_thread();
    b[i] = a[RACY ? 0 : blockIdx.x];  // RACE
    __syncthreads();
    if (i == gridDim.x * blockDim.x - 1) a[RACY ? 0 : blockIdx.x] = -1;  // RACE
}
PAIR(global_many_readers)

// Of 256 readers, a single one comes after the barrier that orders the rest before the write.
template <bool RACY> __global__ void global_one_late_reader(ARGS) {
    volatile int *cell = a + 5;
    int t = threadIdx.x, seen = 0;
    if (!RACY || t != 77) seen = *cell;
    __syncthreads();
    if (RACY && t == 77) seen = *cell;  // RACE
    if (t == 200) *cell = -1;           // RACE
    b[t] = seen;
}
PAIR(global_one_late_reader)

// Both forms have the same code. The race is in the launch, which passes one buffer twice.
template <bool RACY> __global__ void global_aliased_arguments(ARGS) {
    int i = grid_thread();
    int value = a[(i + 64) % 256];  // RACE
    b[i] = value + 1;               // RACE
}
PAIR(global_aliased_arguments)

__device__ int tickets;

template <bool RACY> __global__ void global_device_variable(ARGS) {
    int i = grid_thread();
    if constexpr (RACY) b[i] = tickets++;  // RACE
    else b[i] = atomicAdd(&tickets, 1);
}
PAIR(global_device_variable)

__device__ int mailboxes[256];

template <bool RACY> __global__ void global_device_array(ARGS) {
    int i = grid_thread();
    mailboxes[i] = a[i];  // RACE
    if constexpr (!RACY) __syncthreads();
    b[i] = mailboxes[i ^ 64];  // RACE
}
PAIR(global_device_array)

// The pointers pass through memory, so their buffer cannot be read off the code.
template <bool RACY> __global__ void global_loaded_pointer(ARGS) {
    int **table = (int **)c;
    int i = grid_thread();
    table[i] = b + (RACY ? threadIdx.x : i);
    __syncthreads();
    int *target = table[i ^ 1];
    *target = a[i] + 1;  // RACE
}
PAIR(global_loaded_pointer)

__device__ __noinline__ void accumulate(int *total, int value) {
    *total += value;  // RACE
}

template <bool RACY> __global__ void global_noinline(ARGS) {
    int i = grid_thread();
    accumulate(b + (RACY ? threadIdx.x : i), a[i] + 1);
}
PAIR(global_noinline)

// Four blocks each own one byte of every word, until two of them pick the same byte.
template <bool RACY> __global__ void global_bytes(ARGS) {
    int byte = RACY ? blockIdx.x % 3 : blockIdx.x;
    ((char *)b)[threadIdx.x * 4 + byte] = blockIdx.x + 1;  // RACE
}
PAIR(global_bytes)

// The byte lies in the other half of the word, or in the short's upper byte.
template <bool RACY> __global__ void global_short_and_byte(ARGS) {
    int t = threadIdx.x;
    if (blockIdx.x == 0) ((short *)b)[t * 2] = a[t] + 0x100;  // RACE
    else ((char *)b)[t * 4 + (RACY ? 1 : 2)] = 7;             // RACE
}
PAIR(global_short_and_byte)

template <bool RACY> __global__ void global_shorts_and_word(ARGS) {
    int t = threadIdx.x;
    if (blockIdx.x == 0) ((short *)b)[t * 2 + 1] = a[t] + 1;  // RACE
    else c[t] = RACY ? b[t] : ((short *)b)[t * 2];            // RACE
}
PAIR(global_shorts_and_word)

template <bool RACY> __global__ void global_vector_write(ARGS) {
    int t = threadIdx.x;
    if (blockIdx.x == 0) ((int4 *)b)[t * 2] = make_int4(t, 1, 2, 3);  // RACE
    else c[t] = b[t * 8 + (RACY ? 3 : 4)];                            // RACE
}
PAIR(global_vector_write)

template <bool RACY> __global__ void global_wide_atomic(ARGS) {
    if (blockIdx.x == 0) atomicAdd((unsigned long long *)b, 1ull << 32);  // RACE
    else c[threadIdx.x] = b[RACY ? 1 : 2];                                // RACE
}
PAIR(global_wide_atomic)

template <bool RACY> __global__ void global_atomic_and_read(ARGS) {
    int i = grid_thread();
    atomicAdd(b, 1);                       // RACE
    c[i] = RACY ? b[0] : atomicAdd(b, 0);  // RACE
}
PAIR(global_atomic_and_read)

template <bool RACY> __global__ void global_atomic_and_reset(ARGS) {
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        if constexpr (RACY) b[0] = -5;  // RACE
        else atomicExch(b, -5);
    }
    if (blockIdx.x > 0) atomicAdd(b, a[threadIdx.x]);  // RACE
}
PAIR(global_atomic_and_reset)

template <bool RACY> __global__ void global_same_value(ARGS) {
    if (a[grid_thread()] % 64 == 3) {
        if constexpr (RACY) b[0] = 1;  // RACE
        else atomicExch(b, 1);
    }
}
PAIR(global_same_value)
