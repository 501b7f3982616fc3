// Gives checks to the kernels of a graph.
//
// The program's graph keeps its own kernels, so that it can be read, cloned and changed as ever. Its nodes are changed
// only for the moment in which the driver makes or updates an executable graph from it. Under racecheck and initcheck,
// the executable graph is launched only if graph_steps.h cannot run it.
#pragma once
#include "graph_steps.h"

// What the front knows of an executable graph.
struct GraphRun {
    // A kernel's arguments are fixed in the graph. They point to a Table that is updated before a launch.
    struct TableHeader {
        CUdeviceptr address;
        u64 upload;
    };
    std::map<CUgraphNode, NodeSummary> nodes;
    std::map<std::shared_ptr<Context>, TableHeader> headers;
    std::map<u32, u64> launches_of_group;  // empty after a change
    bool has_checked = false, has_unchecked = false;
    u64 frees_seen = 0;
    std::shared_ptr<GraphSteps> steps;  // Once a change could not be followed, this stays null.
    bool has_run_in_steps = false;

    void give_table(CheckedNode &each) {
        if (each.summary.is_checked && each.arguments.needs_table)
            each.arguments.launch().table = table_header(each.kernel->context);
    }

    Table *table_header(const std::shared_ptr<Context> &context) {
        constexpr u64 BATCH_BYTES = 4096;
        if (headers.count(context)) return (Table *)headers[context].address;
        std::vector<CUdeviceptr> &spare = context->spare_headers;
        OutsideCapture outside_capture;
        CUdeviceptr batch;
        if (spare.empty() && DRIVER(cuMemAlloc_v2)(&batch, BATCH_BYTES) == CUDA_SUCCESS)
            for (u64 offset = 0; offset < BATCH_BYTES; offset += sizeof(Table)) spare.push_back(batch + offset);
        if (spare.empty()) return nullptr;
        headers[context] = {spare.back(), 0};
        spare.pop_back();
        return (Table *)headers[context].address;
    }
};

// While this lives, a graph's kernel nodes have checks.
class PatchedGraph {
  public:
    PatchedGraph(Process &process, GraphRun &run, CUgraph graph) : process(process), run(run) {
        find_nodes(graph);
        for (CUgraphNode handle : kernel_nodes) {
            NodeParameters given{};
            CUresult result = DRIVER(cuGraphKernelNodeGetParams_v2)(handle, &given);
            if (result == CUDA_SUCCESS) result = patch(nodes.emplace_back(process, handle, given, false));
            if (result != CUDA_SUCCESS) process.report_unchecked(UNCHECKED_WORK_GRAPH_REFUSED, result);
        }
    }

    ~PatchedGraph() {
        for (CheckedNode &each : nodes)
            if (each.summary.is_checked) DRIVER(cuGraphKernelNodeSetParams_v2)(each.handle, &each.original);
    }

    // The driver has taken the graph.
    void commit() {
        for (CheckedNode &each : nodes) run.nodes[each.handle] = each.summary;
        run.launches_of_group.clear();
    }

  private:
    static constexpr int CONDITIONAL_NODE = 13;  // Older headers lack its name.
    Process &process;
    GraphRun &run;
    std::vector<CUgraphNode> kernel_nodes;
    std::deque<CheckedNode> nodes;

    CUresult patch(CheckedNode &each) {
        if (!each.summary.is_checked) return CUDA_SUCCESS;
        run.give_table(each);
        CUresult result = DRIVER(cuGraphKernelNodeSetParams_v2)(each.handle, &each.checked);
        each.summary.is_checked = result == CUDA_SUCCESS;
        return result;
    }

    void find_nodes(CUgraph graph) {
        for (CUgraphNode handle : nodes_of(graph)) {
            CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
            CUgraph child;
            CUDA_MEM_ALLOC_NODE_PARAMS allocation;
            DRIVER(cuGraphNodeGetType)(handle, &type);
            if (type == CU_GRAPH_NODE_TYPE_KERNEL) kernel_nodes.push_back(handle);
            if (type == CU_GRAPH_NODE_TYPE_GRAPH && !DRIVER(cuGraphChildGraphNodeGetGraph)(handle, &child))
                find_nodes(child);
            if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC && !DRIVER(cuGraphMemAllocNodeGetParams)(handle, &allocation))
                process.allocations.add_foreign(allocation.dptr, allocation.bytesize, nullptr);
            if ((int)type == CONDITIONAL_NODE) process.report_unchecked(UNCHECKED_WORK_CONDITIONAL_NODE);
        }
    }
};

