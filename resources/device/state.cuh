// What the checks know during a launch, and how they report. runners/harness/abi.py has the host's view of it.
#pragma once
#include "shadow.h"

#define ENTRY extern "C" __device__ __noinline__

struct alignas(16) Buffer {
    u64 base, size;
    u8 *written;  // a byte for each byte, or null
    u64 *planes;
    u64 cells;
    u32 shift, modes;  // a cell has 1 << shift bytes
};

struct Fault { u64 key, address, low, size, block, other_block; u32 thread, other_thread; };
struct Counter { u64 key, count; };
struct Tally { u64 heap_start, heap_end; u32 used, spare, lost, unused; Counter counters[COUNTERS]; };

struct State {
    Buffer shared;    // as each block's starts; its pointers are offsets into the block's slot, plus 1
    Layout in_shared, in_global;
    Buffer *buffers;  // the live allocations, by address
    Tally *tally;
    Fault *faults;    // in the host's memory, where they outlive the context
    u8 *slots;        // null if each block's slot is in its own shared memory
    u32 *busy;
    u64 workspace;    // of a grid-wide sync, in the place of the one that a cooperative launch has
    u32 reserved;     // bytes of ours after the kernel's own dynamic shared memory
    u32 buffer_count, limit, slot_count, slot_bytes, lanes_at, frame_bytes, unused;
};

struct Range { u32 low, size, origin, unused; };  // a shared array

// At the very end of dynamic shared memory. Before it are the ranges, and before those perhaps the slot.
struct Block {
    Buffer shared;
    Lane *lanes;
    u32 site, gone, gone_before, went_past, culprit, is_astray, epoch, slot, range_count, stack_top;
};

static_assert(sizeof(Fault) == FAULT_BYTES && sizeof(Buffer) == BUFFER_BYTES && sizeof(State) == STATE_BYTES, "");
static_assert(sizeof(Block) == BLOCK_BYTES && sizeof(Range) == RANGE_BYTES && sizeof(Lane) == LANE_BYTES, "");

extern "C" { STATE_SPACE State wl_state; }
extern __shared__ __align__(16) u8 wl_dynamic[];

INLINE Block &block_state() {
    u32 bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
    return *(Block *)(wl_dynamic + ((bytes - BLOCK_BYTES) & ~15));
}
INLINE Range &range(u32 index) { return ((Range *)&block_state())[-1 - (int)index]; }
INLINE u32 thread_number() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
INLINE u32 thread_count() { return blockDim.x * blockDim.y * blockDim.z; }
INLINE u64 block_number() { return blockIdx.x + gridDim.x * (u64)(blockIdx.y + gridDim.y * blockIdx.z); }
INLINE u64 key_of(u32 outcome, u32 site) { return (u64)outcome << OUTCOME_SHIFT | (u64)site << SITE_SHIFT; }

// Counts every report, and records the first of each key.
ENTRY void wl_report(u64 key, u64 address, u64 low, u64 size, u64 other_block, u32 other_thread) {
    Tally &tally = *wl_state.tally;
    u32 at = key * 0x9E3779B97F4A7C15ull >> 40;
#pragma unroll 1
    for (u32 tries = 0;; tries++, at++) {
        u64 *held = &tally.counters[at % COUNTERS].key, found = *(volatile u64 *)held;
        if (!found) found = atomicCAS(held, 0, key);
        if (!found || found == key) break;
        if (tries == COUNTERS) return (void)(tally.lost = 1);
    }
    u64 before = atomicAdd(&tally.counters[at % COUNTERS].count, 1);
    if (before >= wl_state.limit) return;
    if (before >= RESERVED_FAULTS)
        if (*(volatile u32 *)&tally.spare >= SPARE_FAULTS || atomicAdd(&tally.spare, 1) >= SPARE_FAULTS) return;
    volatile Fault &fault = wl_state.faults[atomicAdd(&tally.used, 1)];
    fault.address = address, fault.low = low, fault.size = size;
    fault.block = block_number(), fault.thread = thread_number();
    fault.other_block = other_block, fault.other_thread = other_thread;
    __threadfence_system();  // a record with a key is whole, even if the kernel dies now
    fault.key = key;
    __threadfence_system();
}

INLINE const Range *shared_array(u64 address, u32 bytes) {
    for (u32 k = 0; k < block_state().range_count; k++)
        if (address - range(k).low < range(k).size && address - range(k).low + bytes <= range(k).size) return &range(k);
    return nullptr;
}
