// Correct kernels whose PTX is awkward to rewrite. Each writes the same b and c in every run.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

#include <cstdio>
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

namespace cg = cooperative_groups;

#define ARGS int *a, int *b, int *c, const int *rows, const int *cols, int n

__device__ inline int grid_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void cub_block_reduce(ARGS) {
    using Reduce = cub::BlockReduce<int, 128>;
    __shared__ Reduce::TempStorage storage;
    int sum = Reduce(storage).Sum(a[grid_thread()]);
    if (threadIdx.x == 0) b[blockIdx.x] = sum;
}

extern "C" __global__ void cub_block_scan(ARGS) {
    using Scan = cub::BlockScan<int, 128>;
    __shared__ Scan::TempStorage storage;
    int i = grid_thread(), before, total;
    Scan(storage).ExclusiveSum(a[i], before, total);
    b[i] = before;
    c[i] = total;
}

extern "C" __global__ void cub_radix_sort(ARGS) {
    using Sort = cub::BlockRadixSort<int, 128, 4>;
    __shared__ Sort::TempStorage storage;
    int keys[4], first = grid_thread() * 4;
    for (int k = 0; k < 4; k++) keys[k] = cols[first + k];
    Sort(storage).Sort(keys);
    for (int k = 0; k < 4; k++) b[first + k] = keys[k];
}

extern "C" __global__ void cub_load_store(ARGS) {
    using Load = cub::BlockLoad<int, 128, 4, cub::BLOCK_LOAD_TRANSPOSE>;
    using Store = cub::BlockStore<int, 128, 4, cub::BLOCK_STORE_WARP_TRANSPOSE>;
    __shared__ union {
        Load::TempStorage load;
        Store::TempStorage store;
    } storage;
    int items[4], first = blockIdx.x * 512;
    Load(storage.load).Load(a + first, items, n / 2 - 9, -1);
    for (int k = 0; k < 4; k++) items[k] *= k + 1;
    __syncthreads();
    Store(storage.store).Store(b + first, items);
}

extern "C" __global__ void cub_warp(ARGS) {
    using Reduce = cub::WarpReduce<int>;
    using Scan = cub::WarpScan<int, 16>;
    __shared__ Reduce::TempStorage reduce[4];
    __shared__ Scan::TempStorage scan[8];
    int i = grid_thread(), sum = Reduce(reduce[threadIdx.x / 32]).Sum(a[i]);
    if (i % 32 == 0) b[i / 32] = sum;
    Scan(scan[threadIdx.x / 16]).InclusiveSum(a[i], c[i]);
}

extern "C" __global__ void warp_masks(ARGS) {
    int i = grid_thread(), value = cols[i];
    unsigned chosen = __ballot_sync(~0u, value % 3 != 0);
    if (value % 3 != 0) {
        unsigned peers = __match_any_sync(chosen, value % 5);
        b[i] = __shfl_sync(peers, value, __ffs(peers) - 1) + __any_sync(chosen, value > 1000);
    }
    c[i] = __shfl_xor_sync(~0u, value, 5) + __shfl_up_sync(~0u, value, 2, 8) + __all_sync(~0u, value > 9);
}

extern "C" __global__ void group_tiles(ARGS) {
    auto tile = cg::tiled_partition<16>(cg::this_thread_block());
    int i = grid_thread();
    b[i] = cg::reduce(tile, a[i], cg::plus<int>()) + tile.shfl(a[i], 3);
}

// Which threads are coalesced may vary, but the total does not.
extern "C" __global__ void group_coalesced(ARGS) {
    int value = cols[grid_thread()];
    if (value % 3 == 0) {
        auto active = cg::coalesced_threads();
        int sum = cg::reduce(active, value, cg::plus<int>());
        if (active.thread_rank() == 0) atomicAdd(b, sum);
    }
}

extern "C" __global__ void group_memcpy_async(ARGS) {
    __shared__ __align__(16) int s[256];
    auto block = cg::this_thread_block();
    cg::memcpy_async(block, s, a + blockIdx.x * 256, sizeof s);
    cg::wait(block);
    b[grid_thread()] = s[255 - threadIdx.x] * s[threadIdx.x];
}

extern "C" __global__ void pipeline_copy(ARGS) {
    __shared__ int4 s[2][128];
    int t = threadIdx.x, sum = 0;
    for (int round = 0; round < n / 256; round++) {
        __pipeline_memcpy_async(&s[round % 2][t], (int4 *)a + round * 512 + grid_thread(), 16);
        __pipeline_commit();
        __pipeline_wait_prior(0);
        __syncthreads();
        sum += s[round % 2][127 - t].w;
    }
    b[grid_thread()] = sum;
}

