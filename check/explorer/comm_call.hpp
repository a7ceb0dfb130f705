#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rankcast {

/// `create` and `agree` are meetings of hosts. The others run on a GPU.
enum class CallKind : std::uint8_t {
    all_reduce,
    all_gather,
    reduce_scatter,
    all_to_all,
    barrier,
    broadcast,
    reduce,
    gather,
    scatter,
    send,
    recv,
    create,
    agree,
};
inline constexpr std::array<std::string_view, 13> call_kind_names{
    "all_reduce", "all_gather", "reduce_scatter", "all_to_all", "barrier", "broadcast", "reduce",
    "gather",     "scatter",    "send",           "recv",       "set-up",  "agreement"};

/// Whether PyTorch's records of such a call give one size on all ranks. In the other kinds it may rightly differ.
inline bool has_one_size(CallKind kind) {
    return kind != CallKind::all_to_all && kind != CallKind::gather && kind != CallKind::scatter &&
           kind != CallKind::barrier;
}

/// Of values or of calls. Its bytes, and sums of a few, still fit in 64 bits.
inline constexpr std::int64_t largest_call_count = std::int64_t{1} << 56;

enum class ValueType : std::uint8_t {
    bf16,
    fp16,
    fp32,
    fp64,
    fp8,
    fp8_e5m2,
    int8,
    uint8,
    int32,
    uint32,
    int64,
    uint64
};
inline constexpr std::array<std::string_view, 12> value_type_names{
    "bf16", "fp16", "fp32", "fp64", "fp8", "fp8_e5m2", "int8", "uint8", "int32", "uint32", "int64", "uint64"};

/// Also by NCCL's and PyTorch's names for it.
std::optional<ValueType> find_value_type(std::string_view name);

enum class Reduction : std::uint8_t { unrecorded, sum, product, min, max, avg, premul_sum, band, bor, bxor };
inline constexpr std::array<std::string_view, 10> reduction_names{"",    "sum",        "product", "min", "max",
                                                                  "avg", "premul_sum", "band",    "bor", "bxor"};

/// One rank's call to the communication library.
struct CommCall {
    static constexpr std::int64_t unrecorded = -1;

    CallKind kind = CallKind::barrier;
    ValueType type = ValueType::bf16;
    Reduction reduction = Reduction::unrecorded;
    bool is_by_hosts = false;  ///< as its communicator is
    int communicator = 0;
    int peer = -1;     ///< or the root
    int channel = -1;  ///< of a transfer: one for each communicator, sender and receiver
    int tag = 0;       ///< the graph that captured it, or an agreement's name; 0 for neither
    int origin = 0;    ///< where it was written, for explanations only
    std::int64_t count = unrecorded;

    bool is_transfer() const { return kind == CallKind::send || kind == CallKind::recv; }
    bool is_meeting_of_hosts() const { return kind == CallKind::create || kind == CallKind::agree; }
    bool takes_gpu() const { return !is_by_hosts && !is_meeting_of_hosts(); }
    bool has_root() const { return kind >= CallKind::broadcast && kind <= CallKind::scatter; }
    /// At least 1, so that no buffer holds messages without end.
    std::int64_t bytes() const;
};

/// Whether two calls that have met may run together.
inline bool calls_agree(const CommCall& first, const CommCall& second) {
    return (first.is_transfer() || (first.kind == second.kind && first.peer == second.peer)) &&
           first.count == second.count && first.type == second.type && first.reduction == second.reduction &&
           first.tag == second.tag;
}

struct RankCall {
    int rank = 0;
    CommCall call;
};

struct CommGroup {
    std::string name;
    std::vector<int> ranks;  ///< ascending
    bool is_lazy = false;
    bool is_by_hosts = false;  ///< as Gloo's: its calls need no GPU, and its sends are not buffered
};

/// Who can talk to whom.
struct CommWorld {
    int ranks = 0;
    int channels = 0;
    std::vector<CommGroup> communicators;
};

}  // namespace rankcast
