// Graphs with each sort of node that the harness runs by itself. With an argument, three of them have a fault.
#include <cooperative_groups.h>
#include <cublas_v2.h>

#include <cstdio>
#include <cstdlib>

#define MUST(call) if (int error = (call)) printf("line %d failed with %d\n", __LINE__, error), exit(1)
constexpr int N = 256, BYTES = N * sizeof(float);

__global__ void add(float *data, float amount) { data[threadIdx.x] += amount + threadIdx.x; }
__global__ void racy_after_fork(const float *in, float *out) { out[threadIdx.x] = in[threadIdx.x]; }
__global__ void reads_before_memset(const float *in, float *out) { out[threadIdx.x] = in[threadIdx.x]; }

template <bool is_ordered> __global__ void racy_in_block(float *data) {
    __shared__ float tile[N];
    tile[threadIdx.x] = data[threadIdx.x];
    if (is_ordered) __syncthreads();
    data[threadIdx.x] = tile[N - 1 - threadIdx.x];
}

__global__ void whole_grid(float *data) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float other = data[N - 1 - i];
    cooperative_groups::this_grid().sync();
    data[i] = other + 1;
}

__global__ void in_cluster(float *data) {
    data[blockIdx.x * blockDim.x + threadIdx.x] += cooperative_groups::this_cluster().num_blocks();
}

static cudaStream_t stream, side;
static double checksum;

static float *unwritten() {
    float *memory;
    MUST(cudaMalloc(&memory, BYTES));
    return memory;
}

static float *zeros() {
    float *memory = unwritten();
    MUST(cudaMemset(memory, 0, BYTES));
    MUST(cudaDeviceSynchronize());
    return memory;
}

static void add_to_checksum(const float *memory) {
    float host[N];
    MUST(cudaMemcpy(host, memory, BYTES, cudaMemcpyDefault));
    for (int i = 0; i < N; i++) checksum += (i % 7 + 1) * (double)host[i];
}

template <class Work> static cudaGraph_t capture(Work work) {
    cudaGraph_t graph;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    MUST(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static cudaGraphExec_t run_twice(cudaGraph_t graph) {
    cudaGraphExec_t executable;
    MUST(cudaGraphInstantiate(&executable, graph, 0));
    MUST(cudaGraphLaunch(executable, stream));
    MUST(cudaGraphLaunch(executable, side));
    MUST(cudaDeviceSynchronize());
    return executable;
}

static void hand_over(cudaStream_t from, cudaStream_t to) {
    cudaEvent_t event;
    MUST(cudaEventCreate(&event));
    MUST(cudaEventRecord(event, from));
    MUST(cudaStreamWaitEvent(to, event));
}

static void copies(bool is_correct) {
    float *in = unwritten(), *out = unwritten(), *rows = unwritten(), *host;
    MUST(cudaMallocHost(&host, BYTES));
    for (int i = 0; i < N; i++) host[i] = i;
    run_twice(capture([&] {
        MUST(cudaMemcpyAsync(in, host, BYTES, cudaMemcpyHostToDevice, stream));
        if (is_correct) racy_in_block<true><<<1, N, 0, stream>>>(in);
        else racy_in_block<false><<<1, N, 0, stream>>>(in);
        MUST(cudaMemsetAsync(rows, 0, BYTES, stream));
        MUST(cudaMemset2DAsync(rows, 128, 0x3c, 32, 8, stream));
        MUST(cudaMemcpy2DAsync(rows + 16, 128, in, 64, 64, 8, cudaMemcpyDeviceToDevice, stream));
        MUST(cudaMemcpyAsync(out, rows, BYTES, cudaMemcpyDeviceToDevice, stream));
        add<<<1, N, 0, stream>>>(out, 1);
        MUST(cudaMemcpyAsync(host + 4, out + 8, BYTES / 2, cudaMemcpyDeviceToHost, stream));
    }));
    add_to_checksum(host);

    in = unwritten();
    run_twice(capture([&] {
        if (is_correct) MUST(cudaMemsetAsync(in, 0, BYTES, stream));
        reads_before_memset<<<1, N, 0, stream>>>(in, out);
        MUST(cudaMemsetAsync(in, 0, BYTES, stream));
    }));
}

static void branches(bool is_correct) {
    float *left = zeros(), *right = zeros(), *out = zeros();
    run_twice(capture([&] {
        for (int round = 0; round < 100; round++) {
            hand_over(stream, side);
            add<<<1, N, 0, stream>>>(left, 1), add<<<1, N, 0, side>>>(right, 2);
            if (is_correct) hand_over(side, stream);
            racy_after_fork<<<1, N, 0, stream>>>(right, out);
            hand_over(side, stream);
        }
    }));
    add_to_checksum(left), add_to_checksum(out);
}

static void special_launches() {
    float *data = zeros(), *scaled = zeros(), two = 2;
    cublasHandle_t blas;
    MUST(cublasCreate(&blas));
    MUST(cublasSetStream(blas, stream));
    run_twice(capture([&] {
        void *arguments[] = {&data};
        MUST(cudaLaunchCooperativeKernel((void *)whole_grid, 4, N / 4, arguments, 0, stream));
        cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
        cluster.val.clusterDim = {2, 1, 1};
        cudaLaunchConfig_t config = {4, N / 4, 0, stream, &cluster, 1};
        MUST(cudaLaunchKernelEx(&config, in_cluster, data));
        MUST(cublasSaxpy(blas, N, &two, data, 1, scaled, 1));
        add<<<1, N, 0, stream>>>(scaled, 1);
    }));
    add_to_checksum(scaled);
}

static void updates() {
    float *data = zeros(), *other = zeros(), amount = 3;
    void *arguments[] = {&data, &amount};
    cudaKernelNodeParams launch = {(void *)add, 1, N, 0, arguments, nullptr};
    cudaMemsetParams fill = {data, 0, 0x3f800000, 4, N, 1};
    cudaGraph_t graph, child = capture([&] { add<<<1, N, 0, stream>>>(data, 5); });
    cudaGraphNode_t sets, adds, nested, copies;
    MUST(cudaGraphCreate(&graph, 0));
    MUST(cudaGraphAddMemsetNode(&sets, graph, nullptr, 0, &fill));
    MUST(cudaGraphAddKernelNode(&adds, graph, &sets, 1, &launch));
    MUST(cudaGraphAddChildGraphNode(&nested, graph, &adds, 1, child));
    MUST(cudaGraphAddMemcpyNode1D(&copies, graph, &nested, 1, other, data, BYTES / 2, cudaMemcpyDeviceToDevice));
    cudaGraphExec_t executable = run_twice(graph);
    add_to_checksum(other);

    amount = 11, fill.value = 0x40000000;
    MUST(cudaGraphExecKernelNodeSetParams(executable, adds, &launch));
    MUST(cudaGraphExecMemsetNodeSetParams(executable, sets, &fill));
    MUST(cudaGraphExecMemcpyNodeSetParams1D(executable, copies, other, data, BYTES, cudaMemcpyDeviceToDevice));
    MUST(cudaGraphLaunch(executable, nullptr));
    add_to_checksum(other);
    MUST(cudaGraphExecDestroy(executable));
}

int main(int count, char **) {
    MUST(cudaStreamCreate(&stream));
    MUST(cudaStreamCreate(&side));
    copies(count == 1);
    branches(count == 1);
    special_launches();
    updates();
    printf("result %.17g\n", checksum);
}
