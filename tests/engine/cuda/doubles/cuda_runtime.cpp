#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "tests/engine/cuda/doubles/doubles.hpp"

struct CUgraph_st {
    std::vector<rankcast::doubles::Work> nodes;
    std::string name;
};

struct CUgraphExec_st {
    CUgraph_st graph;
    bool is_uploaded = false;
};

struct CUstream_st {
    std::deque<rankcast::doubles::Work> queue;
    std::unique_ptr<CUgraph_st> capture;
    bool is_capture_spoiled = false;
    bool is_awaited = false;
};

struct CUevent_st {
    cudaStream_t stream = nullptr;
    int unreached_records = 0;
};

namespace rankcast::doubles {
namespace {

std::map<const void*, int> shared_byte_grants;
/// The size of each allocation, by its address.
using Allocations = std::map<const char*, std::size_t>;

Allocations gpu_allocations;
Allocations pinned_allocations;
std::set<cudaStream_t> streams;
thread_local int gpu_in_use = 0;
int graph_count = 0;

bool holds(const Allocations& allocations, const void* address, std::size_t bytes) {
    const auto* start = static_cast<const char*>(address);
    auto after = allocations.upper_bound(start);
    return after != allocations.begin() && (--after, start + bytes <= after->first + after->second);
}

std::size_t total_bytes() {
    return std::size_t{1024} * 1024 * setting("DOUBLE_MEMORY_MIB", 96);
}

std::size_t free_bytes() {
    std::size_t bytes = total_bytes();
    for (const auto& [address, size] : gpu_allocations) bytes -= size;
    return bytes;
}

/// Calls that allocate, free or query fail during a capture, and so does the capture.
bool spoils_a_capture() {
    bool spoils = false;
    for (cudaStream_t stream : streams) spoils |= stream->is_capture_spoiled |= stream->capture != nullptr;
    return spoils;
}

bool run(cudaStream_t stream) {
    while (!stream->queue.empty() && stream->queue.front()()) stream->queue.pop_front();
    return stream->queue.empty();
}

cudaError_t allocate(Allocations& allocations, void** address, std::size_t bytes) {
    constexpr std::size_t alignment = 256;
    constexpr std::size_t most_poisoned_bytes = 1 << 22;
    if (spoils_a_capture()) return cudaErrorStreamCaptureUnsupported;
    if (&allocations == &gpu_allocations && bytes > free_bytes()) return cudaErrorMemoryAllocation;
    note("allocate");
    require(posix_memalign(address, alignment, std::max<std::size_t>(bytes, 1)) == 0, "the host has memory");
    std::memset(*address, 0xFF, std::min(bytes, most_poisoned_bytes));  // NaN in every format
    allocations[static_cast<const char*>(*address)] = bytes;
    return cudaSuccess;
}

cudaError_t release(Allocations& allocations, void* address) {
    if (spoils_a_capture()) return cudaErrorStreamCaptureUnsupported;
    note("free");
    for (cudaStream_t stream : streams) require(run(stream), "freeing waits for the GPU, so nothing may be stuck");
    require(allocations.erase(static_cast<const char*>(address)) == 1, "what is freed was allocated so");
    std::free(address);
    return cudaSuccess;
}

}  // namespace

bool is_gpu_memory(const void* address, std::size_t bytes) {
    return holds(gpu_allocations, address, bytes);
}

int current_gpu() {
    return gpu_in_use;
}

bool is_capturing(cudaStream_t stream) {
    return stream->capture != nullptr;
}

bool has_queued_work() {
    return std::any_of(streams.begin(), streams.end(), [](cudaStream_t stream) { return !stream->queue.empty(); });
}

int allowed_shared_bytes(const void* kernel) {
    constexpr int without_grant = 48 * 1024;
    return shared_byte_grants.contains(kernel) ? shared_byte_grants.at(kernel) : without_grant;
}

int live_graphs() {
    return graph_count;
}

cudaError_t enqueue(cudaStream_t stream, Work work) {
    require(streams.contains(stream), "work goes to a stream that was created, never to the default one");
    require(!nccl_is_launching(), "nothing is queued until a non-blocking NCCL call is on the stream");
    if (!stream->capture) {
        stream->queue.push_back(std::move(work));
        return cudaSuccess;
    }
    if (void* address = nullptr; is_planted("allocation-in-capture")) cudaMalloc(&address, 1);
    stream->capture->nodes.push_back(std::move(work));
    return stream->is_capture_spoiled ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
}

}  // namespace rankcast::doubles

using namespace rankcast::doubles;

const char* cudaGetErrorString(cudaError_t error) {
    if (error == cudaErrorStreamCaptureInvalidated)
        return "operation failed due to a previous error during capture";
    if (error == cudaErrorStreamCaptureUnsupported) return "operation not permitted when stream is capturing";
    return "an error of the double";
}

const char* cudaGetErrorName(cudaError_t /*error*/) {
    return "cudaError";
}

