"""Which shared accesses are left without a bounds check. A wrong proof would hide an overrun."""

import pytest

from harness.building import SmallOriginal, parsed
from warplens.runners.harness.ptx.ir import Module
from warplens.runners.harness.ptx.rewrite import rewrite

START = "int t = threadIdx.x; __shared__ volatile int s[64];"
WORK = "{ s[%s] = n; __nanosleep(1); }"  # The call keeps the compiler from merging branches.
IS_PROVED = {
    "if (t < 64)" + WORK % "t": True,
    "if (t < 32)" + WORK % "t + 32": True,
    "if (t < 32)" + WORK % "2 * t + 1": True,
    "if (t >= 64) return; __nanosleep(2); for (int k = 0; k < n; k++)" + WORK % "t": True,
    "if (t == 63)" + WORK % "t": True,
    WORK % "t": False,
    "if (t <= 64)" + WORK % "t": False,
    "if (t < 33)" + WORK % "t + 32": False,
    "if (t < 32)" + WORK % "2 * t + 2": False,
    "if (t < 64)" + WORK % "t - 1": False,
    "if (t >= 64)" + WORK % "t": False,
    "if (t < n)" + WORK % "t": False,
    "if (t < 64 || a[t])" + WORK % "t": False,
    "if (threadIdx.y < 64)" + WORK % "t": False,
    "if (t < 64)" + WORK % "t + n": False,
    "if (t < 64) for (int k = t; k < n; k++)" + WORK % "k": False,
    "if (t < 64) __nanosleep(2);" + WORK % "t": False,
    "if (t < 8) { *(volatile int *)((char *)s + 2 * t) = n; __nanosleep(1); }": False,
    "extern __shared__ volatile int d[]; if (t < 1) { d[t] = n; __nanosleep(1); }": False,
}


@pytest.fixture(scope="module")
def kernels(nvcc):
    source = "\n".join(
        f'extern "C" __global__ void k{k}(int *a, int n) {{ {START} {body} }}' for k, body in enumerate(IS_PROVED)
    )
    module, _ = rewrite(parsed(source), lambda _: Module((9, 0), "sm_90"), False, SmallOriginal())
    return {body: module.functions[f"k{k}"] for k, body in enumerate(IS_PROVED)}


@pytest.mark.parametrize(("body", "is_proved"), IS_PROVED.items())
def test_a_check_is_left_out_only_if_the_guard_keeps_every_thread_inside(kernels, body, is_proved):
    instructions = kernels[body].instructions
    assert any(each.name == "st" and "shared" in each.parts for each in instructions)
    assert any(each.callee == "wl_check_region" for each in instructions) != is_proved
