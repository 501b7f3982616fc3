import importlib.util
import shutil

import pytest

from warplens.runners.local import Local
from warplens.runners.survey import survey


@pytest.fixture(scope="session")
def nvcc():
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")


@pytest.fixture(scope="session")
def gpu(nvcc):
    if not importlib.util.find_spec("pycuda") or not (gpus := survey(Local()).gpus):
        pytest.skip("needs an NVIDIA GPU and PyCUDA")
    return gpus[0]
