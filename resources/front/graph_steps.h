// Runs a graph one node at a time, which racecheck and initcheck need, since all launches share one shadow memory.
//
// Each node becomes an ordinary launch, copy or memset. Nodes that no path of edges orders go to different streams, and
// the supervisor is told of each edge as of an event. A missing edge thus shows as a race between streams.
#pragma once
#include "copies.h"
#include "graph_nodes.h"

class GraphSteps {
  public:
    // Returns null if the graph has no kernel of the user's, or has something that only the driver can run.
    static std::shared_ptr<GraphSteps> of(Process &process, CUgraph graph) {
        auto made = std::make_shared<GraphSteps>();
        made->context = context_of(process, current_context());
        if (DRIVER(cuGraphClone)(&made->clone, graph) != CUDA_SUCCESS) return nullptr;
        bool is_whole = made->add_graph(process, made->clone, {});
        return is_whole && made->has_checked && made->latest_in_branch.size() <= MOST_BRANCHES ? made : nullptr;
    }

    ~GraphSteps() {
        if (clone) DRIVER(cuGraphDestroy)(clone);
    }

    // Follows a change to a node of the program's executable graph, which `apply` makes to the same node of the clone.
    // If it returns false, these steps are out of date.
    template <class Apply> bool change(Process &process, CUgraphNode programs_node, const Apply &apply) {
        CUgraphNode own;
        if (DRIVER(cuGraphNodeFindInClone)(&own, programs_node, clone) || apply(own)) return false;
        InContext in_context(context->handle);
        return step_of_node.count(own) && read_node(process, steps[step_of_node[own]]);
    }

