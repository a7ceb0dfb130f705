#pragma once

#include <array>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/core/worker.hpp"

namespace rankcast {

/// An operation that involves other ranks, as one rank issued it.
struct LoggedOp {
    Op op;
    std::int64_t count = 0;
    std::int64_t position = 0;  ///< on its communicator
    int layer = 0;
    int kernels_before = 0;  ///< compute operations since the previous entry

    template <class Archive>
    void serialize(Archive& archive) {
        archive(op, count, position, layer, kernels_before);
    }
};

inline constexpr std::size_t short_log_entries = 256;
inline constexpr std::size_t long_log_entries = 65536;

/// A ring of one rank's latest operations.
class OperationLog {
public:
    explicit OperationLog(std::size_t capacity) : capacity_(capacity) {}

    /// Call it as the worker's operation begins, so that one that never ends is the last entry.
    void record(const Worker& worker);
    /// Likewise for an executor that takes a repeat whole: that stands for the operations of all its layers.
    void record_whole(Worker worker);

    /// The ring, after the last entry of each communicator that has none in it. Without those, a reader could not
    /// tell a rank that is long past an operation from one that never came to it.
    std::vector<LoggedOp> oldest_first() const;

private:
    std::size_t capacity_;
    std::vector<LoggedOp> ring_;
    std::size_t recorded_ = 0;
    int kernels_ = 0;
    /// By communicator, then for sends and for receives.
    static constexpr int sequences = communicator_count + 2;
    std::array<std::int64_t, sequences> positions_{};
    std::array<std::pair<std::size_t, LoggedOp>, sequences> latest_{};  ///< with the count recorded by then
};

/// The JSON Lines operation trace of docs/operation-traces.md. `logs` is by global rank.
std::string as_operation_trace(const std::vector<std::vector<LoggedOp>>& logs, const Layout& layout,
                               bool has_stopped = false);

struct TracedPool {
    Layout layout;
    bool exchanges_all_to_all = false;
};

/// The same where the ranks of a prefill pool may follow those of the first.
std::string as_operation_trace(const std::vector<std::vector<LoggedOp>>& logs, std::span<const TracedPool> pools,
                               bool has_stopped);

}  // namespace rankcast
