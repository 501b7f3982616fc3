"""A CUDA graph of PyTorch's, in which Triton's kernels and libraries' use blocks that the pool has since taken back."""

import torch
import triton
import triton.language as tl


@triton.jit
def doubled(source, target, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + at, 2 * tl.load(source + at, mask=at < count), mask=at < count)


def layers(x, weights):
    for _ in range(3):
        hidden = torch.relu(x @ weights)
        x = torch.empty_like(hidden)
        doubled[(triton.cdiv(x.numel(), 256),)](hidden, x, x.numel(), BLOCK=256)
    return x.clone()


torch.manual_seed(0)
x, weights = torch.randn(200, 256, device="cuda").half(), torch.randn(256, 256, device="cuda").half() / 16
layers(x, weights)
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    out = layers(x, weights)
for _ in range(3):
    graph.replay()
    x.copy_(out / 4)
print("result", out.float().sum().item())
