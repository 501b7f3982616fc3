"""This module follows each address back to the argument or variable that it came from: its provenance.

One answer holds for a register throughout its function. Where two provenances meet there is none, because a wrong one
would give a false fault, while none only gives a slower check against all allocations.
"""

from collections import deque
from dataclasses import dataclass
from enum import Enum, auto

from warplens.runners.harness.abi import Space
from warplens.runners.harness.ptx.cfg import ControlFlowGraph
from warplens.runners.harness.ptx.guarded_accesses import GuardedAccesses
from warplens.runners.harness.ptx.instructions import SPACES, Access, MatrixOperand, TensorBox, is_parameter_access
from warplens.runners.harness.ptx.ir import Function, Instruction, Module, address, elements, integer, type_bytes


@dataclass(frozen=True)
class ArgumentPointer:
    """This stands for eight bytes of a kernel's arguments.

    They may be a pointer, perhaps inside a struct, or only a size.
    """

    index: int
    offset: int


@dataclass(frozen=True)
class Region:
    """A region is a variable, or one array of a stack frame."""

    name: str
    space: Space
    start: int
    size: int | None  # Dynamic shared memory has None.


Provenance = ArgumentPointer | Region


@dataclass(frozen=True)
class _Loaded:
    """This stands for eight bytes from memory, which stay in this register. They may be a pointer."""

    register: str
    is_in_loop: bool


class _Untraced(Enum):
    ZERO = auto()  # It is a null pointer or the number 0.
    NUMBER = auto()
    OPAQUE = auto()  # It has 64 bits, which may be a pointer or a number.
    LOST = auto()  # It is a pointer, or a difference of pointers, that could lead anywhere.


_Value = Provenance | _Loaded | _Untraced
_NUMBERS = (_Untraced.ZERO, _Untraced.NUMBER)
_FRAME_POINTERS = ("%SP", "%SPL")
_ARITHMETIC = {"mov", "cvta", "cvt", "add", "sub", "mad", "mul", "and", "or", "xor", "not", "neg", "abs"}
_ARITHMETIC |= {"shl", "shr", "div", "rem", "selp", "min", "max"}
_LARGEST_ALIGNMENT = 1 << 16