template <class Forward> CUresult instantiate(CUgraphExec *executable, CUgraph graph, const Forward &forward) {
    Locked process;
    auto run = std::make_shared<GraphRun>();
    CUresult with_checks;
    {
        PatchedGraph patched(*process, *run, graph);
        with_checks = forward();
        patched.commit();
    }
    if (with_checks == CUDA_SUCCESS) {
        if (process->settings.is_tracking) run->steps = GraphSteps::of(*process, graph);
        process->graph_runs[*executable] = run;
        return with_checks;
    }
    CUresult result = forward();
    if (result == CUDA_SUCCESS) process->report_unchecked(UNCHECKED_WORK_GRAPH_REFUSED, with_checks);
    return result;
}

#undef cuGraphInstantiate
ENTRY(cuGraphInstantiate, (CUgraphExec *executable, CUgraph graph, void *node, char *log, size_t size),
      (executable, graph, node, log, size)) {
    return instantiate(executable, graph, forward);
}
ENTRY(cuGraphInstantiate_v2, (CUgraphExec *executable, CUgraph graph, void *node, char *log, size_t size),
      (executable, graph, node, log, size)) {
    return instantiate(executable, graph, forward);
}
ENTRY(cuGraphInstantiateWithFlags, (CUgraphExec *executable, CUgraph graph, u64 flags), (executable, graph, flags)) {
    return instantiate(executable, graph, forward);
}
#undef cuGraphInstantiateWithParams
STREAM_ENTRY(cuGraphInstantiateWithParams, _ptsz, (CUgraphExec *executable, CUgraph graph, void *parameters),
             (executable, graph, parameters)) {
    return instantiate(executable, graph, forward);
}

// Updates an executable graph from `graph`, which stands for the whole of it or for one child.
template <class Forward> CUresult update(CUgraphExec executable, CUgraph graph, bool is_whole, const Forward &forward) {
    Locked process;
    auto found = process->graph_runs.find(executable);
    if (found == process->graph_runs.end()) return forward();
    GraphRun &run = *found->second;
    {
        PatchedGraph patched(*process, run, graph);
        if (CUresult result = forward()) return result;
        if (is_whole) run.nodes.clear();
        for (auto &[handle, node] : run.nodes) node.uses.clear();  // Those of the old child are not known apart.
        patched.commit();
    }
    run.steps = run.steps && is_whole ? GraphSteps::of(*process, graph) : nullptr;
    return CUDA_SUCCESS;
}

#undef cuGraphExecUpdate
ENTRY(cuGraphExecUpdate, (CUgraphExec executable, CUgraph graph, void *node, void *outcome),
      (executable, graph, node, outcome)) {
    return update(executable, graph, true, forward);
}
ENTRY(cuGraphExecUpdate_v2, (CUgraphExec executable, CUgraph graph, void *outcome), (executable, graph, outcome)) {
    return update(executable, graph, true, forward);
}
ENTRY(cuGraphExecChildGraphNodeSetParams, (CUgraphExec executable, CUgraphNode node, CUgraph child),
      (executable, node, child)) {
    return update(executable, child, false, forward);
}

// Makes to an executable graph's steps the change that the driver has made to it, if `result` says that it has.
template <class Apply> CUresult changed(CUresult result, CUgraphExec executable, CUgraphNode node, const Apply &apply) {
    Locked process;
    auto found = process->graph_runs.find(executable);
    if (result != CUDA_SUCCESS || found == process->graph_runs.end()) return result;
    std::shared_ptr<GraphSteps> &steps = found->second->steps;
    if (steps && !steps->change(*process, node, apply)) steps = nullptr;
    return result;
}

