// Races and unwritten memory: what happens to an access that is in bounds.
#pragma once
#include "state.cuh"

struct Memory {
    static INLINE u64 load(u64 *word) { return *(volatile u64 *)word; }
    static INLINE u64 raise(u64 *word, u64 value) { return atomicMax(word, value); }
    static INLINE u64 exchange(u64 *word, u64 expected, u64 value) { return atomicCAS(word, expected, value); }
    static INLINE u32 count(u32 bits) { return __popc(bits); }
    static INLINE void fence(const Buffer &b) { b.shared ? __threadfence_block() : __threadfence(); }
};

ENTRY void wl_report_in(const Buffer *b, u64 key, u64 offset, u64 other) {
    u64 low = b->base, size = b->size, address = low + offset;
    key &= ~(7ull << SPACE_SHIFT);
    if (const Range *array = b->shared ? shared_array(address, 1) : nullptr) {
        key = (key & ~((1ull << OUTCOME_SHIFT) - (1 << ORIGIN_SHIFT))) | array->origin << ORIGIN_SHIFT;
        key |= SPACE_SHARED << SPACE_SHIFT, low = array->low, size = array->size;
    }
    u32 thread = (other >> b->warp & 31) << 5 | (other >> b->lane & 31);
    wl_report(key, address, low, size, b->shared ? block_number() : field(other, b->block, 64), thread);
}

template <u32 MODE> INLINE void track(const Buffer *buffer, u64 address, u32 what, u32 bytes, u32 site, u64 value) {
    if ((u64)buffer == IN_SHARED) buffer = &block_state().shared;
    const Buffer b = *buffer;
    if (b.shared && (what >> SPACE_SHIFT & 7) == SPACE_GENERIC) address = (u32)__cvta_generic_to_shared((void *)address);
    u64 offset = address - b.base;
    if (offset + bytes > b.size || !bytes) return;

    if (b.written) {
        // A library may write a buffer without our seeing it, so a byte must also still hold the poison.
        volatile u8 *written = b.written + offset, *data = (u8 *)(b.shared ? __cvta_shared_to_generic(address) : (void *)address);
        bool is_unwritten = false;
#pragma unroll 1
        for (u32 k = 0; k < bytes; k++) {
            if (MODE != MODE_WRITE && written[k]) continue;
            is_unwritten |= MODE != MODE_WRITE && !(value && MODE != MODE_READ) && data[k] == POISON;
            if (MODE == MODE_WRITE || MODE == MODE_ATOMIC || MODE == MODE_NEAR_ATOMIC) written[k] = 1;
        }
        if (is_unwritten) wl_report_in(buffer, key_of(OUTCOME_UNWRITTEN, site) | what, offset, 0);
    }
    if (!(b.modes >> MODE & 1)) return;

    Block &block = block_state();
    u32 thread = thread_number(), epoch = block.epoch;
    const volatile Lane *own = block.lanes ? block.lanes + thread : nullptr;
    u32 clock = own ? own->clock : 0, hash_bits = b.lane - wl_state.site_bits;
    if ((u64)epoch >> (b.block - b.epoch) || (u64)clock >> (b.warp - b.clock))
        return wl_report(key_of(OUTCOME_OUT_OF_TIME, 0), 0, 0, 0, 0, 0);
    u64 hash = MODE == MODE_WRITE ? (value ^ value >> 32) * 0x9E3779B97F4A7C15ull >> (64 - hash_bits) : 0;
    u64 mine = word_of(b, b.shared ? 0 : block_number(), epoch, thread, clock, (u64)site << hash_bits | hash);
    u64 cell = offset >> b.shift, last = (offset + bytes - 1) >> b.shift, reported = 0;
#pragma unroll 1
    for (; cell <= last; cell++)
        touch<MODE, Memory>(b, cell, mine, ~from(hash_bits), own, [&](u32 mode, u64 other, u32 far, bool same) {
            if (other == reported) return;  // two wide accesses meet in several cells
            u64 key = key_of(same ? OUTCOME_SAME_VALUE : OUTCOME_RACE, site) | what | mode << OTHER_MODE_SHIFT;
            key |= (u64)far << DISTANCE_SHIFT | field(other, hash_bits, b.lane) << OTHER_SITE_SHIFT;
            wl_report_in(buffer, key, cell << b.shift, reported = other);
        });
}

// For an atomic, a `value` of 1 says that it only stores.
#define TRACK(MODE) \
    ENTRY void wl_track_##MODE(const Buffer *b, u64 address, u32 what, u32 bytes, u32 site, u64 value) { \
        track<MODE_##MODE>(b, address, what, bytes, site, value); \
    }
TRACK(READ) TRACK(WRITE) TRACK(ATOMIC) TRACK(NEAR_ATOMIC) TRACK(ATOMIC_READ) TRACK(NEAR_ATOMIC_READ)
