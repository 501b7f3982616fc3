// Checks the host's copies and memsets.
//
// The front puts gaps after allocations and holds freed ones back, so the driver no longer refuses a copy past the end
// or into freed memory. That is done here. For initcheck, the supervisor is told what each copy writes.
#pragma once
#include "memory.h"

// The bytes that one side of a copy touches. An address of 0 stands for an array, or for what is known to be the
// host's.
struct Region {
    u64 address = 0, width = 0, rows = 1, pitch = 0, layers = 1, layer_pitch = 0;

    u64 extent() const { return width && rows && layers ? (layers - 1) * layer_pitch + (rows - 1) * pitch + width : 0; }
};

// Returns the allocation in which a region starts, if the driver's own check of it is not to be relied on.
inline const Allocation *padded_allocation(Process &process, const Region &region) {
    Ranges::Around found = process.allocations.rows.around(region.address);
    const Allocation *row = found.holder ? found.holder : found.ending;
    if (!row || !region.extent() || (row->sort != Sort::DEVICE && row->sort != Sort::STREAM_ORDERED)) return nullptr;
    if (row == found.ending && !row->gap) return nullptr;
    return !row->freed_at || row->is_held ? row : nullptr;
}

inline bool is_good(Process &process, const Call &call, u32 mode, const Region &region, const Allocation *row) {
    if (!row || (!row->freed_at && region.extent() <= row->end() - region.address)) return true;
    report_bad_call(process, call, mode, region.address, region.extent(), *row);
    return false;
}

inline void note_copy(Process &process, const Call &call, CUstream stream, u32 mode, const Region &region) {
    const Allocation *row = region.extent() ? process.allocations.rows.holding(region.address) : nullptr;
    if (!row || row->freed_at || (row->sort != Sort::DEVICE && row->sort != Sort::STREAM_ORDERED)) return;
    StreamName name(stream);
    u32 stack = process.stacks.here();
    for (u64 layer = 0; layer < region.layers; layer++) {
        Channel::Words words = {name.handle, name.is_blocking, stack, mode, row->serial, row->base, row->size,
                                region.address + layer * region.layer_pitch, region.width, region.rows, region.pitch,
                                row->allocated_at};
        process.channel.send(MESSAGE_STREAM_COPY, words, call.name);
    }
}

// Says whether a copy may go ahead. A memset has no source.
inline bool check_copy(const Call &call, CUstream stream, const Region &target, const Region &source) {
    Locked process;
    const Allocation *to = padded_allocation(*process, target), *from = padded_allocation(*process, source);
    if (!is_good(*process, call, MODE_READ, source, from) || !is_good(*process, call, MODE_WRITE, target, to))
        return false;
    if (stream == CU_STREAM_LEGACY) note_signal(*process, stream);
    if (!process->settings.is_tracking || is_captured(*process, stream)) return true;
    if (process->settings.finds_races) {
        note_step(STREAM_STEP_WORK, stream);
        note_copy(*process, call, stream, MODE_READ, source), note_copy(*process, call, stream, MODE_WRITE, target);
    }
    if (!to || !process->settings.poisons) return true;
    if (from && target.extent() == target.width) {
        process->channel.send(MESSAGE_COPIED, {to->serial, to->base, to->size, target.address, from->serial, from->base,
                                               from->size, source.address, target.width});
        return true;
    }
    for (u64 layer = 0; layer < target.layers; layer++)
        send_written(*process, *to, target.address + layer * target.layer_pitch, target.width, target.rows,
                     target.pitch, true);
    return true;
}

// This is for a call that may wait for the GPU.
template <class Forward>
CUresult copy(const Call &call, const Region &target, const Region &source, const Forward &forward) {
    if (!check_copy(call, call.stream(nullptr), target, source)) return CUDA_ERROR_INVALID_VALUE;
    return waiting_for(nullptr, call, forward);
}

template <class Forward>
CUresult copy_in(CUstream stream, const Call &call, const Region &target, const Region &source,
                 const Forward &forward) {
    if (!check_copy(call, call.stream(stream), target, source)) return CUDA_ERROR_INVALID_VALUE;
    return noted(call, forward());
}

// A copy to memory that is not page-locked returns only once it is done, even if its name says otherwise.
template <class Forward>
CUresult download_in(CUstream stream, const Call &call, const Region &target, const Region &source,
                     const Forward &forward) {
    if (!check_copy(call, call.stream(stream), target, source)) return CUDA_ERROR_INVALID_VALUE;
    bool is_pageable = !Locked()->allocations.rows.holding(target.address);
    return is_pageable ? waiting_for(stream, call, forward) : noted(call, forward());
}