// Every version of a node's parameters starts with the fields of the first.
template <class Given, class Forward>
CUresult update_node(CUgraphExec executable, CUgraphNode handle, const Given *given, const Forward &forward) {
    Locked process;
    auto found = process->graph_runs.find(executable);
    if (found == process->graph_runs.end() || !given) return forward();
    GraphRun &run = *found->second;
    NodeParameters parameters{};
    memcpy(&parameters, given, std::min(sizeof parameters, sizeof *given));
    CheckedNode each(*process, handle, parameters, false);
    run.give_table(each);
    CUresult result = DRIVER(cuGraphExecKernelNodeSetParams_v2)(executable, handle, &each.checked);
    if (result != CUDA_SUCCESS) return result;
    if (!run.nodes.count(handle))  // The graph was updated from another, so the node that this replaces is not known.
        for (auto &[other, node] : run.nodes) node.uses.clear();
    run.nodes[handle] = each.summary;
    run.launches_of_group.clear();
    return changed(result, executable, handle,
                   [&](CUgraphNode own) { return DRIVER(cuGraphKernelNodeSetParams_v2)(own, &parameters); });
}

#undef cuGraphExecKernelNodeSetParams
ENTRY(cuGraphExecKernelNodeSetParams,
      (CUgraphExec executable, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *given), (executable, node, given)) {
    return update_node(executable, node, given, forward);
}
ENTRY(cuGraphExecKernelNodeSetParams_v2, (CUgraphExec executable, CUgraphNode node, const NodeParameters *given),
      (executable, node, given)) {
    return update_node(executable, node, given, forward);
}

// This is the start of CUgraphNodeParams, which older headers lack.
struct AnyNodeParameters {
    CUgraphNodeType type;
    int reserved[3];
    union {
        NodeParameters kernel;
        CUgraph child;
    };
};
ENTRY(cuGraphExecNodeSetParams, (CUgraphExec executable, CUgraphNode node, AnyNodeParameters *given),
      (executable, node, given)) {
    if (given && given->type == CU_GRAPH_NODE_TYPE_KERNEL)
        return update_node(executable, node, &given->kernel, forward);
    if (given && given->type == CU_GRAPH_NODE_TYPE_GRAPH) return update(executable, given->child, false, forward);
    static DriverFunction<CUresult (*)(CUgraphNode, AnyNodeParameters *)> set{driver_symbol("cuGraphNodeSetParams")};
    return changed(forward(), executable, node, [&](CUgraphNode own) { return set(own, given); });
}

ENTRY(cuGraphExecMemcpyNodeSetParams,
      (CUgraphExec executable, CUgraphNode node, const CUDA_MEMCPY3D *given, CUcontext context),
      (executable, node, given, context)) {
    auto apply = [&](CUgraphNode own) { return DRIVER(cuGraphMemcpyNodeSetParams)(own, given); };
    return changed(forward(), executable, node, apply);
}
ENTRY(cuGraphExecMemsetNodeSetParams,
      (CUgraphExec executable, CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *given, CUcontext context),
      (executable, node, given, context)) {
    auto apply = [&](CUgraphNode own) { return DRIVER(cuGraphMemsetNodeSetParams)(own, given); };
    return changed(forward(), executable, node, apply);
}
ENTRY(cuGraphNodeSetEnabled, (CUgraphExec executable, CUgraphNode node, u32 is_enabled),
      (executable, node, is_enabled)) {
    return changed(forward(), executable, node, [](CUgraphNode) { return CUDA_ERROR_NOT_SUPPORTED; });
}

ENTRY(cuGraphExecDestroy, (CUgraphExec executable), (executable)) {
    Locked()->graph_runs.erase(executable);  // Its table headers are not reused, since it may still be running.
    return forward();
}

// The bounds in a graph are fixed, so only the host can see that a buffer has been freed since.
inline void report_freed_arguments(Process &process, GraphRun &run) {
    if (std::exchange(run.frees_seen, process.allocations.frees) == process.allocations.frees) return;
    for (auto &[handle, node] : run.nodes) {
        for (NodeSummary::Use &use : node.uses) {
            const Allocation *row = process.allocations.rows.starting_at(use.base);
            if (!row || row->serial != use.serial || !row->freed_at) continue;
            process.channel.send(MESSAGE_STALE_POINTER,
                                 {node.group, use.slot, row->base, row->size, row->allocated_at, row->freed_at, false});
            use.serial = 0;
        }
    }
}