class ProvenanceAnalysis:
    def __init__(self, module: Module, function: Function, cfg: ControlFlowGraph, only_shared: str | None) -> None:
        """Trace where the value of each of a function's registers comes from.

        `only_shared` names the module's shared array, if no shared address can lead anywhere else.
        """
        self._function = function
        self._cfg = cfg
        self._only_shared = only_shared
        self._variables = module.variables | function.variables
        self._instructions = [instruction for instruction in function.instructions if instruction.writes]
        self._argument_indices = {variable.name: index for index, variable in enumerate(function.arguments)}
        self.definitions = _single_definitions(self._instructions)
        self._guarded = GuardedAccesses(cfg, self.definitions, self._variables)
        starts = (_frame_array_start(instruction) for instruction in self._instructions)
        self._frame_array_starts = sorted({start for start in starts if start is not None})
        self._pointers: set[ArgumentPointer | _Loaded] = set()
        self._values: dict[str, _Value] = {}
        self._solve()
        # A compiler converts an argument's address space before it uses it, which tells pointers from sizes.
        conversions = (instruction for instruction in self._instructions if instruction.name == "cvta")
        converted = (self._value_of(conversion.operands[1]) for conversion in conversions)
        self._pointers = {value for value in converted if isinstance(value, ArgumentPointer | _Loaded)}
        self._solve()

    def of(self, access: Access) -> Provenance | None:
        """Return the argument or the variable that an access's address came from, if that is certain."""
        if isinstance(access.shape, TensorBox) and access.space is Space.GLOBAL:
            return self.tensor_map(access.shape)
        value = None if isinstance(access.shape, MatrixOperand) else self._value_of(access.base)
        if access.space is Space.SHARED and self._only_shared in self._variables:
            value = self._value_of(self._only_shared or "")
        if isinstance(value, ArgumentPointer) and access.space in (Space.GLOBAL, Space.GENERIC):
            return value
        if isinstance(value, Region) and access.space in (value.space, Space.GENERIC):
            return value
        return None

    def loaded_pointer(self, access: Access) -> str | None:
        """Return the register with the pointer from memory that an access's address came from, if there is one."""
        value = self._value_of(access.base)
        return value.register if isinstance(value, _Loaded) else None

    def tensor_map(self, box: TensorBox) -> ArgumentPointer | None:
        """Return where a copy's map is among the kernel's arguments, if it is there."""
        name, offset = self.fixed_place(box.map_base, box.map_offset)
        is_argument = self._function.is_kernel and name in self._argument_indices
        return ArgumentPointer(self._argument_indices[name], offset) if is_argument else None

    def fixed_place(self, base: str, offset: int) -> tuple[str, int]:
        """Follow an address back through copies and additions of constants, perhaps as far as a variable's name."""
        while (definition := self.definitions.get(base)) and not definition.guard:
            constant = integer(definition.inputs[-1]) if definition.inputs else None
            if definition.opcode in ("add.s64", "add.s32") and constant is not None:
                offset += constant
            elif definition.name not in ("mov", "cvta"):
                break
            if definition.inputs[0] == base:
                break
            base = definition.inputs[0]
        return base, offset

    def is_surely_inside(self, access: Access, instruction: Instruction) -> bool:
        """Say whether an access must be at an aligned place within a variable, and so needs no bounds check."""
        region = self.of(access)
        if access.space is Space.PARAM and not region:
            return not self._function.is_kernel  # A call's own arguments have no address that could go astray.
        if not isinstance(region, Region) or access.shape:
            return False
        base, offset = access.base, access.offset
        if base not in _FRAME_POINTERS:
            base, offset = self.fixed_place(base, offset)
        if base != region.name and access.base not in _FRAME_POINTERS:
            return self._guarded.is_inside(access, instruction)
        is_aligned = offset % access.size == 0 and self._variables[region.name].align >= access.size
        return is_aligned and 0 <= offset <= (region.size or 0) - access.size

    def _solve(self) -> None:
        """Find each register's value with a worklist: when a value changes, its readers are looked at again."""
        in_registers = (variable.name for variable in self._function.arguments if variable.space == "reg")
        self._values = dict.fromkeys(in_registers, _Untraced.OPAQUE)
        readers: dict[str, list[Instruction]] = {}
        for instruction in self._instructions:
            for name in instruction.reads:
                readers.setdefault(name, []).append(instruction)
        waiting = deque(self._instructions)
        while waiting:
            instruction = waiting.popleft()
            for name, value in zip(instruction.writes, self._results(instruction), strict=False):
                joined = self._join(self._values.get(name, value), value)
                if isinstance(joined, _Loaded) and joined.is_in_loop and name not in self.definitions:
                    # It may be from an earlier turn of the loop than what the load's register holds now.
                    joined = _Untraced.LOST if self._is_pointer(joined) else _Untraced.OPAQUE
                if joined != self._values.get(name):
                    self._values[name] = joined
                    waiting += readers.get(name, ())

    def _value_of(self, operand: str) -> _Value | None:
        """Return an operand's value, or None for a register that nothing has been seen to write so far."""
        if operand in self._function.registers:
            return self._values.get(operand)
        name = operand.partition("+")[0].partition("[")[0].strip()
        variable = self._variables.get(name)
        if variable is None:
            return _Untraced.ZERO if integer(operand) == 0 else _Untraced.NUMBER
        if variable.space == "param" and not (self._function.is_kernel and name in self._argument_indices):
            return _Untraced.LOST
        if variable.space in SPACES and (variable.size is not None or variable.space == "shared"):
            return Region(name, SPACES[variable.space], 0, variable.size)
        return _Untraced.LOST

    def _is_pointer(self, value: _Value) -> bool:
        return isinstance(value, Region) or value is _Untraced.LOST or value in self._pointers

    def _join(self, one: _Value, other: _Value) -> _Value:
        """Return the value of a register that may hold either of the two."""
        if one == other or other is _Untraced.ZERO:
            return one
        if one is _Untraced.ZERO:
            return other
        if self._is_pointer(one) or self._is_pointer(other):
            return _Untraced.LOST
        return _Untraced.OPAQUE

    def _sum(self, one: _Value, other: _Value) -> _Value:
        terms = [value for value in (one, other) if value not in _NUMBERS]
        if len(terms) < 2:
            return terms[0] if terms else _Untraced.NUMBER
        pointers = [value for value in terms if self._is_pointer(value)]
        if not pointers:
            return _Untraced.OPAQUE
        return pointers[0] if len(pointers) == 1 else _Untraced.LOST

    def _difference(self, one: _Value, other: _Value) -> _Value:
        if other in _NUMBERS:
            return self._sum(one, other)
        if self._is_pointer(one) and isinstance(other, ArgumentPointer) and not self._is_pointer(other):
            return one
        if self._is_pointer(one) or self._is_pointer(other):
            return _Untraced.LOST
        return _Untraced.OPAQUE

    def _mixed(self, *values: _Value) -> _Value:
        """Return the value of any other arithmetic. `p + (q - p)` must not pass for a pointer into p's buffer."""
        return _Untraced.LOST if any(map(self._is_pointer, values)) else _Untraced.NUMBER

    def _results(self, instruction: Instruction) -> list[_Value]:
        """Return the value of each register that an instruction writes, or nothing while an input is unknown."""
        if loaded := self._loaded_arguments(instruction):
            return list(loaded)
        if instruction.name == "ld" and all(map(self._keeps_loaded_word, instruction.writes)):
            return [_Loaded(name, self._cfg.leads_to(instruction, instruction)) for name in instruction.writes]
        inputs = instruction.inputs
        is_scalar = len(instruction.writes) == 1 and not any(operand.startswith("{") for operand in inputs)
        if instruction.name not in _ARITHMETIC or not is_scalar:
            sizes = (self._function.registers.get(register) for register in instruction.writes)
            return [_Untraced.OPAQUE if size == 8 else _Untraced.NUMBER for size in sizes]
        if instruction.name == "selp":
            inputs = inputs[:2]
        values = [value for value in map(self._value_of, inputs) if value is not None]
        if len(values) < len(inputs):
            return []
        if instruction.name in ("mov", "cvta", "cvt"):
            return [_converted(instruction, values[0])]
        return [self._computed(instruction, values)]

    def _keeps_loaded_word(self, register: str) -> bool:
        return self._function.registers.get(register) == 8 and register in self.definitions

    def _loaded_arguments(self, instruction: Instruction) -> list[ArgumentPointer]:
        """Return the 8-byte words of a kernel's arguments that the instruction loads, if it loads any."""
        is_load = instruction.name == "ld" and is_parameter_access(instruction)
        if not is_load or not self._function.is_kernel or type_bytes(instruction.parts[-1]) != 8:
            return []
        base, offset = self.fixed_place(*address(instruction.inputs[0]))
        index = self._argument_indices.get(base)
        if index is None:
            return []
        count = len(elements(instruction.operands[0]))
        return [ArgumentPointer(index, offset + 8 * lane) for lane in range(count)]

    def _computed(self, instruction: Instruction, values: list[_Value]) -> _Value:
        first, last = values[0], values[-1]
        constant = integer(instruction.inputs[-1])
        match instruction.name:
            case "add" if isinstance(first, Region) and (start := _frame_array_start(instruction)) is not None:
                end = next((later for later in self._frame_array_starts if later > start), first.size or 0)
                return Region(first.name, first.space, start, end - start)
            case "add":
                return self._sum(first, last)
            case "or" | "xor" if first in _NUMBERS or last in _NUMBERS:
                return self._sum(first, last)
            case "sub":
                return self._difference(first, last)
            case "mad":
                return self._sum(self._mixed(*values[:2]), last)
            case "and" if constant is not None and 0 <= constant < _LARGEST_ALIGNMENT:
                return _Untraced.NUMBER  # It keeps only the low bits, as an alignment test does.
            case "and" if constant is not None and -_LARGEST_ALIGNMENT <= constant < 0:
                return self._sum(first, last)  # It rounds a pointer down.
            case "selp" | "min" | "max":
                return self._join(first, last)
        return self._mixed(*values)


