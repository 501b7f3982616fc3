"""Writes the source of PyCUDA's own generated kernels into a folder, with no GPU, and prints PyCUDA's include folder."""

import os
import sys
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np

sys.path += filter(None, [os.environ.get("PYCUDA_SOURCE")])
for name in ("pycuda._driver", "pycuda.driver", "pycuda.gpuarray"):
    sys.modules[name] = MagicMock()
import pycuda.compiler


def save(source, *_, no_extern_c=False, **__):
    folder = Path(sys.argv[1])
    (folder / f"{len(list(folder.iterdir()))}.cu").write_text(str(source) if no_extern_c else f'extern "C" {{\n{source}\n}}')
    return MagicMock()


pycuda.compiler.SourceModule = save
from pycuda import elementwise, reduction, scan

elementwise.get_elwise_kernel("float *x, float *y", "y[i] += x[i]")
reduction.ReductionKernel(np.float32, "0", "a+b", "x[i]*x[i]", "float *x")
scan.InclusiveScanKernel(np.int32, "a+b")
scan.ExclusiveScanKernel(np.int32, "a+b", "0")
print(Path(pycuda.__file__).parent / "cuda")
