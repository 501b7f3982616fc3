// The slow path of a bounds check: the inline check has failed, or there is none since the pointer was not traced.
#pragma once
#include "state.cuh"

INLINE bool within(u64 address, u32 bytes, u64 low, u64 size) {
    return address - low < size && address - low + bytes <= size;
}

INLINE const Buffer *allocation(u64 address, u32 bytes) {
    const Buffer *first = wl_state.buffers;
    u32 count = wl_state.buffer_count;
#pragma unroll 1
    while (count > 1) {
        u32 half = count / 2;
        if (__ldg(&first[half].base) <= address) first += half;
        count -= half;
    }
    return count && within(address, bytes, __ldg(&first->base), __ldg(&first->size)) ? first : nullptr;
}

// Gives 0 if the access must be skipped, 1 if it may go ahead, or its Buffer or IN_SHARED if it must be tracked as well.
// An argument that points into no allocation has a `high` of 0. `parent` is the allocation around a view.
ENTRY u64 wl_judge(u64 address, u64 low, u64 high, const Buffer *parent, u32 what, u32 bytes, u32 site) {
    if (!bytes) return 1;
    u32 space = what >> SPACE_SHIFT & 7, outcome = 0;
    const Buffer *buffer = nullptr;
    bool was_generic = space == SPACE_GENERIC;
    if (was_generic) {
        void *pointer = (void *)address;
        space = __isShared(pointer) ? SPACE_SHARED : __isLocal(pointer) ? SPACE_LOCAL : SPACE_GLOBAL;
        if (space == SPACE_SHARED) address = (u32)__cvta_generic_to_shared(pointer);
        else if (space == SPACE_LOCAL) address = (u32)__cvta_generic_to_local(pointer);
        else if (__isGridConstant(pointer) || !(__isGlobal(pointer) || __isConstant(pointer))) return 1;
    }
    what = (what & ~(7 << SPACE_SHIFT)) | space << SPACE_SHIFT;
    bool is_traced = space == SPACE_GLOBAL ? high != 0 : !was_generic && what >> ORIGIN_SHIFT;
    if (is_traced && !within(address, bytes, low, high - low)) {
        bool in_parent = parent && within(address, bytes, parent->base, parent->size);
        outcome = in_parent ? OUTCOME_LEFT_VIEW : OUTCOME_OUTSIDE, buffer = parent;
    } else if (space == SPACE_SHARED) {
        if (!is_traced && !shared_array(address, bytes)) outcome = OUTCOME_OUTSIDE;
    } else if (space == SPACE_LOCAL) {
        if (!is_traced) {  // all the live frames lie between this function's and the top of the kernel's
            u32 bottom;
            asm volatile("stacksave.u32 %0;" : "=r"(bottom));
            if (!within(address, bytes, bottom, block_state().stack_top - bottom)) outcome = OUTCOME_OUTSIDE;
        }
    } else if (space == SPACE_GLOBAL || !is_traced) {
        u64 generic = space == SPACE_CONST ? (u64)__cvta_constant_to_generic(address) : address;
        if (!(buffer = allocation(generic, bytes))) {
            volatile Tally &tally = *wl_state.tally;
            outcome = generic >= ~tally.heap_start && generic < tally.heap_end ? OUTCOME_UNJUDGED : OUTCOME_OUTSIDE;
            address = generic;
        } else if (!is_traced) low = buffer->base, high = low + buffer->size;
    }
    if (outcome != OUTCOME_OUTSIDE && address & ((1 << (what >> ALIGN_SHIFT & 7)) - 1)) outcome = OUTCOME_MISALIGNED;
    if (outcome) wl_report(key_of(outcome, site) | what, address, low, high - low, 0, 0);
    if (outcome == OUTCOME_OUTSIDE || outcome == OUTCOME_MISALIGNED) return 0;
    if (TRACKING && space == SPACE_SHARED) return IN_SHARED;
    return TRACKING && buffer && space != SPACE_CONST && (buffer->modes || buffer->written) ? (u64)buffer : 1;
}

// The driver does not say where the device heap is, so remember how far it has been seen to reach.
ENTRY void *wl_malloc(size_t bytes) {
    void *memory = malloc(bytes);
    if (memory) {
        atomicMax(&wl_state.tally->heap_start, ~(u64)memory);
        atomicMax(&wl_state.tally->heap_end, (u64)memory + bytes);
        __threadfence();
    }
    return memory;
}
