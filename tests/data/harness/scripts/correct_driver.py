"""A correct program that allocates, copies and launches in each way that pycuda.driver offers."""

import numpy as np
import pycuda.autoinit
import pycuda.driver as cuda
from pycuda.compiler import SourceModule
from pycuda.tools import DeviceMemoryPool

module = SourceModule(r"""
struct Span { int *data; int size, step; };

__constant__ int weights[4];
__device__ int totals[4];

__device__ int grid_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void add(int *out, const int *x, const int *y, int n) {
    int i = grid_thread();
    if (i < n) out[i] = x[i] + y[i];
}

__global__ void bump(int *data, int step, int n) {
    int i = grid_thread();
    if (i < n) data[i] += step;
}

__global__ void bump_rows(char *data, int pitch, int width) {
    if (threadIdx.x < width) ((int *)(data + blockIdx.x * pitch))[threadIdx.x] += blockIdx.x;
}

__global__ void weigh(const int *x, int n) {
    int i = grid_thread();
    if (i < n) atomicAdd(&totals[i % 4], weights[i % 4] * x[i]);
}

__global__ void bump_span(Span span) {
    int i = grid_thread();
    if (i < span.size) span.data[i] += span.step;
}

__global__ void bump_span_pointer(const Span *span) {
    int i = grid_thread();
    if (i < span->size) span->data[i] += span->step;
}
""")
add, bump = module.get_function("add"), module.get_function("bump")

N = 1000
GRID, BLOCK = (8, 1), (128, 1, 1)
SHAPE = {"grid": GRID, "block": BLOCK}
n, x = np.int32(N), np.arange(N, dtype=np.int32)
results = {}


def download(pointer, size=N):
    return cuda.from_device(pointer, size, np.int32)


# Argument handlers
out = np.empty_like(x)
add(cuda.Out(out), cuda.In(x), cuda.In(2 * x), n, **SHAPE)
bump(cuda.InOut(out), np.int32(1), n, **SHAPE)
results["handlers"] = out, 3 * x + 1

# Memsets and a copy on the device are all that initialize these.
ones, sevens, copied = (cuda.mem_alloc(x.nbytes) for _ in range(3))
cuda.memset_d8(ones, 1, x.nbytes)
cuda.memset_d32(sevens, 7, N)
cuda.memcpy_dtod(copied, sevens, x.nbytes)
add(copied, copied, ones, n, **SHAPE)
results["memset"] = download(copied), np.full(N, 0x01010101 + 7)
ones.free()

# A pointer into the middle of an allocation
bump(np.uintp(int(sevens) + 400), np.int32(1), np.int32(N - 100), **SHAPE)
results["offset"] = download(sevens), 7 + (x >= 100)

# Pitched rows
image = x.reshape(20, 50)
returned = np.empty_like(image)
pitched, pitch = cuda.mem_alloc_pitch(200, 20, 4)
up, down = cuda.Memcpy2D(), cuda.Memcpy2D()
up.set_src_host(image)
up.set_dst_device(pitched)
down.set_src_device(pitched)
down.set_dst_host(returned)
up.src_pitch = down.dst_pitch = up.width_in_bytes = down.width_in_bytes = 200
up.dst_pitch = down.src_pitch = pitch
up.height = down.height = 20
up(aligned=True)
module.get_function("bump_rows")(pitched, np.int32(pitch), np.int32(50), grid=(20, 1), block=(64, 1, 1))
down(aligned=True)
results["pitch"] = returned, image + np.arange(20)[:, None]

# The pool hands its block out again, for a slightly larger request.
pool = DeviceMemoryPool()
for size in (N - 2, N):
    pooled = pool.allocate(size * 4)
    cuda.memcpy_htod(pooled, x[:size])
    bump(pooled, np.int32(2), np.int32(size), **SHAPE)
    results[f"pool {size}"] = download(pooled, size), x[:size] + 2
    pooled.free()

# Prepared calls
streams = [cuda.Stream(), cuda.Stream()]
prepared = cuda.to_device(x)
bump.prepare("Pii")
bump.prepared_call(GRID, BLOCK, prepared, 1, N)
seconds = bump.prepared_timed_call(GRID, BLOCK, prepared, 10, N)()
bump.prepared_async_call(GRID, BLOCK, streams[0], prepared, 100, N)
streams[0].synchronize()
results["prepared"] = download(prepared), x + 111

# Two streams at once
hosts = [cuda.pagelocked_empty(N, np.int32) for _ in streams]
devices = [cuda.mem_alloc(x.nbytes) for _ in streams]
for k, stream in enumerate(streams):
    hosts[k][:] = x
    cuda.memcpy_htod_async(devices[k], hosts[k], stream)
    bump(devices[k], np.int32(k + 1), n, stream=stream, **SHAPE)
    cuda.memcpy_dtoh_async(hosts[k], devices[k], stream)
for k, stream in enumerate(streams):
    stream.synchronize()
    results[f"stream {k}"] = hosts[k], x + k + 1

# Memory that the host writes directly, with no copy
mapped = cuda.pagelocked_empty(N, np.int32, mem_flags=cuda.host_alloc_flags.DEVICEMAP)
managed = cuda.managed_empty(N, np.int32, mem_flags=cuda.mem_attach_flags.GLOBAL)
mapped[:] = managed[:] = x
bump(np.uintp(mapped.base.get_device_pointer()), np.int32(4), n, **SHAPE)
bump(managed, np.int32(5), n, **SHAPE)
cuda.Context.synchronize()
results["mapped"] = mapped, x + 4
results["managed"] = managed, x + 5

# Module variables, by name and as an argument
weights = np.array([2, 3, 5, 7], np.int32)
totals, _ = module.get_global("totals")
cuda.memcpy_htod(module.get_global("weights")[0], weights)
module.get_function("weigh")(cuda.In(x), n, **SHAPE)
bump(np.uintp(totals), np.int32(1), np.int32(4), **SHAPE)
results["globals"] = download(totals, 4), x.reshape(-1, 4).sum(axis=0) * weights + 1

# A pointer inside a struct
target = cuda.to_device(x)
span = np.array([(int(target), N, 6)], [("data", np.uintp), ("size", np.int32), ("step", np.int32)])
span_on_device = cuda.to_device(span.tobytes())
module.get_function("bump_span")(span, **SHAPE)
module.get_function("bump_span_pointer")(span_on_device, **SHAPE)
results["struct"] = download(target), x + 12

assert seconds >= 0
for name, (got, wanted) in results.items():
    assert np.array_equal(got, wanted), name