// rows has 1,025 elements: the last copy reads the final one, and its filled part lies past the end.
extern "C" __global__ void pipeline_zero_fill(ARGS) {
    __shared__ int4 s[257];
    int t = threadIdx.x;
    if (t < n / 4) __pipeline_memcpy_async(&s[t], rows + t * 4, 16);
    else __pipeline_memcpy_async(&s[t], rows + t * 4, 16, 12);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    ((int4 *)b)[t] = s[256 - t];
}

// Counts down from the buffers' last bytes, where a width that is judged too large would show.
extern "C" __global__ void vectors_and_ldg(ARGS) {
    int i = grid_thread();
    int4 four = __ldg((const int4 *)a + 16383 - i);
    ((float4 *)b)[16383 - i] = make_float4(four.w, four.z, four.y, four.x);
    int2 two = ((const int2 *)a)[32767 - i];
    ((int2 *)c)[32767 - i] = make_int2(two.y + __ldg(rows + n - i), two.x);
}

// Half of the addresses are out of bounds, but those loads never execute.
extern "C" __global__ void inline_asm(ARGS) {
    int i = grid_thread(), guarded = -1, jumped = -2;
    asm volatile("{ .reg .pred p; setp.lt.s32 p, %2, %3; @p ld.global.s32 %0, [%1]; }"
                 : "+r"(guarded)
                 : "l"(__cvta_generic_to_global(rows + i)), "r"(i), "r"(n));
    for (int k = 0; k < 2; k++)
        asm volatile("{\n\t.reg .pred p;\n\tsetp.lt.s32 p, %2, %3;\n\t@!p bra SKIP;\n\t"
                     "{ .reg .s32 x; ld.s32 x, [%1+4]; add.s32 %0, %0, x; }\nSKIP:\n\t}"
                     : "+r"(jumped)
                     : "l"(rows + i), "r"(i + k), "r"(n));
    b[i] = guarded;
    c[i] = jumped;
}

extern "C" __global__ void switch_table(ARGS) {
    int i = grid_thread();
    switch (cols[i] % 10) {
        case 0: b[i] = a[i + 1]; break;
        case 1: c[i] = rows[i]; break;
        case 2: b[i] = cols[i * 2] * 3; [[fallthrough]];
        case 3: c[i] = 7; break;
        case 4: atomicAdd(&b[n], i); break;
        case 5: ((short *)b)[i * 2] = i; break;
        case 6: c[i] = a[cols[i]] / (i + 1); break;
        case 7: ((char *)c)[i * 4 + 3] = 1; break;
        case 8: b[i] = c[i] = rows[n]; break;
        default: b[i] = -1;
    }
}

// nvcc turns a switch into comparisons by default, so the indexed branch is written out.
extern "C" __global__ void jump_table(ARGS) {
    int i = grid_thread(), value;
    asm volatile("{\n\t.reg .b64 p;\nCASES: .branchtargets FIRST, SECOND, LOAD;\n\t"
                 "mov.b64 p, %2;\n\tbrx.idx %1, CASES;\n"
                 "FIRST:\n\tmov.b64 p, %3;\n\tbra LOAD;\n"
                 "SECOND:\n\tadd.s64 p, p, 4;\n"
                 "LOAD:\n\tld.s32 %0, [p];\n\t}"
                 : "=r"(value)
                 : "r"(cols[i] % 3), "l"(rows + i), "l"(a + 65535 - i));
    b[i] = value;
}

__device__ int pick_first(const int *p) { return p[0]; }
__device__ int pick_sum(const int *p) { return p[0] + p[1]; }
__device__ int pick_gap(const int *p) { return p[2] - p[0]; }
__device__ int (*pickers[])(const int *) = {pick_first, pick_sum, pick_gap};

extern "C" __global__ void function_pointers(ARGS) {
    int i = grid_thread();
    b[i] = pickers[a[i] % 3](cols + i);
}

struct Source {
    const int *data;
    __device__ Source(const int *data) : data(data) {}
    __device__ __noinline__ virtual int at(int i) const { return data[i]; }
};

struct Slope : Source {
    __device__ Slope(const int *data) : Source(data) {}
    __device__ __noinline__ int at(int i) const override { return data[i + 1] - data[i]; }
};

