"""`warplens fix` with a real compiler, checker and GPU. benchmarks/fixes.py tries forty more programs."""

import shutil
import subprocess

import pytest

from analysis.repairs.projects import project
from support import call

pytestmark = pytest.mark.gpu

LAST_BLOCK = """\
__global__ void sum(volatile int *partial, unsigned *done, int *total) {
    partial[blockIdx.x] = 1;%s
    if (atomicInc(done, gridDim.x) != gridDim.x - 1) return;
    __threadfence();
    for (int k = 0; k < gridDim.x; k++) *total += partial[k];
}

int main() {
    int *partial, *total;
    unsigned *done;
    cudaMalloc(&partial, 256), cudaMalloc(&done, 4), cudaMalloc(&total, 4);
    cudaMemset(done, 0, 4), cudaMemset(total, 0, 4);
    sum<<<64, 1>>>(partial, done, total);
    return cudaDeviceSynchronize();
}
"""


@pytest.fixture
def fix(gpu, tmp_path, monkeypatch, capsys):
    """Build the folder's program, mend it with --apply, and give the exit status and the diff."""
    monkeypatch.chdir(tmp_path)
    build = f"nvcc -lineinfo -arch=sm_{gpu.architecture} *.cu -o app"

    def run(*options):
        subprocess.run(build, shell=True, check=True)
        return call(capsys, "fix", "--apply", "--build", build, *options, "--", "./app")[:2]

    return run


@pytest.mark.parametrize(
    ("fence", "cause"),
    [("", "missing-fence"), ("\n    __threadfence_block();", "narrow-fence")],
    ids=["none", "narrow"],
)
def test_a_fence_is_verified_and_applied(fix, tmp_path, fence, cause):
    (tmp_path / "sum.cu").write_text(LAST_BLOCK % fence)
    status, diff = fix("--tool", "racecheck")
    assert status == 0 and f"Cause: {cause}" in diff, diff
    assert (tmp_path / "sum.cu").read_text() == LAST_BLOCK % "\n    __threadfence();"


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="needs compute-sanitizer")
def test_a_guard_is_verified_under_the_sanitizer(fix, tmp_path):
    project(tmp_path, "saxpy")
    status, diff = fix("--use-sanitizer")
    assert status == 0, diff
    assert "if (tid >= count) return;" in (tmp_path / "saxpy.cu").read_text()
