"""This module proves that a guard on `threadIdx.x` keeps a shared access within its array.

In `if (t < 128) part[t] += part[t + 128]`, the threads that pass the guard can only touch `part`, whatever the launch.
Such an access needs no bounds check. A set of threads is an int with one bit for each value of `threadIdx.x`.
"""

import operator
from typing import NamedTuple

from warplens.runners.harness.abi import Space
from warplens.runners.harness.ptx.cfg import ControlFlowGraph
from warplens.runners.harness.ptx.instructions import Access
from warplens.runners.harness.ptx.ir import Instruction, Variable, integer

_MOST_THREADS = 1024
_ALL_THREADS = (1 << _MOST_THREADS) - 1
_COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_LONGEST_CHAIN = 8


class _Place(NamedTuple):
    """This is a 32-bit value: the address of an array, if one is named, plus `start + step * threadIdx.x`."""

    array: str
    start: int
    step: int


_THREAD_INDEX = _Place("", 0, 1)


class GuardedAccesses:
    def __init__(
        self, cfg: ControlFlowGraph, definitions: dict[str, Instruction], variables: dict[str, Variable]
    ) -> None:
        self._definitions, self._variables = definitions, variables
        self._threads_at = {
            instruction: threads
            for block, threads in zip(cfg.basic_blocks, self._threads_of_blocks(cfg), strict=False)
            for instruction in block
        }

    def is_inside(self, access: Access, instruction: Instruction) -> bool:
        """Say whether each thread that can reach an access is aligned, and within the array that it indexes."""
        threads = self._threads_at.get(instruction)
        place = self._place(access.base) if threads and access.space is Space.SHARED and not access.shape else None
        if not threads or not place or not place.array:
            return False
        array, start = self._variables[place.array], place.start + access.offset
        if array.align < access.size or start % access.size or place.step % access.size:
            return False
        lowest, highest = (threads & -threads).bit_length() - 1, threads.bit_length() - 1
        return all(0 <= start + place.step * end <= (array.size or 0) - access.size for end in (lowest, highest))

    def _threads_of_blocks(self, cfg: ControlFlowGraph) -> list[int]:
        """Return the threads that can reach each basic block."""
        reaching = [_ALL_THREADS] + [0] * cfg.exit
        waiting = [0]
        while waiting:
            block = waiting.pop()
            for successor, allowed in self._edges(cfg, block):
                new = reaching[block] & allowed & ~reaching[successor]
                reaching[successor] |= new
                if new and successor != cfg.exit:
                    waiting.append(successor)
        return reaching

    def _edges(self, cfg: ControlFlowGraph, block: int) -> list[tuple[int, int]]:
        """Return each successor of a basic block, with the threads that may go there."""
        instructions, successors = cfg.basic_blocks[block], cfg.successors[block]
        jumping = self._threads_passing(instructions[-1].guard) if len(successors) > 1 else None
        if jumping is None:
            return [(successor, _ALL_THREADS) for successor in successors]
        next_block, *targets = successors
        return [(next_block, _ALL_THREADS & ~jumping), *((target, jumping) for target in targets)]

    def _threads_passing(self, guard: str) -> int | None:
        """Return the threads for which a guard holds, or None unless it compares `threadIdx.x` with a constant."""
        test = self._definitions.get(guard.lstrip("!"))
        if not test or test.guard or test.name != "setp" or len(test.parts) != 3 or len(test.writes) != 1:
            return None
        compare, limit = _COMPARISONS.get(test.parts[1]), integer(test.inputs[1])
        if not compare or test.parts[2] not in ("s32", "u32", "b32") or self._place(test.inputs[0]) != _THREAD_INDEX:
            return None
        if limit is None or not 0 <= limit <= _MOST_THREADS:
            return None
        passing = sum(1 << thread for thread in range(_MOST_THREADS) if compare(thread, limit))
        return _ALL_THREADS & ~passing if guard.startswith("!") else passing

    def _place(self, operand: str, depth: int = 0) -> _Place | None:
        """Return an operand's value, if it has that form. Steps that wrap around do not change the sum's low bits."""
        if operand == "%tid.x":
            return _THREAD_INDEX
        if (number := integer(operand)) is not None:
            return _Place("", number, 0)
        if operand in self._variables:
            return _Place(operand, 0, 0) if self._variables[operand].space == "shared" else None
        definition = self._definitions.get(operand)
        if not definition or definition.guard or definition.operands[0] != operand or depth == _LONGEST_CHAIN:
            return None
        if definition.parts[-1] not in ("s32", "u32", "b32"):
            return None
        places = [place for name in definition.inputs if (place := self._place(name, depth + 1))]
        return _result(definition.parts[:-1], places) if len(places) == len(definition.inputs) else None


def _result(operation: list[str], inputs: list[_Place]) -> _Place | None:
    match operation, inputs:
        case ["mov"], [value]:
            return value
        case ["add"], [one, other] if not (one.array and other.array):
            return _Place(one.array or other.array, one.start + other.start, one.step + other.step)
        case ["shl"], [_Place("", start, step), _Place("", count, 0)] if 0 <= count < 32:
            return _Place("", start << count, step << count)
        case ["mul", "lo"], [_Place("", start, step), _Place("", factor, 0)]:
            return _Place("", start * factor, step * factor)
    return None
