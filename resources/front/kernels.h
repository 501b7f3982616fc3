// Gets the checked version of a kernel from the supervisor, and builds the arguments of its launches.
#pragma once
#include "modules.h"
#include "tensor_maps.h"
#include "waits.h"

struct Shape {
    u32 grid[3], block[3], shared;

    u64 threads() const { return (u64)block[0] * block[1] * block[2]; }
};

inline bool is_library(const Origin &origin) { return origin.image->owner->is_library; }

inline void read_plan(Process &process, Kernel &kernel, const std::string &answer) {
    if (answer.size() < sizeof(KernelPlan)) return;
    const char *next = answer.data();
    auto take = [&](auto *items, size_t count) {
        if (count) memcpy((void *)items, next, count * sizeof *items);
        next += count * sizeof *items;
    };
    take(&kernel.plan, 1);
    kernel.parameters.resize(kernel.plan.parameter_count), kernel.pointers.resize(kernel.plan.pointer_count);
    std::vector<Span> variables(kernel.plan.variable_count);
    take(kernel.parameters.data(), kernel.parameters.size());
    take(kernel.pointers.data(), kernel.pointers.size());
    for (const Parameter &pointer : kernel.pointers) kernel.tensor_map_count += pointer.size == TENSOR_MAP_BYTES;
    take(variables.data(), variables.size());
    for (const Span &variable : variables)
        process.allocations.add_foreign(variable.base, variable.size, kernel.context->handle);
}

// Returns a kernel of the user's in the current context, or null if it cannot run there at all.
// Kernels that the driver launches from a graph cannot be followed for races, so they have a version of their own.
inline std::shared_ptr<Kernel> kernel_for(Process &process, const std::shared_ptr<Origin> &origin, CUfunction handle,
                                          bool is_for_graph) {
    is_for_graph = is_for_graph && process.settings.is_tracking;
    CUcontext current = current_context();
    std::array<u64, 3> key = {(u64)origin.get(), (u64)current, is_for_graph};
    if (auto found = process.kernels.find(key); found != process.kernels.end()) return found->second;

    std::shared_ptr<Context> context = context_of(process, current);
    if (!current) process.report_unchecked(UNCHECKED_WORK_NO_CONTEXT, CUDA_ERROR_INVALID_CONTEXT);
    if (context->is_dead || !set_up(process, *context)) return nullptr;
    CUfunction original = handle;
    CUmodule module = nullptr;
    if (origin->kernel && DRIVER(cuKernelGetFunction)(&original, origin->kernel)) original = nullptr;
    if (original) process.origins[original] = origin, DRIVER(cuFuncGetModule)(&module, original);
    auto kernel = std::make_shared<Kernel>(Kernel{++process.kernel_count, origin, context, original});
    u32 image = number_of(process, *origin->image);
    Channel::Words words = {kernel->number, context->number, image, (u64)original, (u64)module, is_for_graph};
    read_plan(process, *kernel, process.channel.ask(MESSAGE_KERNEL_USED, words, origin->name));
    return process.kernels[key] = kernel;
}

// Gives the checked function the attributes that the program has set on the original.
inline void copy_attributes(Kernel &kernel) {
    if (kernel.attribute_changes == kernel.origin->attribute_changes) return;
    kernel.attribute_changes = kernel.origin->attribute_changes;
    auto get = DRIVER(cuFuncGetAttribute);
    auto checked = (CUfunction)kernel.plan.checked;
    get(&kernel.allowed_shared, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kernel.original);
    for (auto attribute : {CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
                           CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
                           CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
                           CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE}) {
        int wanted, present;
        if (!get(&wanted, attribute, kernel.original) && !get(&present, attribute, checked) && wanted != present)
            DRIVER(cuFuncSetAttribute)(checked, attribute, wanted);
    }
}

// Says whether a launch can use the checked function. One that the original would refuse must fail as it always does.
inline bool can_check(Kernel &kernel, const Shape &shape) {
    if (!kernel.plan.checked) return false;
    copy_attributes(kernel);
    return shape.threads() <= kernel.plan.most_threads && shape.shared <= (u32)kernel.allowed_shared;
}

inline u32 group_of(Process &process, const Kernel &kernel, const Shape &shape, u32 stack) {
    const u32 *grid = shape.grid, *block = shape.block;
    std::array<u64, 4> key = {(u64)kernel.number << 32 | stack, (u64)grid[0] << 32 | grid[1],
                              (u64)grid[2] << 32 | block[0], (u64)block[1] << 32 | block[2]};
    auto [entry, is_new] = process.groups.try_emplace(key, process.group_count + 1);
    if (is_new) {
        process.group_count++;
        process.channel.send(MESSAGE_GROUP, {entry->second, kernel.number, stack, grid[0], grid[1], grid[2], block[0],
                                             block[1], block[2]});
    }
    return entry->second;
}

inline u32 group_of(Process &process, Owner &library) {
    if (!library.group)
        process.channel.send(MESSAGE_LIBRARY_GROUP, {library.group = ++process.group_count}, library.path);
    return library.group;
}

