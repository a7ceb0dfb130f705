#include <fmt/format.h>
#include <nccl.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <sstream>
#include <utility>
#include <vector>

#include "engine/device/number_formats.hpp"
#include "tests/engine/cuda/doubles/doubles.hpp"

/// Ranks meet through files in DOUBLE_FOLDER. A message's name gives its channel, its place there and its sender.
struct ncclComm {
    std::string id;
    int rank = 0;
    int size = 0;
    int gpu = 0;
    std::vector<int> global_ranks;             ///< empty until all have joined
    std::set<std::string> connected_channels;  ///< a transfer's is for one peer and one direction
    int calls = 0;
    std::map<std::string, int> finished;  ///< by channel

    std::string path(const std::string& channel, int sender) {
        return fmt::format("{}/{}-{}-{}-from-{}.message", std::getenv("DOUBLE_FOLDER"), id, channel,
                           finished[channel], sender);
    }

    /// Does nothing if the message is already there.
    void post(const std::string& channel, const std::string& bytes) {
        const std::string name = path(channel, rank);
        if (std::filesystem::exists(name)) return;
        std::ofstream(name + ".part", std::ios::binary) << bytes;
        std::filesystem::rename(name + ".part", name);
    }

    std::optional<std::string> read(const std::string& channel, int sender) {
        std::ifstream file(path(channel, sender), std::ios::binary);
        return file ? std::optional((std::ostringstream() << file.rdbuf()).str()) : std::nullopt;
    }

    /// Every rank's bytes, once all have come.
    std::optional<std::vector<std::string>> meet(const std::string& bytes) {
        post("all", bytes);
        std::vector<std::string> all;
        for (int sender = 0; sender < size; ++sender) {
            std::optional<std::string> message = read("all", sender);
            if (!message) return std::nullopt;
            all.push_back(std::move(*message));
        }
        ++finished["all"];
        return all;
    }
};

namespace rankcast::doubles {
namespace {

struct Call {
    ncclComm_t communicator;
    cudaStream_t stream;
    Work work;
    std::string channel;  ///< empty for a collective
};

/// A group's transfers go on independently, except that those to or from one peer keep their order.
Work as_one_kernel(const std::vector<Call>& calls) {
    return [calls, left = std::make_shared<std::vector<Call>>()] {
        if (left->empty()) *left = calls;  // again at each launch of a graph
        std::set<std::string> blocked_channels;
        for (auto call = left->begin(); call != left->end();) {
            const bool has_ended = !blocked_channels.contains(call->channel) && call->work();
            if (!has_ended) blocked_channels.insert(call->channel);
            call = has_ended ? left->erase(call) : call + 1;
        }
        return left->empty();
    };
}

int group_depth = 0;
std::vector<Call> grouped_calls;
/// Like the thread that a non-blocking group starts, these reach their streams a little after the group's end.
std::vector<Call> launching_calls;
int polls_until_launch = 0;

bool is_in_progress(ncclComm_t communicator) {
    return communicator->global_ranks.empty() ||
           (!launching_calls.empty() && launching_calls.front().communicator == communicator);
}

ncclResult_t finish_joining(ncclComm& communicator) {
    const char* host = std::getenv("NCCL_HOSTID");
    const auto members = communicator.meet(
        fmt::format("{} GPU {} of {}", global_rank(), current_gpu(), host != nullptr ? host : ""));
    if (!members) return ncclInProgress;
    std::map<std::string, int> ranks_by_gpu;
    for (const std::string& member : *members) {
        if (++ranks_by_gpu[member.substr(member.find(' '))] > 1) return ncclInvalidUsage;
        communicator.global_ranks.push_back(std::stoi(member));
    }
    trace(fmt::format(R"({{"comm": "{}", "ranks": [{}]}})", communicator.id,
                      fmt::join(communicator.global_ranks, ", ")));
    return ncclSuccess;
}

/// What all parties to a call must agree on. It ends the call's messages.
struct Signature {
    std::string text;

    Signature(const char* kind, std::size_t count, cudaStream_t stream)
        : text(fmt::format("{} of {}, {}", kind, count, is_capturing(stream) ? "captured" : "not captured")) {}