    // Says whether `run` can take the place of a launch into this stream, and makes the streams that it needs.
    bool prepare(Process &process, CUstream stream) {
        CUcontext of_stream = nullptr;
        if (context->is_dead || is_captured(process, stream)) return false;
        if (DRIVER(cuStreamGetCtx)(stream, &of_stream) || of_stream != context->handle) return false;
        InContext in_context(context->handle);
        while (context->branch_streams.size() < latest_in_branch.size() - 1) {
            CUstream added;
            if (own_cuStreamCreate(&added, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS) return false;
            context->branch_streams.push_back(added);
        }
        streams = context->branch_streams;
        streams.insert(streams.begin(), stream);
        return true;
    }

    CUresult run(const Call &call) {
        InContext in_context(context->handle);
        for (Step &step : steps) {
            CUstream stream = streams[step.branch];
            for (size_t index : step.after) {
                Step &earlier = steps[index];
                if (earlier.branch != step.branch) note_step(STREAM_STEP_EVENT_AWAITED, stream, earlier.event());
            }
            if (CUresult result = start(call, step, stream)) return result;
            if (step.leads_to_other_branch) note_step(STREAM_STEP_EVENT_RECORDED, stream, step.event());
            OutsideCapture outside_capture;
            // As without the harness, a later call tells the program of a dead context.
            if (waiting(call, [&] { return DRIVER(cuStreamSynchronize)(stream); })) break;
        }
        return CUDA_SUCCESS;
    }

  private:
    static constexpr size_t MOST_BRANCHES = 64;
    static constexpr int DEVICE_UPDATABLE_ATTRIBUTE = 13;  // Older headers lack its name.

    struct Step {
        CUgraphNode node = nullptr;
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
        std::vector<size_t> after;  // the steps that have an edge to this one
        size_t branch = 0;
        std::vector<size_t> latest_before;  // for each branch, its latest step that is this one or comes before it
        bool leads_to_other_branch = false;
        std::unique_ptr<CheckedNode> launch;
        std::vector<CUlaunchAttribute> attributes;
        CUDA_MEMCPY3D copy{};
        CUDA_MEMSET_NODE_PARAMS fill{};

        CUevent event() { return (CUevent)this; }  // The supervisor needs only a number.
    };

    std::shared_ptr<Context> context;
    CUgraph clone = nullptr;  // It holds the arguments of libraries' kernels, whose sizes the front does not know.
    std::deque<Step> steps;   // Each comes after those that it depends on.
    std::map<CUgraphNode, size_t> step_of_node;
    std::vector<size_t> latest_in_branch;
    std::vector<CUstream> streams;  // one for each branch
    bool has_checked = false;

    // ---- Reading the graph ----

    // Adds a step to the first branch whose steps all come before it. That orders nothing which the edges do not.
    size_t add_step(const std::vector<size_t> &after) {
        size_t index = steps.size();
        Step &step = steps.emplace_back();
        step.after = after;
        step.latest_before.resize(latest_in_branch.size());
        for (size_t earlier : after)
            for (size_t branch = 0; branch < steps[earlier].latest_before.size(); branch++)
                step.latest_before[branch] = std::max(step.latest_before[branch], steps[earlier].latest_before[branch]);
        auto follows_all_of = [&](size_t branch) { return step.latest_before[branch] == latest_in_branch[branch]; };
        while (step.branch < latest_in_branch.size() && !follows_all_of(step.branch)) step.branch++;
        if (step.branch == latest_in_branch.size()) latest_in_branch.push_back(0), step.latest_before.push_back(0);
        latest_in_branch[step.branch] = step.latest_before[step.branch] = index;
        for (size_t earlier : after) steps[earlier].leads_to_other_branch |= steps[earlier].branch != step.branch;
        return index;
    }

    // Adds a graph's nodes between two empty steps, of which the first comes before them all and the last after.
    bool add_graph(Process &process, CUgraph graph, const std::vector<size_t> &after) {
        std::map<CUgraphNode, std::vector<CUgraphNode>> followers;
        std::map<CUgraphNode, size_t> edges_left;
        if (!read_edges(graph, followers, edges_left)) return false;
        size_t first = add_step(after);
        std::map<CUgraphNode, std::vector<size_t>> steps_before;
        std::deque<CUgraphNode> ready;
        for (CUgraphNode node : nodes_of(graph))
            if (!edges_left[node]) ready.push_back(node), steps_before[node] = {first};
        std::vector<size_t> ends = {first};
        for (; !ready.empty(); ready.pop_front()) {
            CUgraphNode node = ready.front();
            if (latest_in_branch.size() > MOST_BRANCHES || !add_node(process, node, steps_before[node])) return false;
            if (followers[node].empty()) ends.push_back(steps.size() - 1);
            for (CUgraphNode next : followers[node]) {
                steps_before[next].push_back(steps.size() - 1);
                if (--edges_left[next] == 0) ready.push_back(next);
            }
        }
        add_step(ends);
        return true;
    }

    // An edge that lets a kernel start early counts as a whole one. Drivers before 12.3 lack this call.
    static bool read_edges(CUgraph graph, std::map<CUgraphNode, std::vector<CUgraphNode>> &followers,
                           std::map<CUgraphNode, size_t> &edges_to) {
        static DriverFunction<CUresult (*)(CUgraph, CUgraphNode *, CUgraphNode *, u64 *, size_t *)> get_edges{
            driver_symbol("cuGraphGetEdges_v2")};
        size_t count = 0;
        if (get_edges(graph, nullptr, nullptr, nullptr, &count)) return false;
        std::vector<CUgraphNode> from(count), to(count);
        std::vector<u64> edge_data(count);
        if (count && get_edges(graph, from.data(), to.data(), edge_data.data(), &count)) return false;
        for (size_t edge = 0; edge < count; edge++) followers[from[edge]].push_back(to[edge]), edges_to[to[edge]]++;
        return true;
    }

    bool add_node(Process &process, CUgraphNode node, const std::vector<size_t> &after) {
        CUgraphNodeType type;
        CUgraph child;
        if (DRIVER(cuGraphNodeGetType)(node, &type)) return false;
        if (type == CU_GRAPH_NODE_TYPE_GRAPH)
            return !DRIVER(cuGraphChildGraphNodeGetGraph)(node, &child) && add_graph(process, child, after);
        Step &step = steps[step_of_node[node] = add_step(after)];
        step.node = node, step.type = type;
        return read_node(process, step);
    }

    bool read_node(Process &process, Step &step) {
        switch (step.type) {
            case CU_GRAPH_NODE_TYPE_KERNEL: return read_kernel(process, step);
            case CU_GRAPH_NODE_TYPE_MEMCPY: return !DRIVER(cuGraphMemcpyNodeGetParams)(step.node, &step.copy);
            case CU_GRAPH_NODE_TYPE_MEMSET: return !DRIVER(cuGraphMemsetNodeGetParams)(step.node, &step.fill);
            case CU_GRAPH_NODE_TYPE_EMPTY: return true;
            default: return false;
        }
    }

    bool read_kernel(Process &process, Step &step) {
        NodeParameters given{};
        if (DRIVER(cuGraphKernelNodeGetParams_v2)(step.node, &given)) return false;
        if (given.ctx && given.ctx != context->handle) return false;
        auto attribute = [&](int id) {
            CUlaunchAttribute found{};
            found.id = (CUlaunchAttributeID)id;
            DRIVER(cuGraphKernelNodeGetAttribute)(step.node, found.id, &found.value);
            return found;
        };
        if (read_at<int>(attribute(DEVICE_UPDATABLE_ATTRIBUTE).value.pad, 0)) return false;
        CUlaunchAttribute cooperative = attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
        CUlaunchAttribute cluster = attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
        step.attributes.clear();
        if (cooperative.value.cooperative) step.attributes.push_back(cooperative);
        auto [x, y, z] = cluster.value.clusterDim;
        if (x * y * z > 1) step.attributes.push_back(cluster);
        step.launch = std::make_unique<CheckedNode>(process, step.node, given, true);
        has_checked |= step.launch->summary.is_checked;
        return step.launch->summary.is_checked || step.launch->is_of_library;
    }

    // ---- Starting a step ----

    static CUresult start(const Call &call, Step &step, CUstream stream) {
        switch (step.type) {
            case CU_GRAPH_NODE_TYPE_KERNEL: return start_kernel(call, step, stream);
            case CU_GRAPH_NODE_TYPE_MEMCPY: return start_copy(step.copy, stream);
            case CU_GRAPH_NODE_TYPE_MEMSET: return start_fill(step.fill, stream);
            default: return CUDA_SUCCESS;
        }
    }

    static CUresult start_kernel(const Call &call, Step &step, CUstream stream) {
        CheckedNode &node = *step.launch;
        const NodeParameters &given = node.original;
        auto launch = [&](CUfunction function, u32 shared, void **listed, void **extra) {
            CUlaunchConfig config = {given.gridDimX, given.gridDimY, given.gridDimZ,
                                     given.blockDimX, given.blockDimY, given.blockDimZ,
                                     shared, stream, step.attributes.data(), (u32)step.attributes.size()};
            return DRIVER(cuLaunchKernelEx)(&config, function, listed, extra);
        };
        if (node.is_of_library) {
            count_launch(*Locked(), node.summary.group, stream, false);
            return noted(call, launch(node.function(), given.sharedMemBytes, given.kernelParams, given.extra));
        }
        Shape shape = shape_of(given);
        return LaunchCall(call, node.function(), shape, stream, given.kernelParams, given.extra, launch)
            .run_tracked(node.kernel, node.summary.group, node.arguments);
    }

    // A node describes even a plain copy in three dimensions, but with pitches that cuMemcpy3D may refuse.
    static CUresult start_copy(const CUDA_MEMCPY3D &copy, CUstream stream) {
        bool has_array = copy.srcMemoryType == CU_MEMORYTYPE_ARRAY || copy.dstMemoryType == CU_MEMORYTYPE_ARRAY;
        bool has_rows = copy.Height > 1 || copy.Depth > 1 || copy.srcY || copy.srcZ || copy.dstY || copy.dstZ;
        if (has_array || has_rows) return own_cuMemcpy3DAsync_v2(&copy, stream);
        u64 to = copy.dstMemoryType == CU_MEMORYTYPE_HOST ? (u64)copy.dstHost : copy.dstDevice;
        u64 from = copy.srcMemoryType == CU_MEMORYTYPE_HOST ? (u64)copy.srcHost : copy.srcDevice;
        return own_cuMemcpyAsync(to + copy.dstXInBytes, from + copy.srcXInBytes, copy.WidthInBytes, stream);
    }

    static CUresult start_fill(const CUDA_MEMSET_NODE_PARAMS &fill, CUstream stream) {
        auto with = [&](auto fill_row, auto fill_rows) {
            if (fill.height == 1) return fill_row(fill.dst, fill.value, fill.width, stream);
            return fill_rows(fill.dst, fill.pitch, fill.value, fill.width, fill.height, stream);
        };
        if (fill.elementSize == 1) return with(own_cuMemsetD8Async, own_cuMemsetD2D8Async);
        if (fill.elementSize == 2) return with(own_cuMemsetD16Async, own_cuMemsetD2D16Async);
        return with(own_cuMemsetD32Async, own_cuMemsetD2D32Async);
    }
};
