// The race detector's state machine. It compiles for the host too, where the tests run it against brute force.
//
// Each cell of memory has two words for each mode of access that the kernel uses on it. A word is one earlier access:
//
//     | block | epoch | warp | clock | lane | site | hash of the value written |
//
// The epoch counts __syncthreads(), and the clock __syncwarp() since then. The two words keep the highest and the
// lowest thread among the accesses that are not yet ordered before a later one. Threads nest in warps and warps in
// blocks, so whatever races with any of those accesses also races with one of these two, in any schedule.
#pragma once

#ifdef __CUDACC__
#define INLINE __device__ __forceinline__
#else
#define INLINE inline
#endif

typedef unsigned long long u64;
typedef unsigned u32;
typedef unsigned char u8;

struct alignas(16) Buffer {
    u64 base, size;
    u8 *written;  // a byte for each byte, or null
    u64 *planes;  // two of `cells` words for each bit of `modes`
    u64 cells;
    u8 shift, modes;                      // a cell has 1 << shift bytes
    u8 lane, clock, warp, epoch, block;   // where each field of a word starts; block is 64 if there is none
    u8 shared;
};

// What one thread knows of the others in its warp: their accesses before this clock come before its own.
struct Lane {
    u32 clock, of_all, is_partial, unused;
    u32 of[32];  // counts only if is_partial

    INLINE u32 knows(u32 lane) const volatile { return is_partial && of[lane] > of_all ? of[lane] : of_all; }
};

// __syncwarp(mask), in two steps: all threads in the mask finish `meet` before any starts `part`.
INLINE void meet(const volatile Lane *warp, u32 mask, Lane &next) {
    next.clock = next.of_all = 0;
    for (u32 k = 0; k < 32; k++)
        if (mask >> k & 1 && warp[k].clock >= next.clock) next.clock = warp[k].clock + 1;
    next.is_partial = mask != ~0u;
    if (!next.is_partial) next.of_all = next.clock;
    for (u32 j = 0; j < 32 && next.is_partial; j++) {
        u32 known = mask >> j & 1 ? next.clock : 0;
        for (u32 k = 0; k < 32 && known < next.clock; k++)
            if (mask >> k & 1 && warp[k].knows(j) > known) known = warp[k].knows(j);
        next.of[j] = known;
    }
}

INLINE void part(volatile Lane &own, const Lane &next) {
    own.clock = next.clock, own.of_all = next.of_all, own.is_partial = next.is_partial;
    for (u32 j = 0; j < 32 && next.is_partial; j++) own.of[j] = next.of[j];
}

INLINE u64 from(u32 bit) { return bit < 64 ? ~0ull << bit : 0; }
INLINE u64 field(u64 word, u32 start, u32 end) { return start < 64 ? (word & ~from(end)) >> start : 0; }

INLINE u64 word_of(const Buffer &b, u64 block, u32 epoch, u32 thread, u32 clock, u64 site_and_hash) {
    u64 word = (u64)(thread >> 5) << b.warp | (u64)clock << b.clock | (u64)(thread & 31) << b.lane | site_and_hash;
    return word | (b.epoch < 64 ? (u64)epoch << b.epoch : 0) | (b.block < 64 ? block << b.block : 0);
}

// How far apart two accesses are that nothing orders. `own` is null in a kernel with no __syncwarp().
INLINE u32 distance(const Buffer &b, u64 earlier, u64 mine, const volatile Lane *own) {
    u64 differ = earlier ^ mine;
    if (differ & from(b.block)) return DISTANCE_GRID;
    if (differ & from(b.epoch)) return DISTANCE_ORDERED;
    if (differ >> b.warp) return DISTANCE_BLOCK;
    if (!(differ >> b.lane & 31)) return DISTANCE_ORDERED;
    bool met = own && field(earlier, b.clock, b.warp) < own->knows(earlier >> b.lane & 31);
    return met ? DISTANCE_ORDERED : DISTANCE_WARP;
}

