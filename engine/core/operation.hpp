#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "engine/core/batch.hpp"

namespace rankcast {

enum class OpKind : std::uint8_t {
    compute,
    collective,
    send,     ///< to the same TP position in the next stage; it ends only when that rank has received
    receive,  ///< from the same TP position in the previous stage
    wait,     ///< for the front end's next call
    reply,    ///< to the front end's call; it never blocks
    repeat,   ///< the layers, which an executor either enters or takes whole
    capture_begin,
    capture_end,
    done,
};

enum class Kernel : std::uint8_t { embed, attention, mlp, logits, sample };
inline constexpr std::array<std::string_view, 5> kernel_names{"embed", "attention", "mlp", "logits", "sample"};

enum class Collective : std::uint8_t { create, barrier, broadcast, all_reduce, all_gather };
inline constexpr std::array<std::string_view, 5> collective_names{"communicator set-up", "barrier", "broadcast",
                                                                  "all_reduce", "all_gather"};

/// Operations match only on the same communicator. `control` has the members of `tensor` but runs on the host.
enum class Communicator : std::uint8_t { replica, tensor, control };
inline constexpr int communicator_count = 3;

/// The buffer that an operation moves. Logits have a row for each sample, the others one for each token.
enum class Payload : std::uint8_t { none, embedding, layer_output, stage_boundary, logits };

/// One step of a rank's program. It is plain data: sizes come from the batch header when it runs.
struct Op {
    OpKind kind = OpKind::done;
    Kernel kernel = Kernel::embed;
    Collective collective = Collective::create;
    Communicator communicator = Communicator::replica;
    Payload payload = Payload::none;
    bool has_tokens = false;   ///< of a reply: this rank ran the sampler
    std::uint16_t layers = 0;  ///< of a repeat
    /// The values in a row of this rank's payload. For a repeat, a digest of its body instead: equal repeats
    /// run equal operations.
    std::uint64_t width = 0;

    /// The values that this rank contributes.
    std::int64_t count(const BatchHeader& header) const {
        if (payload == Payload::none) return 0;
        return static_cast<std::int64_t>(width) * (payload == Payload::logits ? header.samples : header.tokens);
    }

    bool operator==(const Op&) const = default;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(kind, kernel, collective, communicator, payload, has_tokens, layers, width);
    }
};

}  // namespace rankcast
