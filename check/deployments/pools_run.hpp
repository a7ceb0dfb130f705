#pragma once

#include <string>
#include <vector>

#include "check/deployments/front_end_states.hpp"
#include "check/deployments/serving_scenario.hpp"
#include "check/explorer/search.hpp"
#include "engine/core/hand_over.hpp"

namespace rankcast {

/// The front ends of a prefill replica and a decode replica, and the hand-over between them, as a value to explore.
/// The choices are who moves next, and when the prefill replica dies. Workers answer every call, as `ServingRun`
/// shows for each pool alone.
class PoolsRun {
public:
    /// All that it is given must outlive it and its copies. `journal` gets each event in words.
    PoolsRun(FrontEndStates& states, const PoolsScenario& scenario, std::vector<std::string>* journal = nullptr);

    int options() const { return static_cast<int>(moves_.size()); }
    void take(int option);
    Ending ending() const;
    Fingerprint fingerprint() const;
    std::int64_t size() const { return std::ssize(scenario_->requests); }
    std::int64_t events() const { return events_; }

    const FrontEnd& holder() const { return (*states_)[holder_.state]; }
    const FrontEnd& reader() const { return (*states_)[reader_.state]; }

private:
    enum class Move : std::uint8_t { client, no_abort, holder, reader, read, death };

    struct Side {
        int state = 0;
        ReplicaNews unheard;
    };

    int started(const SchedulerConfig& config) const;
    void list_moves();
    void send_next_message();
    Events advance(Side& side);
    void advance_holder();
    void advance_reader();
    void finish_read();
    void carry_out(const HandOver::Orders& orders);
    void tell(const char* event, RequestId request = 0) const;

    FrontEndStates* states_;
    const PoolsScenario* scenario_;
    std::vector<std::string>* journal_;
    HandOver hand_over_;
    Side holder_;
    Side reader_;
    std::vector<RequestId> reads_;  ///< under way, oldest first
    std::vector<Move> moves_;
    int messages_sent_ = 0;
    bool holder_is_dead_ = false;
    bool is_closed_ = false;
    std::int64_t events_ = 0;
};

}  // namespace rankcast
