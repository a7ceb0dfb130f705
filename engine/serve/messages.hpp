#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "engine/core/kv_blocks.hpp"
#include "engine/core/operation_log.hpp"
#include "engine/core/worker.hpp"
#include "engine/device/sampling.hpp"
#include "engine/serve/run_result.hpp"

/// What passes between the front ends, which all live on rank 0, and the workers.
namespace rankcast {

/// The last two carry the number of a `KvMove`: a holder's rank has come to it, or a reader's has ended it.
enum class MessageKind { ready, call, reply, summary, ready_to_send, received };

/// Where a device keeps a sequence's `page`, which counts from its first token.
inline BlockId page_in(const BlockTable& table, int page, int pages_in_block) {
    return table.blocks.at(page / pages_in_block - table.dropped) * pages_in_block + page % pages_in_block;
}

/// One side of a copy of KV from a prefill replica to a decode replica, which its ranks make between two steps.
struct KvMove {
    int number = 0;
    int other_replica = 0;       ///< within its pool
    std::vector<BlockId> pages;  ///< on this side, in the order of the other's

    template <class Archive>
    void serialize(Archive& archive) {
        archive(number, other_replica, pages);
    }
};

/// A batch as the workers need it: the header that the protocol sees, and the data behind it.
struct StepData {
    struct Sequence {
        int position = 0;
        int tokens = 0;
        bool samples = false;
        int dropped_blocks = 0;
        std::vector<BlockId> blocks;

        template <class Archive>
        void serialize(Archive& archive) {
            archive(position, tokens, samples, dropped_blocks, blocks);
        }
    };

    BatchHeader header;
    std::vector<std::int32_t> token_ids;
    std::vector<Sequence> sequences;
    std::vector<Draw> draws;        ///< one for each sample
    std::optional<KvMove> kv_move;  ///< in place of a batch. It goes the same way, to have one place on all ranks.

    /// Adds decodes that sample nothing and write to `block`, until there are `count` sequences.
    void pad(int count, BlockId block) {
        for (; header.sequences < count; ++header.sequences, ++header.tokens, ++header.decodes) {
            token_ids.push_back(0);
            sequences.push_back({0, 1, false, 0, {block}});
        }
    }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(header, token_ids, sequences, draws, kv_move);
    }
};

struct CallMessage {
    Call::Kind kind = Call::Kind::stop;
    StepData step;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(kind, step);
    }
};

using CallWorker = std::function<void(int global_rank, const CallMessage&)>;

struct ReplyMessage {
    bool has_tokens = false;
    std::vector<std::int32_t> tokens;
    std::vector<float> logits;  ///< only if the user asked for them

    template <class Archive>
    void serialize(Archive& archive) {
        archive(has_tokens, tokens, logits);
    }
};

/// A worker's last word.
struct SummaryMessage {
    RunResult::RankMemory memory;
    PhaseSeconds phases{};
    std::vector<LoggedOp> operations;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(memory, phases, operations);
    }
};

}  // namespace rankcast
