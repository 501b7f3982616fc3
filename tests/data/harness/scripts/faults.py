"""One kernel for each memory bug. Unchecked, the later launches kill the context."""

import gc
from pathlib import Path

import numpy as np
import pycuda.autoinit
import pycuda.driver as cuda
from pycuda import gpuarray
from pycuda.compiler import SourceModule
from pycuda.elementwise import ElementwiseKernel
from pycuda.tools import DeviceMemoryPool

SOURCE = r"""
#include <cuda_pipeline.h>
#include "faults.cuh"

struct Span { int *data; long long size; };

__device__ int device_table[50];
__constant__ int constant_table[20];

extern "C" {

__global__ void into_neighbour(int *p) {
    p[threadIdx.x] = 1;  // FAULT
}

__global__ void within_pool(int *p) {
    p[threadIdx.x] = 2;  // FAULT
}

__global__ void past_view(int *p) {
    p[threadIdx.x] = 3;  // FAULT
}

__global__ void struct_by_value(Span span) {
    if (threadIdx.x <= span.size) span.data[threadIdx.x] = 4;  // FAULT
}

__global__ void loaded_pointer(int **table) {
    int *p = table[0];
    p[threadIdx.x] = 5;  // FAULT
}

__device__ __noinline__ void put(int *p, int i) {
    p[i] = 6;  // FAULT
}

__global__ void in_noinline(int *p) { put(p, threadIdx.x); }

__global__ void by_prepared_call(int *p) {
    p[threadIdx.x] = 7;  // FAULT
}

__global__ void on_stream(int *p) {
    p[threadIdx.x] = 8;  // FAULT
}

__global__ void device_array() {
    device_table[threadIdx.x] = 9;  // FAULT
}

__global__ void constant_array(int *out) {
    out[threadIdx.x] = constant_table[threadIdx.x];  // FAULT
}

__global__ void static_shared(int *out, int shift) {
    __shared__ int first[64], second[64];
    int t = threadIdx.x;
    first[t] = second[t] = t;
    __syncthreads();
    first[t + shift] = 10;  // FAULT
    __syncthreads();
    out[t] = first[63 - t] + second[63 - t];
}

__global__ void dynamic_shared(int *out) {
    extern __shared__ int dynamic[];
    dynamic[threadIdx.x] = threadIdx.x;  // FAULT
    __syncthreads();
    out[threadIdx.x] = dynamic[threadIdx.x % 32];
}

// Indices that depend on the thread keep both arrays in local memory.
__global__ void local_array(int *out) {
    int first[8], second[8], t = threadIdx.x;
    for (int k = 0; k < 8; k++) first[k] = t + k, second[k] = t * k;
    first[t] = 11;  // FAULT
    out[t] = first[(t + 1) % 8] + second[(t + 2) % 8];
}

__global__ void atomic_overrun(int *p) {
    atomicAdd(&p[threadIdx.x], 1);  // FAULT
}

__global__ void async_copy(int *out, const int *p) {
    __shared__ int staged[128];
    __pipeline_memcpy_async(&staged[threadIdx.x], &p[threadIdx.x], 4);  // FAULT
    __pipeline_commit();
    __pipeline_wait_prior(0);
    out[threadIdx.x] = staged[threadIdx.x];
}

__global__ void in_header(int *out, const int *p) { out[threadIdx.x] = next_element(p, threadIdx.x); }

__global__ void after_free(int *p) {
    p[threadIdx.x] = 12;  // FAULT
}

__global__ void after_collection(int *p) {
    p[threadIdx.x] = 13;  // FAULT
}

__global__ void misaligned_vector(float4 *out, const float *p) {
    out[threadIdx.x] = ((const float4 *)(p + 1))[threadIdx.x];  // FAULT
}

__global__ void null_pointer(int *p) {
    p[threadIdx.x] = 14;  // FAULT
}

__global__ void host_pointer(int *out, const int *p) {
    out[threadIdx.x] = p[threadIdx.x];  // FAULT
}

}
"""
module = SourceModule(SOURCE, no_extern_c=True, include_dirs=[str(Path(__file__).resolve().parent)])
elementwise_shift = ElementwiseKernel(
    "int *out, int *x",
    "out[i] = x[i + 2]",  # FAULT
    "elementwise_shift",
)


