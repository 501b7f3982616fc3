// Works out the checked launch that stands for one kernel node of a graph.
#pragma once
#include "launches.h"

using NodeParameters = CUDA_KERNEL_NODE_PARAMS_v2;

inline std::vector<CUgraphNode> nodes_of(CUgraph graph) {
    size_t count = 0;
    if (DRIVER(cuGraphGetNodes)(graph, nullptr, &count) || !count) return {};
    std::vector<CUgraphNode> handles(count);
    DRIVER(cuGraphGetNodes)(graph, handles.data(), &count);
    return handles;
}

// What must be remembered of a kernel node in order to count its launches and to notice a freed argument.
struct NodeSummary {
    struct Use {
        u64 base, serial;
        u32 slot;
    };
    u32 group = 0;
    bool is_checked = false;
    std::vector<Use> uses;
};

// The parameters of one kernel node, as the program gave them and with checks.
struct CheckedNode {
    CUgraphNode handle;
    NodeParameters original, checked;
    bool is_of_library = false;
    std::shared_ptr<Kernel> kernel;
    Arguments arguments;
    NodeSummary summary;

    // With `is_tracked`, the node is to be launched by itself, and so can be followed for races.
    CheckedNode(Process &process, CUgraphNode handle, const NodeParameters &given, bool is_tracked)
        : handle(handle), original(given), checked(given) {
        std::shared_ptr<Origin> origin =
            process.origins.count(given.kern) ? process.origins[given.kern] : origin_of(process, function());
        is_of_library = !origin || is_library(*origin);  // Only a library can add a kernel that the front has not seen.
        if (is_of_library) {
            Owner &unnamed = process.owners.try_emplace({"?", true}, Owner{"", true}).first->second;
            summary.group = group_of(process, origin ? *origin->image->owner : unnamed);
            return;
        }
        InContext in_context(given.ctx);
        std::shared_ptr<Kernel> for_graph = kernel_for(process, origin, function(), true);
        kernel = is_tracked ? kernel_for(process, origin, function(), false) : for_graph;
        if (!for_graph || !kernel) return;
        Shape shape = shape_of(given);
        summary.is_checked = can_check(*kernel, shape) && arguments.read(*kernel, given.kernelParams, given.extra);
        auto captured = process.captured.end();
        if (summary.is_checked) captured = process.captured.find(capture_key(*for_graph, shape, arguments));
        bool was_captured = captured != process.captured.end();
        u32 stack = was_captured ? captured->second.stack : process.stacks.here();
        summary.group = group_of(process, *kernel, shape, stack);
        if (!summary.is_checked) return;
        arguments.add_checks(process, *kernel, summary.group, [&](Allocation &row, u32 slot) {
            if (!row.freed_at) summary.uses.push_back({row.base, row.serial, slot});
        });
        if (was_captured) take_pool_bounds(captured->second);
        else widen_freed_blocks();
        original.kernelParams = checked.kernelParams = arguments.list();
        original.extra = checked.extra = nullptr;
        checked.func = (CUfunction)kernel->plan.checked, checked.kern = nullptr, checked.ctx = nullptr;
        checked.sharedMemBytes += kernel->plan.reserved;
    }

    CUfunction function() const { return original.func ? original.func : (CUfunction)original.kern; }

  private:
    void take_pool_bounds(const Captured &captured) {
        for (size_t slot = 0; slot < kernel->pointers.size(); slot++) {
            auto found = captured.bounds.find(kernel->pointers[slot].offset);
            if (found == captured.bounds.end()) continue;
            Bounds &bounds = arguments.bounds()[slot];
            const Bounds &at_capture = found->second;
            bool is_whole_allocation = bounds.extent == EXTENT_ALLOCATION && at_capture.extent == EXTENT_ALLOCATION;
            if (!is_whole_allocation && at_capture.extent != EXTENT_NONE) bounds = at_capture;
        }
    }

    // A graph may use a pool's block that is free between its launches.
    void widen_freed_blocks() {
        for (size_t slot = 0; slot < kernel->pointers.size(); slot++) {
            Bounds &bounds = arguments.bounds()[slot];
            if (bounds.extent != EXTENT_POOL_BLOCK || !bounds.freed_at) continue;
            bounds = {};
            bounds.low = bounds.high = bounds.fast_high = arguments.word_at(kernel->pointers[slot].offset);
            arguments.needs_table = true;
        }
    }
};