extern "C" __global__ void virtual_calls(ARGS) {
    int i = grid_thread();
    Source plain(a);
    Slope slope(rows);
    const Source *source = cols[i] % 3 ? &plain : &slope;
    b[i] = source->at(i);
}

// Each level hands a pointer into its own frame to the next. Shallow, to fit the default stack.
__device__ __noinline__ int descend(const int *cols, const int *outer, int depth) {
    if (depth == 0) return outer[0] + outer[1];
    int inner[2] = {cols[outer[0]], cols[outer[1] + 1]};
    return descend(cols, inner, depth - 1) * 3 + inner[outer[0] % 2];
}

extern "C" __global__ void recursion(ARGS) {
    int i = grid_thread();
    b[i] = descend(cols, a + i, a[i] % 4);
}

__device__ __noinline__ void fill(int *p, int count, int seed) {
    for (int k = 0; k < count; k++) p[k] = seed + k;
}

__device__ __noinline__ int total(const int *p, int count) {
    int sum = 0;
    for (int k = 0; k < count; k++) sum += p[k];
    return sum;
}

extern "C" __global__ void generic_pointers(ARGS) {
    __shared__ int s[64 * 4];
    int own[4], t = threadIdx.x, i = grid_thread(), count = n / 256;
    fill(own, count, i);
    fill(s + t * 4, count, t);
    fill(c + i * 4, count, -i);
    __syncthreads();
    b[i] = total(own, count) + total(s + (63 - t) * 4, count) + total(c + (i ^ 1) * 4, count);
}

extern "C" __global__ void local_arrays(ARGS) {
    int counts[16] = {}, i = grid_thread();
    char marks[13] = {};
    double weights[5] = {};
    for (int e = rows[i]; e < rows[i + 1]; e++) {
        counts[cols[e] % 16]++;
        marks[cols[e] % 13] ^= 1;
        weights[cols[e] % 5] += 0.5;
    }
    b[i] = counts[i % 16] + marks[i % 13] * 100;
    c[i] = weights[i % 5] * 2;
}

__constant__ int primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
__constant__ char letters[] = "warp";
__device__ short squares[2][3] = {{0, 1, 4}, {9, 16, 25}};
__device__ short *second_row = squares[1];

extern "C" __global__ void tables(ARGS) {
    int i = grid_thread(), key = a[i];
    b[i] = primes[key % 8] * squares[key % 2][key % 3] + letters[key % 5];
    c[i] = second_row[key % 3] + total(primes, key % 9);
}

struct Slices {
    const int *from[2];
    int *to;
    short offsets[3];
};

__device__ __noinline__ Slices gather(Slices s, int i) {
    s.to[i] = s.from[i % 2][i + s.offsets[i % 3]];
    s.to += 4096;
    return s;
}

extern "C" __global__ void struct_by_value(ARGS) {
    int i = grid_thread();
    gather({{a, rows}, b, {0, 5, 9}}, i).to[i] = i;
}

extern "C" __global__ void pointer_swap(ARGS) {
    __shared__ int s[128];
    int t = threadIdx.x, *from = b, *to = s;
    from[t] = a[t];
    for (int round = 0; round < n / 200; round++) {
        __syncthreads();
        to[t] = from[t] + from[(t + 1) % 128];
        int *old = from;
        from = to;
        to = old;
    }
    c[t] = from[t];
}

// The far index is in bounds only for the larger buffer.
extern "C" __global__ void pointer_select(ARGS) {
    int i = grid_thread();
    bool large = cols[i] % 3;
    const int *from = large ? a : rows;
    (i % 2 ? b : c)[i] = from[large ? 65535 - i : i];
}

// Pointers start one past the end, or before the start, and are in bounds when used.
extern "C" __global__ void end_pointers(ARGS) {
    int t = threadIdx.x, sum = 0;
    for (const int *p = rows + n + 1; p != rows + t;) sum += *--p;
    b[t] = sum;
    const int *from_one = a - n;
    (c + 65536)[-1 - t] = from_one[n + a[t]];
}

// An offset found in one buffer is applied to another.
extern "C" __global__ void pointer_difference(ARGS) {
    int i = grid_thread();
    const int *first = cols + rows[i], *last = cols + rows[i + 1], *best = first;
    for (const int *p = first; p < last; p++)
        if (*p > *best) best = p;
    b[best - cols] = last - first;
    *(int *)((size_t)c + ((size_t)(a + i) - (size_t)a)) = *best;
}