    std::string after(const void* values, std::size_t count) const {
        return std::string(static_cast<const char*>(values), 2 * count) + text;
    }
    void require_of(const std::string& message, std::size_t count) const {
        require(message.size() == 2 * count + text.size() && message.ends_with(text),
                "the other rank also calls " + text);
    }
};

/// `peer` is that of a transfer.
ncclResult_t submit(const char* op, std::size_t count, ncclDataType_t type, std::optional<int> peer,
                    const Call& call) {
    ncclComm& communicator = *call.communicator;
    require(!is_in_progress(&communicator), "a communicator is not used while it is in progress");
    if (type != ncclBfloat16 || (peer && (*peer < 0 || *peer >= communicator.size))) return ncclInvalidArgument;
    if (communicator.connected_channels.insert(call.channel).second) {
        require(!is_capturing(call.stream), "connections are made before any capture");
        note("connect");
    }
    ++communicator.calls;
    ncclGroupStart();
    trace_op(fmt::format(R"("op": "{}", "comm": "{}", "count": {}{})", op, communicator.id, count,
                         peer ? fmt::format(R"(, "peer": {})", communicator.global_ranks[*peer]) : ""));
    grouped_calls.push_back(call);
    return ncclGroupEnd();
}

/// In place, `part` lies at `in_place_offset` in `whole`.
void require_buffers(const void* part, std::size_t part_count, const void* whole, std::size_t whole_count,
                     std::size_t in_place_offset) {
    const auto* part_start = static_cast<const char*>(part);
    const auto* whole_start = static_cast<const char*>(whole);
    require(is_gpu_memory(part, 2 * part_count) && is_gpu_memory(whole, 2 * whole_count),
            "NCCL's buffers hold their counts");
    require(part_start == whole_start + 2 * in_place_offset || part_start + 2 * part_count <= whole_start ||
                whole_start + 2 * whole_count <= part_start,
            "a collective's buffers are apart, or exactly in place");
}

/// Once all ranks have brought `count` values, `sums` gets the sums of those from `first` on.
bool reduce(ncclComm& communicator, const Signature& signature, const void* from, std::size_t count,
            std::size_t first, std::span<std::uint16_t> sums) {
    const auto parts = communicator.meet(signature.after(from, count));
    if (!parts) return false;
    for (const std::string& part : *parts) signature.require_of(part, count);
    for (std::size_t index = 0; index < sums.size(); ++index) {
        float sum = 0;
        for (const std::string& part : *parts)
            sum += read_value(reinterpret_cast<const std::byte*>(&part[2 * (first + index)]), StoredDtype::bf16);
        sums[index] = bf16_from_float(sum);
    }
    return true;
}

}  // namespace

bool nccl_is_launching() {
    return !launching_calls.empty();
}

}  // namespace rankcast::doubles

using namespace rankcast;
using namespace rankcast::doubles;

const char* ncclGetErrorString(ncclResult_t result) {
    return result == ncclRemoteError ? "remote process exited or there was a network error"
                                     : "an error of the double";
}

const char* ncclGetLastError(ncclComm_t /*communicator*/) {
    return "";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
    static int ids = 0;
    *id = {};
    fmt::format_to(id->internal, "{}.{}", getpid(), ids++);
    return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* communicator, int size, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
    if (rank < 0 || rank >= size || id.internal[0] == 0 || config->size != sizeof *config)
        return ncclInvalidArgument;
    require(config->blocking == 0, "only a non-blocking communicator can be aborted at any time");
    *communicator = new ncclComm{id.internal, rank, size, current_gpu()};
    if (setting("NCCL_RUNTIME_CONNECT", 1) == 0) (*communicator)->connected_channels.insert("");
    return ncclInProgress;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t communicator, ncclResult_t* state) {
    constexpr int calls_before_error = 40;
    if (communicator->global_ranks.empty()) {
        *state = finish_joining(*communicator);
        return ncclSuccess;
    }
    if (is_in_progress(communicator) && --polls_until_launch == 0) {
        const std::vector<Call> calls = std::exchange(launching_calls, {});
        enqueue(calls.front().stream, as_one_kernel(calls));
    }
    *state = is_in_progress(communicator) ? ncclInProgress : ncclSuccess;
    if (is_planted("remote-error") && global_rank() == 1 && communicator->calls > calls_before_error)
        *state = ncclRemoteError;
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t communicator) {
    require(current_gpu() == communicator->gpu, "a thread that aborts has chosen its GPU");
    require(live_graphs() == 0, "an abort waits for ever while a graph refers to its communicator");
    note("abort");
    return ncclSuccess;
}