// The arguments of a checked launch: the kernel's own, the Launch, the Bounds of each pointer, and TensorShapes.
class Arguments {
  public:
    bool needs_table = false;

    // A launch has its arguments either as a list of pointers, or packed in a buffer that `extra` names.
    // Returns false if they do not fit the kernel.
    bool read(const Kernel &kernel, void **listed, void **extra) {
        own_bytes = kernel.plan.argument_bytes;
        size_t described = kernel.pointers.size() * sizeof(Bounds) + kernel.tensor_map_count * sizeof(TensorShape);
        words.assign((own_bytes + sizeof(Launch) + described) / 8, 0);
        addresses.reserve(kernel.parameters.size() + 1);
        for (const Parameter &parameter : kernel.parameters) addresses.push_back(bytes() + parameter.offset);
        addresses.push_back(&launch());
        if (!listed) return kernel.parameters.empty() || read_packed(kernel, extra);
        for (size_t k = 0; k < kernel.parameters.size(); k++) {
            if (!listed[k]) return false;
            memcpy(addresses[k], listed[k], kernel.parameters[k].size);
        }
        return true;
    }

    void copy_from(const Arguments &other) {
        needs_table = other.needs_table, own_bytes = other.own_bytes, words = other.words;
        addresses.clear();
        for (void *address : other.addresses) addresses.push_back(bytes() + ((char *)address - other.all().data()));
    }

    char *bytes() { return (char *)words.data(); }
    std::string_view own() { return {bytes(), own_bytes}; }
    std::string_view all() const { return bytes_of(words.data(), words.size()); }
    Launch &launch() { return *(Launch *)(bytes() + own_bytes); }
    Bounds *bounds() { return (Bounds *)(&launch() + 1); }
    u64 word_at(u32 offset) { return read_at<u64>(bytes(), offset); }
    void **list() { return addresses.data(); }  // The original function reads all but the last of these.

    // Fills in the Launch, but for its table, and the bounds. Calls `used(row, slot)` for each allocation.
    template <class Used> void add_checks(Process &process, const Kernel &kernel, u32 group, const Used &used) {
        const Context &context = *kernel.context;
        Launch &own = launch();
        own.group = group, own.outbox = context.outbox_on_device, own.tally = (Tally *)context.tally;
        own.argument_bytes = own_bytes, own.reserved = kernel.plan.reserved, own.frame_bytes = kernel.plan.frame_bytes;
        own.limit = process.settings.limit, own.sees_host_memory = context.sees_host_memory;
        needs_table = kernel.plan.needs_table;
        auto shape = (TensorShape *)(bounds() + kernel.pointers.size());
        for (u32 slot = 0; slot < kernel.pointers.size(); slot++) {
            Allocation *row;
            u64 pointer = word_at(kernel.pointers[slot].offset);
            if (kernel.pointers[slot].size == TENSOR_MAP_BYTES) {
                *shape = shape_of_map(process, bytes() + kernel.pointers[slot].offset);
                pointer = shape++->address;
            }
            bounds()[slot] = process.allocations.bounds_of(pointer, row);
            if (row) used(*row, slot);
            if (pointer && bounds()[slot].extent == EXTENT_NONE) needs_table = true;
        }
    }

  private:
    size_t own_bytes = 0;
    std::vector<u64> words;
    std::vector<void *> addresses;

    bool read_packed(const Kernel &kernel, void **extra) {
        const void *buffer = nullptr;
        size_t size = 0;
        for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
            if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = extra[1];
            if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *(size_t *)extra[1];
        }
        if (!buffer || size <= kernel.parameters.back().offset) return false;
        memcpy(bytes(), buffer, std::min(size, own_bytes));
        return true;
    }
};

// Counts a launch, and returns its serial.
inline u64 count_launch(Process &process, u32 group, CUstream stream, bool is_checked) {
    if (!is_checked && stream == CU_STREAM_LEGACY) note_step(STREAM_STEP_WORK);
    Activity &activity = *process.activity;
    u64 serial = activity.latest_serial + 1;
    __atomic_store_n(&activity.latest_serial, serial, __ATOMIC_RELAXED);
    (is_checked ? activity.latest_checked_serial : activity.latest_unchecked_serial) = serial;
    if (group < GROUPS) activity.launches[group]++;
    u32 stream_number = 0;
    if (stream == CU_STREAM_LEGACY) {
        process.signalled_serial = serial - 1;  // It waits for the other streams.
    } else {
        u32 &number = process.streams[stream].number;
        stream_number = number = number ? number : ++process.stream_count;
    }
    activity.recent_groups[serial % RECENT] = group, activity.recent_streams[serial % RECENT] = stream_number;
    return serial;
}

// Returns the key under which a captured launch is found again, once it is a node of a graph.
inline std::string capture_key(const Kernel &kernel, const Shape &shape, Arguments &arguments) {
    return std::string(bytes_of(&kernel.number)) + std::string(bytes_of(&shape)) + std::string(arguments.own());
}
