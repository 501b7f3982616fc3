// Races in shared memory, between the warps of a block.
#include "races.cuh"

template <bool RACY> __global__ void shared_reverse(ARGS) {
    __shared__ int s[256];
    int t = threadIdx.x, i = grid_thread();
    s[t] = a[i];  // RACE
    if constexpr (!RACY) __syncthreads();
    b[i] = s[255 - t];  // RACE
}
PAIR(shared_reverse)

template <bool RACY> __global__ void shared_dynamic_rotate(ARGS) {
    extern __shared__ int dynamic[];
    int t = threadIdx.x, i = grid_thread();
    dynamic[t] = a[i];  // RACE
    if constexpr (!RACY) __syncthreads();
    b[i] = dynamic[(t + 32) % blockDim.x];  // RACE
}
PAIR(shared_dynamic_rotate)

// The second array starts one element early, so its first element is the first array's last.
template <bool RACY> __global__ void shared_carved_overlap(ARGS) {
    extern __shared__ int dynamic[];
    int t = threadIdx.x, i = grid_thread();
    int *keys = dynamic, *values = dynamic + blockDim.x - (RACY ? 1 : 0);
    keys[t] = a[i];         // RACE
    values[t] = -1 - a[i];  // RACE
    __syncthreads();
    b[i] = keys[127 - t] + values[t ^ 1];
}
PAIR(shared_carved_overlap)

// The next round's write overtakes this round's read.
template <bool RACY> __global__ void shared_refill(ARGS) {
    __shared__ int s[128];
    int t = threadIdx.x, sum = 0;
    for (int base = 0; base < n; base += 128) {
        s[t] = a[base + t];  // RACE
        __syncthreads();
        sum += s[t ^ 64];  // RACE
        if constexpr (!RACY) __syncthreads();
    }
    b[grid_thread()] = sum;
}
PAIR(shared_refill)

template <bool RACY> __global__ void shared_scan(ARGS) {
    __shared__ int s[256];
    int t = threadIdx.x, sum = a[grid_thread()];
    s[t] = sum;
    __syncthreads();
    for (int step = 1; step < blockDim.x; step *= 2) {
        if (t >= step) sum += s[t - step];  // RACE
        if constexpr (!RACY) __syncthreads();
        s[t] = sum;  // RACE
        __syncthreads();
    }
    b[grid_thread()] = sum;
}
PAIR(shared_scan)

template <bool RACY> __global__ void shared_reduction(ARGS) {
    __shared__ int s[256];
    int t = threadIdx.x;
    s[t] = a[grid_thread()];
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half) s[t] += s[t + half];  // RACE
        if constexpr (!RACY) __syncthreads();
    }
    if (t == 0) b[blockIdx.x] = s[0];
}
PAIR(shared_reduction)

template <bool RACY> __global__ void shared_transpose(ARGS) {
    __shared__ int tile[16][17];
    int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 16, top = blockIdx.y * 16;
    tile[y][x] = a[(top + y) * 32 + left + x];  // RACE
    if constexpr (!RACY) __syncthreads();
    b[(left + y) * 32 + top + x] = tile[x][y];  // RACE
}
PAIR(shared_transpose)

template <bool RACY> __global__ void shared_matmul(ARGS) {
    __shared__ int p[16][16], q[16][16];
    int x = threadIdx.x, y = threadIdx.y, side = n / 16, sum = 0;
    int row = blockIdx.y * 16 + y, col = blockIdx.x * 16 + x;
    for (int base = 0; base < side; base += 16) {
        p[y][x] = a[row * side + base + x];    // RACE
        q[y][x] = a[(base + y) * side + col];  // RACE
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += p[y][k] * q[k][x];  // RACE
        if constexpr (!RACY) __syncthreads();
    }
    b[row * side + col] = sum;
}
PAIR(shared_matmul)

// One barrier a round is enough only if the halves alternate every round.
template <bool RACY> __global__ void shared_double_buffer(ARGS) {
    __shared__ int s[2][128];
    int t = threadIdx.x, sum = 0;
    for (int round = 0; round < n / 128; round++) {
        int half = (RACY ? round / 2 : round) % 2;
        s[half][t] = a[round * 128 + t];  // RACE
        __syncthreads();
        sum += s[half][127 - t];  // RACE
    }
    b[grid_thread()] = sum;
}
PAIR(shared_double_buffer)

