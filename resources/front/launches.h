// Launches the checked version of a kernel in its place, and does not wait for it.
#pragma once
#include <utility>

#include "preparation.h"

// What an adapter knows of the calling thread's next launch. The adapter owns the memory.
struct LaunchDescription {
    const View *views;
    size_t view_count;
    const char *signature;
};
inline thread_local LaunchDescription launch_description{};

// One call of cuLaunchKernel or its like. `Start` makes that call with a function, shared bytes and arguments.
template <class Start> class LaunchCall {
  public:
    LaunchCall(const Call &call, CUfunction function, const Shape &shape, CUstream stream, void **listed, void **extra,
               const Start &start)
        : call(call), function(function), shape(shape), stream(call.stream(stream)), listed(listed), extra(extra),
          start(start) {}

    CUresult run() {
        Route route = choose_route(*Locked());
        return take(route);
    }

    // Makes a launch whose checks were settled earlier, as those of a graph's node are.
    CUresult run_tracked(const std::shared_ptr<Kernel> &tracked, u32 its_group, const Arguments &with_checks) {
        kernel = tracked, group = its_group;
        arguments.copy_from(with_checks);
        arguments.launch().serial = count_launch(*Locked(), group, stream, true);
        return take(Route::TRACKED);
    }

  private:
    enum class Route { AS_IT_IS, CHECKED, TRACKED, REFUSED };
    const Call &call;
    CUfunction function;
    const Shape &shape;
    CUstream stream;
    void **listed, **extra;
    const Start &start;
    std::shared_ptr<Kernel> kernel;
    u32 group = 0;
    Arguments arguments;

    CUresult take(Route route) {
        if (route == Route::REFUSED) return CUDA_ERROR_INVALID_VALUE;
        if (route == Route::AS_IT_IS) {
            CUresult result = start(function, shape.shared, listed, extra);
            return result == CUDA_SUCCESS ? result : failed(result, result);
        }
        CUresult result = route == Route::TRACKED ? start_tracked() : start_checked();
        if (result == CUDA_SUCCESS || kills_context(result)) return noted(call, result);
        return failed(result, start(function, shape.shared, listed, extra));
    }

    Route choose_route(Process &process) {
        LaunchDescription description = std::exchange(launch_description, {});
        bool is_for_graph = is_captured(process, stream);
        std::shared_ptr<Origin> origin = origin_of(process, function);
        if (!origin && !function) return Route::AS_IT_IS;
        if (!origin) origin = process.origins[function] = std::make_shared<Origin>(Origin{callers_image(process)});
        if (is_library(*origin)) {
            note_library_launch(process, origin, is_for_graph);
            return Route::AS_IT_IS;
        }
        kernel = kernel_for(process, origin, function, is_for_graph);
        if (!kernel) return Route::AS_IT_IS;
        u32 stack = process.stacks.here();
        group = group_of(process, *kernel, shape, stack);
        bool is_checked = can_check(*kernel, shape);
        if (is_checked && !has_good_signature(process, description.signature)) return Route::REFUSED;
        is_checked = is_checked && arguments.read(*kernel, listed, extra);
        u64 serial = is_for_graph ? 0 : count_launch(process, group, stream, is_checked);
        if (!is_checked) return Route::AS_IT_IS;

        arguments.add_checks(process, *kernel, group, [&](Allocation &row, u32 slot) {
            if (serial) row.use = {stream, serial, group, slot};
        });
        arguments.launch().serial = serial;
        for (size_t k = 0; k < description.view_count; k++) narrow_to(description.views[k]);
        if (is_for_graph) {  // The graph gets its checks when it is instantiated.
            remember_capture(process, stack);
            return Route::AS_IT_IS;
        }
        return process.settings.is_tracking ? Route::TRACKED : Route::CHECKED;
    }

    void note_library_launch(Process &process, const std::shared_ptr<Origin> &origin, bool is_for_graph) {
        CUfunction in_context;  // A graph's node may name this instead of the kernel.
        if (!is_for_graph) count_launch(process, group_of(process, *origin->image->owner), stream, false);
        else if (origin->kernel && !DRIVER(cuKernelGetFunction)(&in_context, origin->kernel))
            process.origins[in_context] = origin;
    }

    bool has_good_signature(Process &process, const char *signature) {
        if (!signature || kernel->good_signatures.count(signature)) return true;
        if (process.channel.ask(MESSAGE_CHECK_ARGUMENTS, {group}, signature) == std::string(1, '\0')) return false;
        kernel->good_signatures.insert(signature);
        return true;
    }

    void narrow_to(const View &view) {
        for (size_t slot = 0; slot < kernel->pointers.size(); slot++) {
            Bounds &bounds = arguments.bounds()[slot];
            u64 low = std::max(view.low, bounds.low), high = std::min(view.high, bounds.high);
            if (kernel->pointers[slot].offset != view.offset || low >= high || high - low == bounds.size) continue;
            bounds.outer_low = bounds.low, bounds.outer_high = bounds.high;
            bounds.low = low, bounds.high = bounds.fast_high = high, bounds.size = high - low;
            bounds.extent = EXTENT_VIEW;
        }
    }

    // If one capture has two launches that look alike, each pointer gets the wider of its bounds.
    void remember_capture(Process &process, u32 stack) {
        Captured &captured = process.captured[capture_key(*kernel, shape, arguments)];
        if (captured.capture != process.capture_count) captured.bounds.clear();
        captured.capture = process.capture_count, captured.stack = stack;
        for (size_t slot = 0; slot < kernel->pointers.size(); slot++) {
            Bounds &kept = captured.bounds[kernel->pointers[slot].offset];
            if (arguments.bounds()[slot].size >= kept.size) kept = arguments.bounds()[slot];
        }
    }

    CUresult start_checked() {
        if (arguments.needs_table && !arguments.launch().table) {
            arguments.launch().table = current_table(*Locked(), *kernel->context);
            if (!arguments.launch().table) return CUDA_ERROR_OUT_OF_MEMORY;
        }
        auto checked = (CUfunction)kernel->plan.checked;
        u32 shared = shape.shared + arguments.launch().reserved;
        if (!kernel->plan.needs_cooperative_launch) return start(checked, shared, arguments.list(), nullptr);
        const u32 *grid = shape.grid, *block = shape.block;
        return DRIVER(cuLaunchCooperativeKernel)(checked, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                                 shared, stream, arguments.list());
    }

    // Under racecheck and initcheck the launches share one shadow memory, so each ends before the next begins.
    CUresult start_tracked() {
        Locked process;
        CUresult result = prepare_tracking(*process, *kernel->context, group, shape.shared, stream, arguments);
        if (result == CUDA_SUCCESS) result = start_checked();
        if (result != CUDA_SUCCESS) return result;
        OutsideCapture outside_capture;
        waiting(call, [&] { return DRIVER(cuStreamSynchronize)(stream); });
        return result;  // As without the harness, a later call tells the program of a dead context.
    }

    // `original` is what became of the launch as the program made it.
    CUresult failed(CUresult result, CUresult original) {
        if (kills_context(original)) return noted(call, original);
        if (!group) return original;
        Locked process;
        if (group < GROUPS && process->activity->launches[group]) process->activity->launches[group]--;
        process->channel.ask(MESSAGE_LAUNCH_FAILED, {group, (u64)result, (u64)original, shape.shared});
        return original;
    }
};