STREAM_ENTRY(cuMemcpy, _ptds, (u64 to, u64 from, size_t size), (to, from, size)) {
    return copy(call, {to, size}, {from, size}, forward);
}
STREAM_ENTRY(cuMemcpyHtoD_v2, _ptds, (u64 to, u64 from, size_t size), (to, from, size)) {
    return copy(call, {to, size}, {}, forward);
}
STREAM_ENTRY(cuMemcpyDtoH_v2, _ptds, (u64 to, u64 from, size_t size), (to, from, size)) {
    return copy(call, {}, {from, size}, forward);
}
STREAM_ENTRY(cuMemcpyDtoD_v2, _ptds, (u64 to, u64 from, size_t size), (to, from, size)) {
    return copy_in(nullptr, call, {to, size}, {from, size}, forward);
}
STREAM_ENTRY(cuMemcpyPeer, _ptds, (u64 to, void *a, u64 from, void *b, size_t size), (to, a, from, b, size)) {
    return copy_in(nullptr, call, {to, size}, {from, size}, forward);
}
STREAM_ENTRY(cuMemcpyAsync, _ptsz, (u64 to, u64 from, size_t size, CUstream stream), (to, from, size, stream)) {
    return download_in(stream, call, {to, size}, {from, size}, forward);
}
STREAM_ENTRY(cuMemcpyHtoDAsync_v2, _ptsz, (u64 to, u64 from, size_t size, CUstream stream), (to, from, size, stream)) {
    return copy_in(stream, call, {to, size}, {}, forward);
}
STREAM_ENTRY(cuMemcpyDtoHAsync_v2, _ptsz, (u64 to, u64 from, size_t size, CUstream stream), (to, from, size, stream)) {
    return download_in(stream, call, {to, size}, {from, size}, forward);
}
STREAM_ENTRY(cuMemcpyDtoDAsync_v2, _ptsz, (u64 to, u64 from, size_t size, CUstream stream), (to, from, size, stream)) {
    return copy_in(stream, call, {to, size}, {from, size}, forward);
}
STREAM_ENTRY(cuMemcpyPeerAsync, _ptsz, (u64 to, void *a, u64 from, void *b, size_t size, CUstream stream),
             (to, a, from, b, size, stream)) {
    return copy_in(stream, call, {to, size}, {from, size}, forward);
}

// ---- Rows and layers ----

inline u64 start_of(CUmemorytype type, CUdeviceptr address, u64 offset) {
    return type == CU_MEMORYTYPE_DEVICE || type == CU_MEMORYTYPE_UNIFIED ? address + offset : 0;
}

template <class Copy> Region rows_written(const Copy *c) {
    if (!c) return {};
    return {start_of(c->dstMemoryType, c->dstDevice, c->dstY * c->dstPitch + c->dstXInBytes), c->WidthInBytes,
            c->Height, c->dstPitch};
}

template <class Copy> Region rows_read(const Copy *c) {
    if (!c) return {};
    return {start_of(c->srcMemoryType, c->srcDevice, c->srcY * c->srcPitch + c->srcXInBytes), c->WidthInBytes,
            c->Height, c->srcPitch};
}

inline Region in_layers(Region rows, u64 first, u64 count, u64 height) {
    rows.layers = count, rows.layer_pitch = height * rows.pitch;
    if (rows.address) rows.address += first * rows.layer_pitch;
    return rows;
}

inline Region layers_written(const CUDA_MEMCPY3D *c) {
    return c ? in_layers(rows_written(c), c->dstZ, c->Depth, c->dstHeight) : Region{};
}

inline Region layers_read(const CUDA_MEMCPY3D *c) {
    return c ? in_layers(rows_read(c), c->srcZ, c->Depth, c->srcHeight) : Region{};
}

STREAM_ENTRY(cuMemcpy2D_v2, _ptds, (const CUDA_MEMCPY2D *c), (c)) {
    return copy(call, rows_written(c), rows_read(c), forward);
}
STREAM_ENTRY(cuMemcpy2DUnaligned_v2, _ptds, (const CUDA_MEMCPY2D *c), (c)) {
    return copy(call, rows_written(c), rows_read(c), forward);
}
STREAM_ENTRY(cuMemcpy2DAsync_v2, _ptsz, (const CUDA_MEMCPY2D *c, CUstream stream), (c, stream)) {
    return copy_in(stream, call, rows_written(c), rows_read(c), forward);
}
STREAM_ENTRY(cuMemcpy3D_v2, _ptds, (const CUDA_MEMCPY3D *c), (c)) {
    return copy(call, layers_written(c), layers_read(c), forward);
}
STREAM_ENTRY(cuMemcpy3DAsync_v2, _ptsz, (const CUDA_MEMCPY3D *c, CUstream stream), (c, stream)) {
    return copy_in(stream, call, layers_written(c), layers_read(c), forward);
}

// ---- Memsets ----

#define MEMSETS(bits, Value)                                                                                    \
    STREAM_ENTRY(cuMemsetD##bits##_v2, _ptds, (u64 to, Value value, size_t count), (to, value, count)) {        \
        return copy_in(nullptr, call, {to, count * sizeof value}, {}, forward);                                 \
    }                                                                                                           \
    STREAM_ENTRY(cuMemsetD##bits##Async, _ptsz, (u64 to, Value value, size_t count, CUstream stream),           \
                 (to, value, count, stream)) {                                                                  \
        return copy_in(stream, call, {to, count * sizeof value}, {}, forward);                                  \
    }                                                                                                           \
    STREAM_ENTRY(cuMemsetD2D##bits##_v2, _ptds, (u64 to, size_t pitch, Value value, size_t count, size_t rows), \
                 (to, pitch, value, count, rows)) {                                                             \
        return copy_in(nullptr, call, {to, count * sizeof value, rows, pitch}, {}, forward);                    \
    }                                                                                                           \
    STREAM_ENTRY(cuMemsetD2D##bits##Async, _ptsz,                                                               \
                 (u64 to, size_t pitch, Value value, size_t count, size_t rows, CUstream stream),               \
                 (to, pitch, value, count, rows, stream)) {                                                     \
        return copy_in(stream, call, {to, count * sizeof value, rows, pitch}, {}, forward);                     \
    }
MEMSETS(8, unsigned char)
MEMSETS(16, unsigned short)
MEMSETS(32, unsigned)
