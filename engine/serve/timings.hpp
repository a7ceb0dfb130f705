#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "engine/core/operation.hpp"

/// What the real engine measures of itself, for the cost model to be fitted to and held against.
namespace rankcast {

/// Only `serve` takes `simulated`, and then no rank runs.
enum class Backend { cpu, cuda, simulated };
inline constexpr std::array<std::string_view, 3> backend_names{"cpu", "cuda", "simulated"};

/// `ends` are the embedding, the output head and sampling. `waiting` is all the rest of a run: other stages, the
/// front end, and having no work.
enum class Phase { attention, mlp, ends, collectives, waiting };
inline constexpr std::array<std::string_view, 5> phase_names{"attention", "mlp", "ends", "collectives", "waiting"};

/// By `Phase`.
using PhaseSeconds = std::array<double, phase_names.size()>;

inline Phase phase_of(const Op& op) {
    if (op.kind == OpKind::collective && op.payload != Payload::none) return Phase::collectives;
    if (op.kind != OpKind::compute) return Phase::waiting;
    if (op.kernel == Kernel::attention) return Phase::attention;
    const bool feeds_forward =
        op.kernel == Kernel::mlp || op.kernel == Kernel::route || op.kernel == Kernel::experts;
    return feeds_forward ? Phase::mlp : Phase::ends;
}

/// One compute operation of a whole model, on one rank.
struct KernelTiming {
    int shape = 0;  ///< in `cpu_timed_shapes` or `gpu_timed_shapes`
    Kernel kernel = Kernel::embed;
    BatchHeader batch;
    bool is_crowded = false;  ///< the host's other ranks ran the same meanwhile
    double seconds = 0;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(shape, kernel, batch, is_crowded, seconds);
    }
};

/// One matrix product by itself.
struct ProductTiming {
    std::int64_t outputs = 0;
    std::int64_t inputs = 0;
    int rows = 0;
    double seconds = 0;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(outputs, inputs, rows, seconds);
    }
};

struct HostTiming {
    double seconds = 0;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(seconds);
    }
};

/// One collective, or a send, among the first `ranks` GPUs of a cluster.
struct TransferTiming {
    Op op;  ///< its width is all that a rank contributes, in 16-bit values
    int ranks = 0;
    int nodes = 1;  ///< over which they are spread evenly
    double seconds = 0;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(op, ranks, nodes, seconds);
    }
};

inline Op transfer_of(OpKind kind, Collective collective, std::int64_t values) {
    return {.kind = kind,
            .collective = collective,
            .payload = Payload::layer_output,
            .width = static_cast<std::uint64_t>(values)};
}

/// One round of the microbenchmarks. Every round on a host has the same entries in the same order.
struct HardwareTimings {
    std::vector<KernelTiming> kernels;
    std::vector<TransferTiming> transfers;
    // Only of GPUs.
    std::vector<ProductTiming> products;
    std::vector<HostTiming> layer_launches;  ///< to queue one layer's kernels outside a graph
    std::vector<HostTiming> step_overheads;  ///< what a decode step takes beyond its kernels

    template <class Archive>
    void serialize(Archive& archive) {
        archive(kernels, transfers, products, layer_launches, step_overheads);
    }
};

}  // namespace rankcast