STREAM_ENTRY(cuLaunchKernel, _ptsz,
             (CUfunction function, u32 gx, u32 gy, u32 gz, u32 bx, u32 by, u32 bz, u32 shared, CUstream stream,
              void **listed, void **extra),
             (function, gx, gy, gz, bx, by, bz, shared, stream, listed, extra)) {
    auto start = [&](CUfunction chosen, u32 bytes, void **list, void **packed) {
        return real(chosen, gx, gy, gz, bx, by, bz, bytes, stream, list, packed);
    };
    return LaunchCall(call, function, {{gx, gy, gz}, {bx, by, bz}, shared}, stream, listed, extra, start).run();
}

STREAM_ENTRY(cuLaunchCooperativeKernel, _ptsz,
             (CUfunction function, u32 gx, u32 gy, u32 gz, u32 bx, u32 by, u32 bz, u32 shared, CUstream stream,
              void **listed),
             (function, gx, gy, gz, bx, by, bz, shared, stream, listed)) {
    auto start = [&](CUfunction chosen, u32 bytes, void **list, void **) {
        return real(chosen, gx, gy, gz, bx, by, bz, bytes, stream, list);
    };
    return LaunchCall(call, function, {{gx, gy, gz}, {bx, by, bz}, shared}, stream, listed, nullptr, start).run();
}

// CUlaunchConfig and the parameters of a graph's node name these fields alike.
template <class Fields> Shape shape_of(const Fields &f) {
    return {{f.gridDimX, f.gridDimY, f.gridDimZ}, {f.blockDimX, f.blockDimY, f.blockDimZ}, f.sharedMemBytes};
}