extern "C" __global__ void pointer_masking(ARGS) {
    __shared__ char raw[128 * 4 + 15];
    int t = threadIdx.x, i = grid_thread();
    int *s = (int *)(((size_t)raw + 15) & ~(size_t)15);
    int4 around = *(const int4 *)((size_t)(a + i) & ~(size_t)15);
    s[t] = around.x + around.w;
    __syncthreads();
    b[i] = s[127 - t];
}

extern "C" __global__ void dynamic_shared(ARGS) {
    extern __shared__ double wide[];
    __shared__ int bias;
    int t = threadIdx.x, count = blockDim.x, other = count - 1 - t;
    int *words = (int *)(wide + count);
    short *halves = (short *)(words + count);
    char *bytes = (char *)(halves + count);
    if (t == 0) bias = rows[5];
    wide[t] = a[t] * 0.5;
    words[t] = cols[t];
    halves[t] = -t;
    bytes[t] = t;
    __syncthreads();
    b[grid_thread()] = wide[other] + words[other] + halves[other] + bytes[other] + bias;
}

// The counting barriers order memory too. The block's last warp is partial.
extern "C" __global__ void barrier_votes(ARGS) {
    __shared__ int s[100];
    int t = threadIdx.x, i = grid_thread();
    s[t] = cols[i];
    int count = __syncthreads_count(cols[i] % 3 == 0), other = s[99 - t];
    int all = __syncthreads_and(other > 4);
    s[t] = other + 1;
    int any = __syncthreads_or(other > 1020);
    b[i] = count * 4 + all * 2 + any;
    c[i] = s[(t + 50) % 100];
}

extern "C" __global__ void barrier_loop(ARGS) {
    __shared__ int s[64];
    int t = threadIdx.x, value = t;
    for (int e = rows[blockIdx.x]; e < rows[blockIdx.x + 1]; e++) {
        if (cols[e] % 3 == 0) continue;
        s[t] = value;
        __syncthreads();
        value += s[(t + cols[e]) % 64] % 7;
        __syncthreads();
    }
    b[grid_thread()] = value;
}

// Each half meets on its own barrier, and then the lower half hands over without waiting.
extern "C" __global__ void named_barriers(ARGS) {
    __shared__ int s[128], handed[64];
    int t = threadIdx.x, i = grid_thread();
    s[t] = a[i];
    if (t < 64) {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        handed[t] = s[63 - t];
        asm volatile("bar.arrive 3, 128;" ::: "memory");
    } else {
        asm volatile("bar.sync 2, 64;" ::: "memory");
        b[i] = s[191 - t];
        asm volatile("bar.sync 3, 128;" ::: "memory");
        c[i] = handed[t - 64];
    }
}

extern "C" __global__ void silent_printf(ARGS) {
    int i = grid_thread();
    if (a[i] < 0) printf("%s[%d] = %d, %f\n", "a", i, a[i], a[i] * 0.5);
    b[i] = a[i] + 1;
}

// The blocks are freed only after all are allocated, so no two threads ever use the same address.
extern "C" __global__ void device_heap(ARGS) {
    int t = threadIdx.x, count = 1 + a[t] % 7;
    int *own = (int *)malloc(count * sizeof(int));
    if (own) {
        fill(own, count, t);
        own[t % count] += cols[t];
        b[t] = total(own, count);
    }
    __syncthreads();
    free(own);
}

// Small whole numbers add exactly, so the order does not matter.
extern "C" __global__ void half_atomics(ARGS) {
    int i = grid_thread();
    atomicAdd((__half *)b + i % 7, __int2half_rn(a[i] % 3));
    atomicAdd((__half2 *)c + i % 5, __floats2half2_rn(1, 2));
}

extern "C" __global__ void tensor_cores(ARGS) {
    using namespace nvcuda::wmma;
    __shared__ __align__(32) __half s[256];
    for (int k = threadIdx.x; k < 256; k += 32) s[k] = __int2half_rn(cols[blockIdx.x * 256 + k] % 5);
    __syncthreads();
    fragment<matrix_a, 16, 16, 16, __half, row_major> left;
    fragment<matrix_b, 16, 16, 16, __half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> product;
    fill_fragment(product, 0.0f);
    load_matrix_sync(left, s, 16);
    load_matrix_sync(right, s, 16);
    mma_sync(product, left, right, product);
    store_matrix_sync((float *)b + blockIdx.x * 256, product, 16, mem_row_major);
}
