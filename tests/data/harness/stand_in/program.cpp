// A program for the stand-in driver. Its arguments are fill.cu's PTX and the name of what to do.
#include <cuda.h>
#include <signal.h>

#include <cstdio>
#include <fstream>
#include <iterator>
#include <map>
#include <string>
#include <thread>
#include <vector>

static CUfunction fill;

static CUdeviceptr floats(int count) {
    CUdeviceptr address;
    cuMemAlloc(&address, 4 * count);  // ALLOCATED
    return address;
}

static void launch(CUdeviceptr out, int threads, int n = 7, CUstream stream = nullptr) {
    void *arguments[] = {&out, &n};
    cuLaunchKernel(fill, 1, 1, 1, threads, 1, 1, 0, stream, arguments, nullptr);  // LAUNCHED
}

static void clean() {
    CUdeviceptr out = floats(64);
    launch(out, 64);
    float last;
    cuMemcpyDtoHAsync(&last, out + 4 * 63, 4, nullptr);
    printf("the last is %g\n", last);
    cuMemFree(out);
}

static void overrun() { launch(floats(100), 128); }

static void looked_up() {
    decltype(&cuLaunchKernel) start;
    cuGetProcAddress("cuLaunchKernel", (void **)&start, CUDA_VERSION, 0, nullptr);
    CUdeviceptr out = floats(100);
    int n = 7;
    void *arguments[] = {&out, &n};
    start(fill, 1, 1, 1, 128, 1, 1, 0, nullptr, arguments, nullptr);
}

static void freed() {
    CUdeviceptr out = floats(64);
    cuMemFree(out);  // FREED
    floats(64);
    launch(out, 64);
}

static void freed_in_another_stream() {
    CUstream first, second;
    CUdeviceptr out;
    cuStreamCreate(&first, CU_STREAM_NON_BLOCKING), cuStreamCreate(&second, CU_STREAM_NON_BLOCKING);
    cuMemAllocAsync(&out, 256, first);
    launch(out, 64, 7, first);
    cuMemFreeAsync(out, second);
}

static void long_copy() {
    char bytes[260] = {};
    cuMemcpyHtoDAsync(floats(64), bytes, sizeof bytes, nullptr);
}

static void threads() {
    std::vector<std::thread> all;
    for (int k = 0; k < 8; k++) {
        all.emplace_back([] {
            for (int round = 0; round < 200; round++) {
                CUdeviceptr out = floats(63);
                launch(out, 64);
                cuMemFree(out);
            }
        });
    }
    for (std::thread &each : all) each.join();
}

static void time_loop() {
    CUdeviceptr even = floats(64), odd = floats(64);
    for (int step = 0; step < 100; step++) {
        if (step == 90) cuMemFree(odd);
        launch(step % 2 ? odd : even, 64);
    }
}

// A graph that starts with one launch of `fill`. The parameters point to `out` and `n`, so it cannot be copied.
struct FillGraph {
    CUdeviceptr out;
    int n = 7;
    void *arguments[2] = {&out, &n};
    CUDA_KERNEL_NODE_PARAMS parameters;
    CUgraph graph;
    CUgraphNode kernel;

    explicit FillGraph(unsigned threads)
        : out(floats(threads)), parameters{fill, 1, 1, 1, threads, 1, 1, 0, arguments, nullptr, nullptr, nullptr} {
        cuGraphCreate(&graph, 0);
        cuGraphAddKernelNode(&kernel, graph, nullptr, 0, &parameters);
    }
    FillGraph(const FillGraph &) = delete;

    CUgraphExec instantiate() const {
        CUgraphExec executable;
        cuGraphInstantiateWithFlags(&executable, graph, 0);
        return executable;
    }
};

static void updated_graph() {
    FillGraph made(128);
    CUgraphExec executable = made.instantiate();
    cuGraphLaunch(executable, nullptr);
    made.out = floats(100);
    cuGraphExecKernelNodeSetParams(executable, made.kernel, &made.parameters);
    cuGraphLaunch(executable, nullptr);
}

static void captured_event() {
    CUstream stream;
    CUgraph graph;
    cuStreamCreate(&stream, 0);
    cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    cuEventRecord((CUevent)8, stream);
    cuStreamEndCapture(stream, &graph);
    clean();
}

enum class Flaw { NONE, MISSING_EDGE, DISABLED_NODE };

// A kernel is followed by three branches, of which two meet again before the first one's buffer is set a second time.
static void branched_graph(Flaw flaw) {
    FillGraph made(64);
    CUgraphNode kernel = made.kernel;
    CUdeviceptr first = floats(64), second = floats(64), third = floats(64);
    auto set = [&](CUdeviceptr buffer, const std::vector<CUgraphNode> &after) {
        CUDA_MEMSET_NODE_PARAMS bytes = {buffer, 0, 1, 1, 256, 1};
        CUgraphNode node;
        cuGraphAddMemsetNode(&node, made.graph, after.data(), after.size(), &bytes, nullptr);
        return node;
    };
    CUgraphNode sets_third = set(third, {kernel}), sets_second = set(second, {kernel}), sets_first = set(first, {kernel});
    set(first, {sets_second, flaw == Flaw::MISSING_EDGE ? sets_third : sets_first});
    CUgraphExec executable = made.instantiate();
    if (flaw == Flaw::DISABLED_NODE) cuGraphNodeSetEnabled(executable, sets_third, 0);
    for (int round = 0; round < 3; round++) {
        CUstream stream;
        cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
        cuGraphLaunch(executable, stream);
    }
}

static const std::map<std::string, void (*)()> ACTIONS = {
    {"clean", clean},
    {"overrun", overrun},
    {"looked-up", looked_up},
    {"freed", freed},
    {"freed-in-another-stream", freed_in_another_stream},
    {"long-copy", long_copy},
    {"threads", threads},
    {"time-loop", time_loop},
    {"updated-graph", updated_graph},
    {"captured-event", captured_event},
    {"branched-graph", [] { branched_graph(Flaw::NONE); }},
    {"missing-edge", [] { branched_graph(Flaw::MISSING_EDGE); }},
    {"disabled-node", [] { branched_graph(Flaw::DISABLED_NODE); }},
    {"large-block", [] { launch(floats(2048), 2048); }},
    {"killed", [] { overrun(), (void)raise(SIGKILL); }},
    {"killed-clean", [] { clean(), (void)raise(SIGKILL); }},
    {"hang", [] { launch(floats(100), 128, -1); }},
    {"dead-context", [] { launch(floats(100), 128, -2); }},
    {"nothing", [] {}},
};

int main(int, char **words) {
    if (cuInit(0)) return 1;
    std::ifstream file(words[1]);
    std::string ptx(std::istreambuf_iterator<char>(file), {});
    CUmodule module;
    cuModuleLoadData(&module, ptx.c_str());
    cuModuleGetFunction(&fill, module, "fill");
    ACTIONS.at(words[2])();
    cuCtxSynchronize();
}