STREAM_ENTRY(cuLaunchKernelEx, _ptsz, (const CUlaunchConfig *config, CUfunction function, void **listed, void **extra),
             (config, function, listed, extra)) {
    if (!config) return forward();
    auto start = [&](CUfunction chosen, u32 bytes, void **list, void **packed) {
        CUlaunchConfig changed = *config;
        changed.sharedMemBytes = bytes;
        return real(&changed, chosen, list, packed);
    };
    return LaunchCall(call, function, shape_of(*config), config->hStream, listed, extra, start).run();
}

inline CUresult old_launch(CUresult result) {
    Locked()->report_unchecked(UNCHECKED_WORK_OLD_LAUNCH_CALL);
    return result;
}

ENTRY(cuLaunch, (CUfunction function), (function)) { return old_launch(forward()); }
ENTRY(cuLaunchGrid, (CUfunction function, int x, int y), (function, x, y)) { return old_launch(forward()); }
ENTRY(cuLaunchGridAsync, (CUfunction function, int x, int y, CUstream stream), (function, x, y, stream)) {
    return old_launch(forward());
}
ENTRY(cuLaunchCooperativeKernelMultiDevice, (void *launches, u32 count, u32 flags), (launches, count, flags)) {
    return old_launch(forward());
}

// ---- Occupancy ----

// Blocks that wait for each other must all run at once, so their number must suit the checked kernel too.
// `ask(function, more shared bytes, &answer)` asks the driver. Other kernels get the answer that they always do.
template <class Ask> CUresult fitted_to_checks(CUresult result, CUfunction function, int *answer, const Ask &ask) {
    if (result != CUDA_SUCCESS) return result;
    Locked process;
    std::shared_ptr<Origin> origin = origin_of(*process, function);
    if (!origin || is_library(*origin)) return result;
    std::shared_ptr<Kernel> kernel = kernel_for(*process, origin, function, false);
    if (!kernel || !kernel->plan.checked || !kernel->plan.waits_for_blocks) return result;
    copy_attributes(*kernel);
    int with_checks = 0;
    if (!ask((CUfunction)kernel->plan.checked, kernel->plan.reserved, &with_checks) && with_checks)
        *answer = std::min(*answer, with_checks);
    return result;
}

inline CUresult fitted_blocks(CUresult result, CUfunction function, int *blocks, int threads, size_t shared) {
    return fitted_to_checks(result, function, blocks, [&](CUfunction checked, u32 more, int *answer) {
        return DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor)(answer, checked, threads, shared + more);
    });
}

inline CUresult fitted_grid(CUresult result, CUfunction function, int *grid, const int *threads,
                            CUoccupancyB2DSize shared_for, size_t shared) {
    return fitted_to_checks(result, function, grid, [&](CUfunction checked, u32 more, int *answer) {
        int processors = 0;
        CUdevice device = 0;
        DRIVER(cuCtxGetDevice)(&device);
        DRIVER(cuDeviceGetAttribute)(&processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
        size_t bytes = (shared_for ? shared_for(*threads) : shared) + more;
        CUresult asked = DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor)(answer, checked, *threads, bytes);
        *answer *= processors;
        return asked;
    });
}

ENTRY(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *blocks, CUfunction function, int threads, size_t shared),
      (blocks, function, threads, shared)) {
    return fitted_blocks(forward(), function, blocks, threads, shared);
}
ENTRY(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
      (int *blocks, CUfunction function, int threads, size_t shared, u32 flags),
      (blocks, function, threads, shared, flags)) {
    return fitted_blocks(forward(), function, blocks, threads, shared);
}
ENTRY(cuOccupancyMaxPotentialBlockSize,
      (int *grid, int *threads, CUfunction function, CUoccupancyB2DSize shared_for, size_t shared, int limit),
      (grid, threads, function, shared_for, shared, limit)) {
    return fitted_grid(forward(), function, grid, threads, shared_for, shared);
}
ENTRY(cuOccupancyMaxPotentialBlockSizeWithFlags,
      (int *grid, int *threads, CUfunction function, CUoccupancyB2DSize shared_for, size_t shared, int limit,
       u32 flags),
      (grid, threads, function, shared_for, shared, limit, flags)) {
    return fitted_grid(forward(), function, grid, threads, shared_for, shared);
}
ENTRY(cuOccupancyMaxActiveClusters, (int *clusters, CUfunction function, const CUlaunchConfig *config),
      (clusters, function, config)) {
    return fitted_to_checks(forward(), function, clusters, [&](CUfunction checked, u32 more, int *answer) {
        CUlaunchConfig changed = *config;
        changed.sharedMemBytes += more;
        return real(answer, checked, &changed);
    });
}
