// All that the front knows of this process. One lock guards it, and is not held while a kernel is launched or awaited.
#pragma once
#include <pthread.h>

#include <array>
#include <chrono>
#include <memory>
#include <mutex>
#include <set>

#include "allocations.h"
#include "stacks.h"

// The program or the library that an image came from. A library's kernels run as they are.
struct Owner {
    std::string path;
    bool is_library;
    u32 group = 0;  // All the launches of a library are one group.
};

// A fat binary, a cubin or PTX that the program has loaded.
struct Image {
    Owner *owner;
    u32 stack = 0;
    std::string_view data;  // empty for a library's, and for one that the front did not see being loaded
    std::string copy;       // holds the data, unless that is part of the owner's file
    std::string description;
    u32 number = 0;         // 0 until the supervisor has been sent it
    std::set<u32> contexts_with_variables;
};

// What a handle of a function or a kernel stands for.
struct Origin {
    std::shared_ptr<Image> image;
    std::string name{};
    CUkernel kernel = nullptr;  // set if the handle is a library's, which belongs to no context
    u64 attribute_changes = 1;
};

// The front's own resources in one context.
struct Context {
    CUcontext handle;
    u32 number = 0;  // 0 until a kernel of the user's needs the rest
    CUdevice device = 0;
    CUstream stream = nullptr;  // It waits for no other.
    Outbox *outbox = nullptr, *outbox_on_device = nullptr;
    CUdeviceptr tally = 0;
    int sees_host_memory = 0;
    int attachments = 0;  // cuCtxDetach destroys it only if none is left.
    bool is_dead = false, has_failed_setup = false;
    std::chrono::steady_clock::time_point next_collection{};
    // Kernels that are still running read older tables, so each new one is put after the last, in a ring.
    struct {
        CUdeviceptr start;
        u64 size, used;
    } ring{};
    CUdeviceptr table = 0;
    Table table_header{};
    u64 table_generation = 0, table_uploads = 0;
    std::vector<CUdeviceptr> spare_headers{};
    std::vector<CUstream> branch_streams{};  // for the branches of graphs that run in steps
};

// A kernel of the user's, in one context.
struct Kernel {
    u32 number;
    std::shared_ptr<Origin> origin;
    std::shared_ptr<Context> context;
    CUfunction original;
    KernelPlan plan{};
    std::vector<Parameter> parameters{}, pointers{};
    size_t tensor_map_count = 0;  // among the pointers
    u64 attribute_changes = 0;  // as they stood when the attributes were last copied to the checked function
    int allowed_shared = 0;
    std::set<std::string, std::less<>> good_signatures{};
};

struct WordsHash {
    template <size_t N> size_t operator()(const std::array<u64, N> &words) const {
        u64 hash = 0;
        for (u64 word : words) hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15ull + word;
        return hash;
    }
};

// What was known of a launch when it was captured. A pool may have reused the arguments' blocks since.
struct Captured {
    u64 capture;
    u32 stack;
    std::map<u32, Bounds> bounds;  // by the pointer's offset among the arguments
};

struct Stream {
    u32 number = 0;
    u64 signalled_serial = 0;  // Another stream could be waiting for its launches up to this one.
};

// What preparation.h keeps from one tracked launch to the next.
struct Preparations {
    std::array<u64, 3> state{};  // the context, the channel's news and the allocations' generation
    u64 version = 0;             // of the supervisor's shadows
    std::unordered_map<std::string, std::string> plans{};     // by a launch's group, stream and arguments
    std::unordered_map<CUdeviceptr, std::string> uploaded{};  // by address
};

struct GraphRun;

struct Process {
    std::recursive_mutex mutex;
    Channel channel;
    Stacks stacks{channel};
    Settings settings{};
    Activity *activity;

    Allocations allocations;
    std::deque<u64> quarantine;  // the bases of the allocations that are held back, oldest first
    u64 quarantined_bytes = 0;
    bool has_pools = false;
    std::unordered_map<std::string, TensorShape> tensor_maps;

    std::map<std::pair<std::string, bool>, Owner> owners;
    std::unordered_map<const void *, std::shared_ptr<Image>> images;    // by module or library
    std::unordered_map<const void *, std::shared_ptr<Origin>> origins;  // by function or kernel
    std::unordered_map<CUcontext, std::shared_ptr<Context>> contexts;
    std::unordered_map<std::array<u64, 3>, std::shared_ptr<Kernel>, WordsHash> kernels;
    std::unordered_map<std::array<u64, 4>, u32, WordsHash> groups;
    std::unordered_map<CUstream, Stream> streams;
    u32 image_count = 0, context_count = 0, kernel_count = 0, group_count = 0, stream_count = 0;
    u64 signalled_serial = 0;  // Any stream could be waiting for the launches up to this one.

    Preparations preparations;

    int open_captures = 0;
    u64 capture_count = 0;
    std::unordered_map<std::string, Captured> captured;
    std::unordered_map<CUgraphExec, std::shared_ptr<GraphRun>> graph_runs;

    Process() {
        SharedMemory shared(sizeof(Activity));
        activity = shared.address ? (Activity *)shared.address : new Activity{};
        channel.has_lost_contact = &activity->has_lost_contact;
        channel.connect();
        channel.ask(MESSAGE_HELLO, {}, {}, shared.file).copy((char *)&settings, sizeof settings);
    }

    // Returns a value for `allocated_at` or `freed_at`.
    u64 place(u32 stack) const { return activity->latest_serial << 32 | stack; }
    u64 place() { return place(stacks.here()); }

    void report_unchecked(u32 work, CUresult result = CUDA_SUCCESS) {
        channel.send(MESSAGE_UNCHECKED_WORK, {work, (u64)result});
    }
};

// The process is never destroyed, since the program's own destructors may still call the driver.
inline std::atomic<Process *> the_process{nullptr};
inline std::mutex process_creation;

// A forked child cannot use its parent's contexts, so it starts afresh.
inline void forget_parent() {
    if (Process *parent = the_process.exchange(nullptr)) parent->channel.close_after_fork();
}

inline Process &process() {
    if (Process *existing = the_process.load(std::memory_order_acquire)) return *existing;
    std::lock_guard<std::mutex> lock(process_creation);
    [[maybe_unused]] static int once = pthread_atfork(nullptr, nullptr, forget_parent);
    if (!the_process) the_process = new Process;
    return *the_process;
}

// Gives access to the process for as long as it lives.
class Locked {
  public:
    Locked() : own(process()), lock(own.mutex) {}
    Process *operator->() const { return &own; }
    Process &operator*() const { return own; }

  private:
    Process &own;
    std::lock_guard<std::recursive_mutex> lock;
};