template <bool RACY> __global__ void shared_histogram(ARGS) {
    __shared__ int bins[16];
    int t = threadIdx.x, bin = a[grid_thread()] * 5 % 16;
    if (t < 16) bins[t] = 0;
    __syncthreads();
    if constexpr (RACY) bins[bin]++;  // RACE
    else atomicAdd(&bins[bin], 1);
    __syncthreads();
    if (t < 16) b[blockIdx.x * 16 + t] = bins[t];
}
PAIR(shared_histogram)

template <bool RACY> __global__ void shared_clear_then_atomic(ARGS) {
    __shared__ int bins[32];
    int t = threadIdx.x;
    if (t < 32) bins[t] = 0;  // RACE
    if constexpr (!RACY) __syncthreads();
    atomicAdd(&bins[a[t] % 32], 1);  // RACE
    __syncthreads();
    if (t < 32) b[blockIdx.x * 32 + t] = bins[t];
}
PAIR(shared_clear_then_atomic)

template <bool RACY> __global__ void shared_atomic_then_read(ARGS) {
    __shared__ int largest;
    int i = grid_thread();
    if (threadIdx.x == 0) largest = 0;
    __syncthreads();
    atomicMax(&largest, a[i]);  // RACE
    if constexpr (!RACY) __syncthreads();
    b[i] = largest;  // RACE
}
PAIR(shared_atomic_then_read)

// The writer's own warp is ordered, which does nothing for the other warps.
template <bool RACY> __global__ void shared_syncwarp_for_block(ARGS) {
    __shared__ int sums[4];
    int t = threadIdx.x, sum = __reduce_add_sync(~0u, a[grid_thread()]);
    if (t % 32 == 0) sums[t / 32] = sum;  // RACE
    if constexpr (RACY) __syncwarp();
    else __syncthreads();
    b[grid_thread()] = sums[t % 4];  // RACE
}
PAIR(shared_syncwarp_for_block)

// Every warp reads the value, but a warp barrier orders only the writer's own warp before the write.
template <bool RACY> __global__ void shared_many_readers(ARGS) {
    __shared__ int pivot;
    int t = threadIdx.x;
    if (t == 0) pivot = a[7];
    __syncthreads();
    b[t] = a[t] - pivot;  // RACE
    if constexpr (RACY) __syncwarp();
    else __syncthreads();
    if (t == 255) pivot = a[9];  // RACE
    __syncthreads();
    c[t] = pivot;
}
PAIR(shared_many_readers)

template <bool RACY> __global__ void shared_planes(ARGS) {
    __shared__ int s[4][4][8];
    int x = threadIdx.x, y = threadIdx.y, z = threadIdx.z, i = blockIdx.z * 128 + z * 32 + y * 8 + x;
    s[z][y][x] = a[i];  // RACE
    if constexpr (!RACY) __syncthreads();
    b[i] = s[(z + 1) % 4][y][x];  // RACE
}
PAIR(shared_planes)

// Four warps each own one byte of every word, until two of them pick the same byte.
template <bool RACY> __global__ void shared_bytes(ARGS) {
    __shared__ int words[32];
    int t = threadIdx.x, warp = t / 32;
    if (t < 32) words[t] = 0;
    __syncthreads();
    ((char *)words)[t % 32 * 4 + (RACY ? warp % 3 : warp)] = a[t];  // RACE
    __syncthreads();
    if (t < 32) b[t] = words[t];
}
PAIR(shared_bytes)

// Only the last element of each vector is touched by the other warp.
template <bool RACY> __global__ void shared_vector_read(ARGS) {
    __shared__ int4 s[32];
    int t = threadIdx.x;
    if (t < 32) s[t] = ((int4 *)a)[t];
    __syncthreads();
    if (t >= 32) ((int *)s)[a[t - 32] * 4 + 3] = -t;  // RACE
    if constexpr (!RACY) __syncthreads();
    if (t < 32) ((int4 *)b)[t] = s[a[t]];  // RACE
}
PAIR(shared_vector_read)

template <bool RACY> __global__ void shared_same_value(ARGS) {
    __shared__ int found;
    if (threadIdx.x == 0) found = 0;
    __syncthreads();
    if (a[grid_thread()] % 32 == 5) {
        if constexpr (RACY) found = 1;  // RACE
        else atomicOr(&found, 1);
    }
    __syncthreads();
    b[grid_thread()] = found;
}
PAIR(shared_same_value)