// The least distance at which two modes race; more than DISTANCE_GRID if they never do.
INLINE constexpr u32 races_from(u32 one, u32 other) {
    constexpr u32 reads = 1 << MODE_READ | 1 << MODE_ATOMIC_READ | 1 << MODE_NEAR_ATOMIC_READ;
    constexpr u32 plain = 1 << MODE_READ | 1 << MODE_WRITE, near = 1 << MODE_NEAR_ATOMIC | 1 << MODE_NEAR_ATOMIC_READ;
    u32 both = 1 << one | 1 << other;
    return !(both & ~reads) ? DISTANCE_GRID + 1 : both & plain ? DISTANCE_WARP : DISTANCE_GRID + !(both & near);
}

// Puts an access into a word if it belongs there, and gives what the word held. The low plane holds its threads'
// numbers inverted (`flip`), so that the greater word wins in both.
template <class Memory>
INLINE u64 publish(const Buffer &b, u64 *word, u64 held, u64 mine, u64 flip, const volatile Lane *own, bool &changed) {
    u64 entry = mine ^ flip;
    if (!own) return held >= entry ? held : (changed = true, Memory::raise(word, entry));
    for (;;) {  // After a __syncwarp() of some lanes, a later clock need not mean a later access.
        bool wins = entry > held;
        if (held && !((held ^ entry) >> b.warp))
            wins = !distance(b, held ^ flip, mine, own) || (entry >> b.lane & 31) > (held >> b.lane & 31);
        if (!wins || held == entry) return held;
        u64 found = Memory::exchange(word, held, entry);
        if (found == held) return changed = true, held;
        held = found;
    }
}

// One access to one cell. Calls found(mode, word, distance, same_value) at most once for each mode that it races with.
// Each access publishes itself before it looks at the others, so of two at the same time at least one sees the other.
template <u32 MODE, class Memory, class Found>
INLINE void touch(const Buffer &b, u64 cell, u64 mine, u64 hash_mask, const volatile Lane *own, Found found) {
    const u64 flip = from(b.block) | 31ull << b.warp | 31ull << b.lane;
    auto plane = [&](u32 mode) { return b.planes + 2 * Memory::count(b.modes & ((1 << mode) - 1)) * b.cells + cell; };
    auto judge = [&](u32 mode, u64 high, u64 low) {
        u32 best = 0;
        u64 worst = 0;
        for (u32 side = 0; side < 2; side++) {
            if (!(side ? low : high)) continue;
            u64 word = side ? low ^ flip : high;
            u32 far = distance(b, word, mine, own);
            bool same = MODE == MODE_WRITE && mode == MODE_WRITE && !((word ^ mine) & hash_mask);
            if (far >= races_from(MODE, mode) && far + 4 * !same > best) best = far + 4 * !same, worst = word;
        }
        if (best) found(mode, worst, best & 3, best < 4);
    };

    // Most reads change nothing, and a look is cheaper than an atomic. Most writes do.
    u64 *words = plane(MODE);
    bool changed = false, looks = MODE != MODE_WRITE;
    u64 high = looks ? Memory::load(words) : 0, low = looks ? Memory::load(words + b.cells) : 0;
    high = publish<Memory>(b, words, high, mine, 0, own, changed);
    low = publish<Memory>(b, words + b.cells, low, mine, flip, own, changed);
    if (races_from(MODE, MODE) <= DISTANCE_GRID) judge(MODE, high, low);
    if (changed && b.modes != 1 << MODE) Memory::fence(b);
#pragma unroll
    for (u32 mode = 0; mode <= MODE_NEAR_ATOMIC_READ; mode++)
        if (mode != MODE && races_from(MODE, mode) <= DISTANCE_GRID && b.modes >> mode & 1) {
            words = plane(mode);
            judge(mode, Memory::load(words), Memory::load(words + b.cells));
        }
}