def _converted(instruction: Instruction, value: _Value) -> _Value:
    """Return the result of a `mov`, `cvta` or `cvt`."""
    if instruction.name == "cvta" and isinstance(value, _Untraced):
        return _Untraced.LOST
    if instruction.name == "cvta" and isinstance(value, _Loaded) and "global" not in instruction.parts:
        return _Untraced.LOST
    if instruction.name == "cvt" and type_bytes(instruction.parts[-2]) < 8:
        # A shared address fits in 32 bits. The low half of any other address is just a number.
        is_wide = isinstance(value, ArgumentPointer | _Loaded) or value is _Untraced.OPAQUE
        return _Untraced.NUMBER if is_wide else value
    return value


def _single_definitions(instructions: list[Instruction]) -> dict[str, Instruction]:
    """Return the instruction that writes each register which only one writes."""
    writers: dict[str, list[Instruction]] = {}
    for instruction in instructions:
        for name in instruction.writes:
            writers.setdefault(name, []).append(instruction)
    return {name: found[0] for name, found in writers.items() if len(found) == 1}


def _frame_array_start(instruction: Instruction) -> int | None:
    """Return the offset of the stack array whose address the instruction takes, if it takes one.

    nvcc takes each array's address with `add.u64 %rd1, %SPL, 48`, and writes all other sums as `add.s64`.
    """
    if instruction.opcode == "add.u64" and instruction.operands[1] in _FRAME_POINTERS:
        return integer(instruction.operands[2])
    return None