def launch(name, threads, *args, **options):
    module.get_function(name)(*args, grid=(1, 1), block=(threads, 1, 1), **options)


def ints(count):
    return cuda.to_device(np.zeros(count, np.int32))


# For each kernel: the kind of fault and the number of bad accesses, which is one for each faulting thread.
EXPECTED = {
    "into_neighbour": ("out-of-bounds", 32),
    "within_pool": ("out-of-bounds", 3),
    "past_view": ("out-of-bounds", 28),
    "struct_by_value": ("out-of-bounds", 1),
    "loaded_pointer": ("out-of-bounds", 4),
    "in_noinline": ("out-of-bounds", 5),
    "by_prepared_call": ("out-of-bounds", 6),
    "on_stream": ("out-of-bounds", 7),
    "device_array": ("out-of-bounds", 14),
    "constant_array": ("out-of-bounds", 12),
    "static_shared": ("out-of-bounds", 8),
    "dynamic_shared": ("out-of-bounds", 16),
    "local_array": ("out-of-bounds", 4),
    "atomic_overrun": ("out-of-bounds", 9),
    "async_copy": ("out-of-bounds", 10),
    "in_header": ("out-of-bounds", 1),
    "elementwise_shift": ("out-of-bounds", 2),
    "after_free": ("use-after-free", 20),
    "after_collection": ("use-after-free", 24),
    "misaligned_vector": ("misaligned", 16),
    "null_pointer": ("out-of-bounds", 32),
    "host_pointer": ("out-of-bounds", 18),
}

# The driver rounds allocations up to 512 bytes, so these two touch, and a gap follows the 100 ints.
left, right = ints(128), ints(128)
hundred, out = ints(100), ints(256)
launch("into_neighbour", 160, left)

# The overrun stays within the larger block that the pool rounds the request up to.
pool = DeviceMemoryPool()
pooled = pool.allocate(256 * 4)
launch("within_pool", 259, pooled)

parent = gpuarray.to_gpu(np.zeros(1000, np.int32))
launch("past_view", 128, parent[100:200])

launch("struct_by_value", 128, np.array([(int(hundred), 100)], [("data", np.uintp), ("size", np.int64)]))
table = cuda.to_device(np.array([int(hundred)], np.uintp))
launch("loaded_pointer", 104, table)
launch("in_noinline", 105, hundred)

module.get_function("by_prepared_call").prepare("P").prepared_call((1, 1), (106, 1, 1), hundred)
stream = cuda.Stream()
launch("on_stream", 107, hundred, stream=stream)
stream.synchronize()

launch("device_array", 64)
cuda.memcpy_htod(module.get_global("constant_table")[0], np.arange(20, dtype=np.int32))
launch("constant_array", 32, out)
launch("static_shared", 64, out, np.int32(8))
launch("dynamic_shared", 64, out, shared=48 * 4)
launch("local_array", 12, out)
launch("atomic_overrun", 109, hundred)
launch("async_copy", 110, out, hundred)
launch("in_header", 100, out, hundred)

shifted = gpuarray.empty_like(parent)
elementwise_shift(shifted, parent)

freed = ints(64)
stale = np.uintp(int(freed))
freed.free()
launch("after_free", 20, stale)

# Only the address is kept, and the driver is free to give it to the next allocation.
stale = np.uintp(gpuarray.to_gpu(np.zeros(64, np.int32)).ptr)
gc.collect()
successor = ints(64)
launch("after_collection", 24, stale)

launch("misaligned_vector", 16, out, hundred)
launch("null_pointer", 32, np.uintp(0))
on_host = np.zeros(64, np.int32)
launch("host_pointer", 18, out, np.uintp(on_host.ctypes.data))
cuda.Context.synchronize()
