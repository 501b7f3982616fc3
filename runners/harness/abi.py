"""What the host, the rewritten PTX and resources/device agree on. The numbers reach the device code as macros."""

from enum import IntEnum

import numpy as np


class Space(IntEnum):
    GLOBAL = 0
    SHARED = 1
    LOCAL = 2
    CONST = 3
    GENERIC = 4


class Mode(IntEnum):
    """How an access takes part in races. NEAR is block scope."""

    READ = 0
    WRITE = 1
    ATOMIC = 2
    NEAR_ATOMIC = 3
    ATOMIC_READ = 4
    NEAR_ATOMIC_READ = 5


class Outcome(IntEnum):
    OUTSIDE = 1
    MISALIGNED = 2
    LEFT_VIEW = 3
    UNWRITTEN = 4
    RACE = 5
    SAME_VALUE = 6
    SKIPPED = 7  # other threads went on past this barrier
    RETURNED = 8
    ELSEWHERE = 9  # other threads were at another barrier
    WARP_MASK = 10
    ASSERT = 11
    TRAP = 12
    OUT_OF_TIME = 13  # more barriers than a shadow word can count
    UNJUDGED = 14  # an access to the device heap
    PARTLY_UNWRITTEN = 15


class Distance(IntEnum):
    ORDERED = 0
    WARP = 1
    BLOCK = 2
    GRID = 3


# A counter's key, from the lowest bits up. An access's `what` is its first four fields.
KEY = {"mode": 3, "space": 3, "align": 3, "origin": 13, "outcome": 4, "other_mode": 3, "distance": 2}
KEY |= {"site": 17, "other_site": 16}
_SHIFT = {name: sum(list(KEY.values())[:index]) for index, name in enumerate(KEY)}

COUNTERS = 8192
RESERVED_FAULTS = 8  # for each counter, so that a flood at one site leaves room for the others
SPARE_FAULTS = 65536
POISON = 0xA5  # fills new memory for initcheck
BLOCK_BYTES = 96  # sizeof(Block)
RANGE_BYTES = 16
LANE_BYTES = 144
IN_SHARED = 2  # stands for the block's shared memory where a row of the buffer table is expected
BOUND_WORDS = 4  # of each traced argument: low, high for the fast path, high, and its row of the buffer table


def pack(**fields: int) -> int:
    return sum(value << _SHIFT[name] for name, value in fields.items())


def unpack(key: int) -> dict[str, int]:
    return {name: key >> _SHIFT[name] & (1 << bits) - 1 for name, bits in KEY.items()}


def _struct(**fields: str) -> np.dtype[np.void]:
    return np.dtype([(name, kind) for kind, names in fields.items() for name in names.split()])


FAULT = _struct(u8="key address low size block other_block", u4="thread other_thread")
COUNTER = _struct(u8="key count")
TALLY = _struct(u8="heap_start heap_end", u4="used spare lost unused")  # the counters follow it
BUFFER = _struct(u8="base size written planes cells", u4="shift modes")
LAYOUT = _struct(
    u8="from_block from_epoch from_warp hash_mask flip", u4="site lane clock warp epoch block last_epoch last_clock"
)
STATE = np.dtype(
    [
        ("shared", BUFFER),
        ("in_shared", LAYOUT),
        ("in_global", LAYOUT),
        *_struct(
            u8="buffers tally faults slots busy workspace",
            u4="reserved buffer_count limit slot_count slot_bytes lanes_at frame_bytes unused",
        ).descr,
    ]
)
STATE_AT = {name: int(place[1]) for name, place in (STATE.fields or {}).items()}


def macros() -> list[str]:
    values: dict[str, int] = {
        f"{kind.__name__.upper()}_{item.name}": item for kind in (Space, Mode, Outcome, Distance) for item in kind
    }
    values |= {f"{name.upper()}_SHIFT": shift for name, shift in _SHIFT.items()}
    values |= {"COUNTERS": COUNTERS, "RESERVED_FAULTS": RESERVED_FAULTS, "SPARE_FAULTS": SPARE_FAULTS, "POISON": POISON}
    values |= {"BLOCK_BYTES": BLOCK_BYTES, "RANGE_BYTES": RANGE_BYTES, "LANE_BYTES": LANE_BYTES, "IN_SHARED": IN_SHARED}
    values |= {"FAULT_BYTES": FAULT.itemsize, "BUFFER_BYTES": BUFFER.itemsize, "STATE_BYTES": STATE.itemsize}
    return [f"-D{name}={int(value)}" for name, value in values.items()]