inline void update_tables(Process &process, GraphRun &run, CUstream stream) {
    for (auto &[context, header] : run.headers) {
        if (context->is_dead) continue;
        InContext in_context(context->handle);
        if (!current_table(process, *context) || header.upload == context->table_uploads) continue;
        header.upload = context->table_uploads;
        DRIVER(cuMemcpyHtoDAsync_v2)(header.address, &context->table_header, sizeof(Table), stream);
    }
}

inline void count_launches(Process &process, GraphRun &run, CUstream stream) {
    if (run.launches_of_group.empty()) {
        run.has_checked = run.has_unchecked = false;
        for (const auto &[handle, node] : run.nodes) {
            run.launches_of_group[node.group]++;
            (node.is_checked ? run.has_checked : run.has_unchecked) = true;
        }
    }
    for (auto [group, count] : run.launches_of_group)
        if (group < GROUPS) process.activity->launches[group] += count;
    u64 serial = count_launch(process, 0, stream, run.has_checked);
    if (run.has_unchecked) process.activity->latest_unchecked_serial = serial;
    note_signal(process, stream);  // It may record events.
    note_step(STREAM_STEP_ALL_ORDERED);
}

// The launches of one executable graph follow each other, whatever their streams.
inline CUresult run_in_steps(const Call &call, GraphRun &run, CUstream stream) {
    if (std::exchange(run.has_run_in_steps, true)) note_step(STREAM_STEP_EVENT_AWAITED, stream, (CUevent)&run);
    CUresult result = run.steps->run(call);
    note_step(STREAM_STEP_EVENT_RECORDED, stream, (CUevent)&run);
    return result;
}

STREAM_ENTRY(cuGraphLaunch, _ptsz, (CUgraphExec executable, CUstream stream), (executable, stream)) {
    std::shared_ptr<GraphRun> in_steps;
    {
        Locked process;
        if (auto found = process->graph_runs.find(executable); found != process->graph_runs.end()) {
            GraphRun &run = *found->second;
            report_freed_arguments(*process, run);
            if (run.steps && run.steps->prepare(*process, call.stream(stream))) {
                in_steps = found->second;
            } else {
                update_tables(*process, run, call.stream(stream));
                count_launches(*process, run, call.stream(stream));
            }
        }
    }
    return in_steps ? run_in_steps(call, *in_steps, call.stream(stream)) : noted(call, forward());
}

// ---- Capture ----

inline CUresult capture_begun(CUresult result) {
    constexpr size_t MOST_CAPTURED = 1 << 18;
    if (result != CUDA_SUCCESS) return result;
    Locked process;
    if (!process->open_captures && process->captured.size() > MOST_CAPTURED) process->captured.clear();
    process->open_captures++, process->capture_count++;
    return result;
}

#undef cuStreamBeginCapture
STREAM_ENTRY(cuStreamBeginCapture, _ptsz, (CUstream stream), (stream)) { return capture_begun(forward()); }
STREAM_ENTRY(cuStreamBeginCapture_v2, _ptsz, (CUstream stream, int mode), (stream, mode)) {
    return capture_begun(forward());
}
#undef cuStreamBeginCaptureToGraph
STREAM_ENTRY(cuStreamBeginCaptureToGraph, _ptsz,
             (CUstream stream, CUgraph graph, void *nodes, void *edges, size_t count, int mode),
             (stream, graph, nodes, edges, count, mode)) {
    return capture_begun(forward());
}
STREAM_ENTRY(cuStreamEndCapture, _ptsz, (CUstream stream, CUgraph *graph), (stream, graph)) {
    bool was_open = is_captured(*Locked(), call.stream(stream));
    CUresult result = forward();
    Locked process;
    if (was_open && !is_captured(*process, call.stream(stream))) process->open_captures--;
    return result;
}