cudaError_t cudaDriverGetVersion(int* version) {
    *version = setting("DOUBLE_DRIVER", CUDART_VERSION);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
    if (setting("DOUBLE_DRIVER", CUDART_VERSION) / 1000 < CUDART_VERSION / 1000) return cudaErrorInsufficientDriver;
    *count = setting("DOUBLE_GPUS", 4);
    return *count > 0 ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int gpu) {
    if (gpu >= setting("DOUBLE_GPUS", 4)) return cudaErrorInvalidDevice;
    *properties = {"Double"};
    properties->uuid.bytes[7] = static_cast<char>(gpu);
    properties->major = setting("DOUBLE_MAJOR", 9);
    properties->multiProcessorCount = 2;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int gpu) {
    gpu_in_use = gpu;
    return gpu < setting("DOUBLE_GPUS", 4) ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaGetDevice(int* gpu) {
    *gpu = gpu_in_use;
    return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
    attributes->ptxVersion = setting("DOUBLE_CODE", 89);
    return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
    if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize && !is_planted("no-grant"))
        shared_byte_grants[kernel] = value;
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
    *free = free_bytes();
    *total = total_bytes();
    return cudaSuccess;
}

cudaError_t cudaMalloc(void** address, std::size_t bytes) {
    return allocate(gpu_allocations, address, bytes);
}

cudaError_t cudaMallocHost(void** address, std::size_t bytes) {
    return allocate(pinned_allocations, address, bytes);
}

cudaError_t cudaFree(void* address) {
    return release(gpu_allocations, address);
}

cudaError_t cudaFreeHost(void* address) {
    return release(pinned_allocations, address);
}

cudaError_t cudaMemsetAsync(void* address, int value, std::size_t bytes, cudaStream_t stream) {
    if (!is_gpu_memory(address, bytes)) return cudaErrorInvalidValue;
    return enqueue(stream, [=] { return std::memset(address, value, bytes), true; });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    require(holds(kind == cudaMemcpyHostToDevice ? pinned_allocations : gpu_allocations, from, bytes) &&
                holds(kind == cudaMemcpyDeviceToHost ? pinned_allocations : gpu_allocations, to, bytes),
            "a copy stays inside pinned or GPU memory, as its kind says");
    const std::string sent(static_cast<const char*>(from), kind == cudaMemcpyHostToDevice ? bytes : 0);
    return enqueue(stream, [=] {
        require(std::memcmp(sent.data(), from, sent.size()) == 0,
                "the host leaves memory alone until it is copied");
        std::memcpy(to, from, bytes);  // AddressSanitizer refuses an overlap, as CUDA does
        return true;
    });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
    streams.insert(*stream = new CUstream_st);
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    streams.erase(stream);
    delete stream;
    return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
    if (stream->capture && spoils_a_capture()) return cudaErrorStreamCaptureUnsupported;
    if (stream->queue.empty()) return cudaSuccess;
    if (!std::exchange(stream->is_awaited, true)) {
        note("wait");
        trace_op(R"("op": "sync")");
        return cudaErrorNotReady;
    }
    stream->is_awaited = !run(stream);
    return stream->is_awaited ? cudaErrorNotReady : cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
    *event = new CUevent_st;
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    delete event;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    require(!stream->capture, "an event that the host asks about is not recorded in a capture");
    *event = {stream, event->unreached_records + 1};
    return enqueue(stream, [event] { return --event->unreached_records, true; });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    if (spoils_a_capture()) return cudaErrorStreamCaptureUnsupported;
    if (event->stream != nullptr) run(event->stream);
    return event->unreached_records == 0 ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
    static int captures = 0;
    if (stream->capture) return cudaErrorIllegalState;
    stream->capture = std::make_unique<CUgraph_st>(CUgraph_st{{}, std::to_string(captures++)});
    trace_op(R"("op": "capture_begin", "graph": )" + stream->capture->name);
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
    if (!stream->capture) return cudaErrorIllegalState;
    require(!nccl_is_launching(), "a capture does not end until a non-blocking NCCL call is in it");
    trace_op(R"("op": "capture_end")");
    std::unique_ptr<CUgraph_st> captured = std::move(stream->capture);
    if (std::exchange(stream->is_capture_spoiled, false)) return cudaErrorStreamCaptureInvalidated;
    *graph = captured.release();
    ++graph_count;
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    delete graph;
    --graph_count;
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long /*flags*/) {
    note("instantiate");
    *executable = new CUgraphExec_st{*graph};
    ++graph_count;
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
    delete executable;
    --graph_count;
    return cudaSuccess;
}

cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t /*stream*/) {
    executable->is_uploaded = true;
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
    if (stream->capture && spoils_a_capture()) return cudaErrorStreamCaptureUnsupported;
    if (!std::exchange(executable->is_uploaded, true)) note("allocate");
    note("launch graph");
    trace_op(R"("op": "graph_launch", "graph": )" + executable->graph.name);
    for (const Work& node : executable->graph.nodes) enqueue(stream, node);
    return cudaSuccess;
}
