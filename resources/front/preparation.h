// Makes the shadow memory ready for a launch under racecheck or initcheck. runtime/tracking.py plans that memory.
// A time loop repeats a few launches, so the plans are kept for as long as the supervisor would give them again.
#pragma once
#include <utility>

#include "kernels.h"

// Forgets the plans, and what the device was given for them, if anything has happened that could change them.
inline void drop_outdated_plans(Process &process, const Context &context, u64 version) {
    constexpr size_t MOST_PLANS = 64;
    Preparations &kept = process.preparations;
    std::array<u64, 3> state = {context.number, process.channel.news, process.allocations.generation};
    if (state != kept.state || version != kept.version || kept.plans.size() == MOST_PLANS) kept = {state, version};
}

// Returns the supervisor's answer to PREPARE_TRACKING, which is empty if the launch cannot be tracked.
inline std::string plan_for(Process &process, const Context &context, u32 group, u32 shared, CUstream stream,
                            Arguments &arguments) {
    Preparations &kept = process.preparations;
    StreamName name(stream);
    Channel::Words words = {group, shared, name.handle, name.is_blocking};
    std::string key = std::string(bytes_of(words.begin(), words.size())) + std::string(arguments.all());
    drop_outdated_plans(process, context, kept.version);
    if (auto found = kept.plans.find(key); found != kept.plans.end()) {
        note_step(STREAM_STEP_WORK, stream);
        return found->second;
    }
    std::vector<Buffer> rows = process.allocations.table();
    std::string payload = std::string(arguments.all()) + std::string(bytes_of(rows.data(), rows.size()));
    std::string plan = process.channel.ask(MESSAGE_PREPARE_TRACKING, words, payload);
    if (plan.empty()) {
        kept = {};
        return plan;
    }
    auto preparation = read_at<Preparation>(plan.data(), 0);
    drop_outdated_plans(process, context, preparation.version);
    if (preparation.can_repeat) kept.plans[key] = plan;
    return plan;
}

// Clears the shadow, uploads what the device does not have yet, and completes the launch's arguments.
inline CUresult prepare_tracking(Process &process, Context &context, u32 group, u32 shared, CUstream stream,
                                 Arguments &arguments) {
    u32 serial = std::exchange(arguments.launch().serial, 0);  // Launches that differ only in this share a plan.
    std::string plan = plan_for(process, context, group, shared, stream, arguments);
    if (plan.empty()) return CUDA_ERROR_UNKNOWN;
    auto preparation = read_at<Preparation>(plan.data(), 0);
    std::string_view table = std::string_view(plan).substr(sizeof preparation, preparation.table_bytes);
    plan.copy((char *)&arguments.launch(), plan.size(), sizeof preparation + table.size());
    arguments.launch().serial = serial;

    OutsideCapture outside_capture;
    CUresult result = CUDA_SUCCESS;
    bool has_queued_work = preparation.cleared_bytes;
    if (has_queued_work)
        result = DRIVER(cuMemsetD8Async)(preparation.shadow, 0, preparation.cleared_bytes, context.stream);
    auto upload = [&](CUdeviceptr address, std::string_view data) {
        std::string &present = process.preparations.uploaded[address];
        if (result || present == data) return;
        result = DRIVER(cuMemcpyHtoDAsync_v2)(address, data.data(), data.size(), context.stream);
        present = result ? "" : data, has_queued_work = true;
    };
    upload((CUdeviceptr)arguments.launch().table, table);
    upload(preparation.tracking_variable, bytes_of(&preparation.tracking));
    return result || !has_queued_work ? result : DRIVER(cuStreamSynchronize)(context.stream);
}
