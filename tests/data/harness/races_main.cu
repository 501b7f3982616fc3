// Launches one kernel of the race suite once, for checkers that need a whole program.
// The launch shape comes from the command line, so that races.toml alone holds it.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <numeric>
#include <string>
#include <vector>

using Kernel = void (*)(int *, int *, int *, const int *, const int *, int);
static std::map<std::string, std::vector<Kernel>> pairs;

#define REGISTER(name) static const bool name##_known = pairs.insert({#name, {name<false>, name<true>}}).second;
#include "races.cu"

static void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "%s\n", cudaGetErrorString(error));
    exit(1);
}

static int *upload(const std::vector<int> &host) {
    int *device;
    check(cudaMalloc(&device, host.size() * sizeof(int)));
    check(cudaMemcpy(device, host.data(), host.size() * sizeof(int), cudaMemcpyHostToDevice));
    return device;
}

int main(int argc, char **argv) {
    if (argc != 11 || !pairs.count(argv[1])) {
        fprintf(stderr, "usage: %s NAME RACY GX GY GZ BX BY BZ SHARED ALIAS\nnames:", argv[0]);
        for (const auto &pair : pairs) fprintf(stderr, " %s", pair.first.c_str());
        fprintf(stderr, "\n");
        return 2;
    }
    auto number = [&](int i) { return atoi(argv[i]); };
    bool racy = number(2), alias = racy && number(10);
    dim3 grid(number(3), number(4), number(5)), block(number(6), number(7), number(8));

    const int n = 1024;
    std::vector<int> ramp(65536), zeros(65536), rows{0}, cols;
    std::iota(ramp.begin(), ramp.end(), 0);
    for (int v = 0; v < n; v++) {
        for (int k = 0; k < 1 + v * 7 % 40; k++) cols.push_back((v * 31 + k * k * 17 + k + 1) % n);
        rows.push_back(cols.size());
    }
    int *a = upload(ramp), *b = alias ? a : upload(zeros), *c = upload(zeros);
    pairs[argv[1]][racy]<<<grid, block, number(9)>>>(a, b, c, upload(rows), upload(cols), n);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
}
