#pragma once

#include <span>

#include "engine/core/kv_accounts.hpp"

namespace rankcast {

/// The request that is next in line.
struct Candidate {
    const Request& request;
    int known_tokens = 0;       ///< its prompt, and what it had generated before a preemption
    int most_chunk_tokens = 0;  ///< that the batch has room for
    bool was_preempted = false;
};

/// Decides whether the KV cache has room for one more request, under each rule of `Admission`.
class AdmissionRule {
public:
    explicit AdmissionRule(const SchedulerConfig& config) : config_(config) {}

    /// `sequences` are all the slots. Those that hold no blocks take no part.
    bool has_room(const Candidate& next, const KvAccounts& kv, std::span<const Sequence> sequences) const;

    /// At least how many more steps a refusal holds, if the running sequences only decode.
    int decodes_while_refused(const Candidate& next, const KvAccounts& kv,
                              std::span<const Sequence> sequences) const;

    /// SGLang's rules take a refusal as final until a running sequence leaves.
    void note_refusal() { is_full_ = looks_at_outputs(); }
    void note_departure() { is_full_ = false; }
    void note_decode_steps(int steps);
    void note_preemption(std::span<const Sequence> sequences);
    void note_idle() { *this = AdmissionRule(config_); }

    bool operator==(const AdmissionRule&) const = default;

private:
    // SGLang's SGLANG_INIT_NEW_TOKEN_RATIO, SGLANG_MIN_NEW_TOKEN_RATIO_FACTOR and
    // SGLANG_NEW_TOKEN_RATIO_DECAY_STEPS.
    static constexpr double first_output_share = 0.7;
    static constexpr double least_output_share = first_output_share * 0.14;
    static constexpr int decay_steps = 600;

    bool looks_at_outputs() const {
        return config_.admission == Admission::expected_output || config_.admission == Admission::projected_peak;
    }
    bool expected_output_fits(const Candidate& next, int spare_blocks, std::span<const Sequence> sequences) const;
    bool projected_peak_fits(const Candidate& next, int blocks_to_take, const KvAccounts& kv,
                             std::span<const Sequence> sequences) const;

    SchedulerConfig config_;
    bool is_full_ = false;
    double output_share_ = first_output_share;  ///< before `decayed_steps_`
    int decayed_steps_ = 0;
};

}  // namespace rankcast
