"""A correct program made of the kernels that PyCUDA generates."""

import numpy as np
import pycuda.autoinit
from pycuda import cumath, gpuarray
from pycuda.elementwise import ElementwiseKernel
from pycuda.reduction import ReductionKernel
from pycuda.scan import ExclusiveScanKernel, InclusiveScanKernel

blend = ElementwiseKernel("float *out, float *x, float *y, float k", "out[i] = k * x[i] - y[i]", "blend")
count_above = ReductionKernel(np.int32, "0", "a + b", "x[i] > limit", "float *x, float limit", "count_above")
inclusive = InclusiveScanKernel(np.int32, "a + b")
exclusive = ExclusiveScanKernel(np.int32, "a + b", "0")

results = []
for n in (1, 1000, 100003):
    # Small whole numbers keep float32 sums exact in any order.
    whole = (np.arange(n) * 7 % 11).astype(np.int32)
    x, y = whole.astype(np.float32), (np.arange(n) % 5 + 1).astype(np.float32)
    gx, gy = gpuarray.to_gpu(x), gpuarray.to_gpu(y)

    blended = gpuarray.empty_like(gx)
    blend(blended, gx, gy, np.float32(3))

    # Views that end where their parent ends, and one that is written in place.
    half = n // 2
    patched = gx.copy()
    tail = patched[half:]
    tail += gy[: n - half]

    results += [
        (f"arithmetic {n}", (gx * gy + gx).get(), x * y + x),
        (f"sqrt {n}", cumath.sqrt(gy).get(), np.sqrt(y)),
        (f"blend {n}", blended.get(), 3 * x - y),
        (f"view {n}", patched.get(), np.concatenate([x[:half], x[half:] + y[: n - half]])),
        (f"sum {n}", gpuarray.sum(gx).get(), x.sum()),
        (f"sum of a view {n}", gpuarray.sum(gx[half:]).get(), x[half:].sum()),
        (f"dot {n}", gpuarray.dot(gx, gy).get(), x @ y),
        (f"max {n}", gpuarray.max(gx).get(), x.max()),
        (f"count {n}", count_above(gx, np.float32(4)).get(), (x > 4).sum()),
        (f"inclusive {n}", inclusive(gpuarray.to_gpu(whole)).get(), whole.cumsum()),
        (f"exclusive {n}", exclusive(gpuarray.to_gpu(whole)).get(), whole.cumsum() - whole),
    ]

for name, got, wanted in results:
    assert np.allclose(got, wanted, rtol=1e-6, atol=0), name