ncclResult_t ncclGroupStart() {
    ++group_depth;
    trace_op(R"("op": "group_start")");
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
    if (group_depth == 0) return ncclInvalidUsage;
    trace_op(R"("op": "group_end")");
    if (--group_depth > 0 || grouped_calls.empty()) return ncclSuccess;
    require(!nccl_is_launching(), "one group is on its stream before the next ends");
    for (const Call& call : grouped_calls) {
        require(
            call.stream == grouped_calls.front().stream && call.communicator == grouped_calls.front().communicator,
            "a group has one stream and one communicator, as this double has no other kind");
    }
    launching_calls = std::exchange(grouped_calls, {});
    polls_until_launch = 2;
    return ncclInProgress;
}

ncclResult_t ncclAllReduce(const void* from, void* to, std::size_t count, ncclDataType_t type,
                           ncclRedOp_t reduction, ncclComm_t communicator, cudaStream_t stream) {
    if (reduction != ncclSum) return ncclInvalidArgument;
    require_buffers(from, count, to, count, 0);
    if (is_planted("short-count") && communicator->rank == 1) --count;
    const auto work = [=, signature = Signature("all_reduce", count, stream)] {
        return reduce(*communicator, signature, from, count, 0, std::span(static_cast<std::uint16_t*>(to), count));
    };
    return submit("all_reduce", count, type, {}, {communicator, stream, work});
}

ncclResult_t ncclReduceScatter(const void* from, void* to, std::size_t count, ncclDataType_t type,
                               ncclRedOp_t reduction, ncclComm_t communicator, cudaStream_t stream) {
    if (reduction != ncclSum) return ncclInvalidArgument;
    const std::size_t whole_count = count * communicator->size;
    const std::size_t first = count * communicator->rank;
    require_buffers(to, count, from, whole_count, first);
    const auto work = [=, signature = Signature("reduce_scatter", count, stream)] {
        return reduce(*communicator, signature, from, whole_count, first,
                      std::span(static_cast<std::uint16_t*>(to), count));
    };
    return submit("reduce_scatter", count, type, {}, {communicator, stream, work});
}

ncclResult_t ncclAllGather(const void* from, void* to, std::size_t count, ncclDataType_t type,
                           ncclComm_t communicator, cudaStream_t stream) {
    require_buffers(from, count, to, count * communicator->size, count * communicator->rank);
    const auto work = [=, signature = Signature("all_gather", count, stream)] {
        const auto parts = communicator->meet(signature.after(from, count));
        for (int rank = 0; parts && rank < communicator->size; ++rank) {
            signature.require_of((*parts)[rank], count);
            std::memcpy(static_cast<std::uint16_t*>(to) + rank * count, (*parts)[rank].data(), 2 * count);
        }
        return parts.has_value();
    };
    return submit("all_gather", count, type, {}, {communicator, stream, work});
}

/// NCCL promises no buffering, so a send ends only when the receiver has answered.
ncclResult_t ncclSend(const void* from, std::size_t count, ncclDataType_t type, int peer, ncclComm_t communicator,
                      cudaStream_t stream) {
    require(is_gpu_memory(from, 2 * count), "NCCL's buffers hold their counts");
    const std::string channel = fmt::format("{}to{}", communicator->rank, peer);
    const auto work = [=, signature = Signature("a transfer", count, stream)] {
        communicator->post(channel, signature.after(from, count));
        return communicator->read(channel, peer) && ++communicator->finished[channel] > 0;
    };
    return submit("send", count, type, peer, {communicator, stream, work, channel});
}

ncclResult_t ncclRecv(void* to, std::size_t count, ncclDataType_t type, int peer, ncclComm_t communicator,
                      cudaStream_t stream) {
    require(is_gpu_memory(to, 2 * count), "NCCL's buffers hold their counts");
    const std::string channel = fmt::format("{}to{}", peer, communicator->rank);
    const auto work = [=, signature = Signature("a transfer", count, stream)] {
        const std::optional<std::string> message = communicator->read(channel, peer);
        if (!message || (count > 1 && is_planted("lost-transfer"))) return false;
        signature.require_of(*message, count);
        std::memcpy(to, message->data(), 2 * count);
        communicator->post(channel, "received");
        ++communicator->finished[channel];
        return true;
    };
    return submit("recv", count, type, peer, {communicator, stream, work, channel});
}
