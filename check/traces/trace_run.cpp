#include "check/traces/trace_run.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/finding.hpp"

namespace rankcast {

using Verb = Script::Verb;

TraceRun::TraceRun(const OperationTrace& trace, const RunConditions& conditions, std::vector<CommEvent>* journal)
    : trace_(&trace),
      conditions_(&conditions),
      journal_(journal),
      matcher_(trace.recording.world, conditions.buffer_bytes),
      is_created_(trace.recording.world.communicators.size()) {
    matcher_.keep_journal(journal);
    for (const ScriptThread& thread : trace.threads) hosts_.push_back({thread.first_position});
    for (int rank = 0; rank < ranks(); ++rank) woken_.push_back(rank);
    settle();
}

const Script::Statement* TraceRun::statement_of(int thread) const {
    const int position = hosts_[thread].position;
    if (position >= trace_->threads[thread].end_position) return nullptr;
    return &trace_->scripts[rank_of(thread)].statements[position];
}

/// A blocking launch has not returned, or a loop's round has not ended, so the next statement is not yet reached.
bool TraceRun::is_held_by_launch(int thread) const {
    const Host& host = hosts_[thread];
    if (host.goes_round) return true;
    if (!conditions_->launches_block || host.has_arrived || matcher_.queue(rank_of(thread)).is_gpu_idle())
        return false;
    const Script& script = trace_->scripts[rank_of(thread)];
    return script.threads.size() == 1 || (host.position > trace_->threads[thread].first_position &&
                                          script.statements[host.position - 1].verb == Verb::launch);
}

bool TraceRun::is_awaiting(int thread) const {
    const Script::Statement* statement = statement_of(thread);
    if (statement == nullptr || statement->verb != Verb::await) return false;
    const Signal& signal = trace_->signals.at(trace_->scripts[rank_of(thread)].operands_of(*statement)[0]);
    return signal.thread == Signal::never_given || hosts_[signal.thread].position <= signal.position;
}

bool TraceRun::has_ended(int rank) const {
    return std::ranges::all_of(threads_of(rank), [&](int thread) {
        const Script::Statement* statement = statement_of(thread);
        return !hosts_[thread].goes_round &&
               (statement == nullptr || statement->verb == Verb::exit || statement->verb == Verb::cut);
    });
}

bool TraceRun::is_cut_off(int rank) const {
    return std::ranges::any_of(threads_of(rank), [&](int thread) {
        const Script::Statement* statement = statement_of(thread);
        return !hosts_[thread].goes_round && statement != nullptr && statement->verb == Verb::cut;
    });
}

const Script::Statement* TraceRun::refused_statement(int rank) const {
    for (const int thread : threads_of(rank)) {
        const Script::Statement* statement = statement_of(thread);
        if (statement == nullptr || is_held_by_launch(thread)) continue;
        if (statement->verb == Verb::sync_in_capture ||
            (statement->verb == Verb::use_in_capture && !can_run_host(thread)))
            return statement;
    }
    return nullptr;
}

/// A rank arrives at a communicator's creation once, however many of its threads need it.
bool TraceRun::is_being_created(int rank, int communicator) const {
    return !is_created_[communicator] && std::ranges::any_of(threads_of(rank), [&](int thread) {
        return hosts_[thread].has_arrived &&
               trace_->scripts[rank].calls_of(*statement_of(thread))[0].communicator == communicator;
    });
}

bool TraceRun::can_run_host(int thread) const {
    const Script::Statement* statement = statement_of(thread);
    if (statement == nullptr || is_held_by_launch(thread)) return false;
    const int rank = rank_of(thread);
    const Script& script = trace_->scripts[rank];
    const KernelQueue& queue = matcher_.queue(rank);
    switch (statement->verb) {
        case Verb::sync:
            return statement->operands == 0 ? queue.is_gpu_idle()
                                            : queue.is_drained(script.operands_of(*statement)[0]);
        case Verb::await:
            return !is_awaiting(thread);
        case Verb::create:
            return hosts_[thread].has_arrived
                       ? queue.is_drained(trace_->threads[thread].host_lane)
                       : !is_being_created(rank, script.calls_of(*statement)[0].communicator);
        case Verb::use_in_capture:
            return is_created_[script.calls_of(*statement)[0].communicator];
        case Verb::choose:
            return statement->calls > 0 && !hosts_[thread].has_arrived;
        case Verb::sync_in_capture:
        case Verb::exit:
        case Verb::cut:
            return false;
        default:
            return true;
    }
}

bool TraceRun::has_rival(int thread) const {
    if (conditions_->rivals.empty() || conditions_->rivals[rank_of(thread)].empty()) return false;
    return std::ranges::any_of(
        conditions_->rivals[rank_of(thread)][hosts_[thread].position],
        [&](const Rival& rival) { return hosts_[rival.thread].position <= rival.last_position; });
}

void TraceRun::run_host(int thread) {
    Host& host = hosts_[thread];
    const int rank = rank_of(thread);
    const Script& script = trace_->scripts[rank];
    const Script::Statement& statement = script.statements[host.position];
    const std::span<const CommCall> calls = script.calls_of(statement);
    const std::span<const int> operands = script.operands_of(statement);
    KernelQueue& queue = matcher_.queue(rank);
    switch (statement.verb) {
        case Verb::launch:
            if (journal_ != nullptr && has_rival(thread))
                journal_->push_back({CommEvent::Kind::launched_ahead, rank, calls[0]});
            queue.launch(calls, operands.subspan(conditions_->starts_in_host_order ? 0 : 1));
            matcher_.post_begun(rank);
            break;
        case Verb::record_event:
            queue.record_event(operands[0], operands[1]);
            break;
        case Verb::wait_for_event:
            queue.wait_for_event(operands[0], operands[1]);
            break;
        case Verb::signal:
            append(woken_, trace_->signals.at(operands[0]).awaiting_ranks);
            break;
        case Verb::create:
            if (host.has_arrived || is_created_[calls[0].communicator]) {
                is_created_[calls[0].communicator] = true;
                break;
            }
            [[fallthrough]];
        case Verb::choose:
            host.has_arrived = true;
            queue.launch(calls, std::array{trace_->threads[thread].host_lane});
            return matcher_.start(rank, queue.startable() - 1);
        case Verb::jump:
            return jump(rank, 0);
        default:
            break;
    }
    host.has_arrived = false;
    ++host.position;
}

void TraceRun::jump(int rank, int option) {
    Host& host = hosts_[rank];
    const int target = trace_->scripts[rank].operands_of(*statement_of(rank))[option];
    host.goes_round = target <= host.position;
    host.has_arrived = false;
    host.position = target;
}

bool TraceRun::can_choose(int rank) const {
    const Script::Statement* statement = statement_of(rank);
    if (statement == nullptr || statement->verb != Verb::choose || is_held_by_launch(rank)) return false;
    return statement->calls == 0 ||
           (hosts_[rank].has_arrived && matcher_.queue(rank).is_drained(Script::host_lane));
}

void TraceRun::choose(int rank, int option) {
    const Script& script = trace_->scripts[rank];
    const Script::Statement& statement = *statement_of(rank);
    CommCall told = statement.calls > 0 ? script.calls_of(statement)[0] : CommCall{.origin = statement.origin};
    told.tag = script.operands_of(statement)[statement.operands / 2 + option];
    if (journal_ != nullptr) journal_->push_back({CommEvent::Kind::chose, rank, told});
    ++choices_made_;
    const std::span<const int> choosers = statement.calls > 0
                                              ? trace_->recording.world.communicators[told.communicator].ranks
                                              : std::span<const int>(&rank, 1);
    for (const int chooser : choosers) {
        jump(chooser, option);
        woken_.push_back(chooser);
    }
}

int TraceRun::startable(int rank) const {
    const KernelQueue& queue = matcher_.queue(rank);
    return conditions_->kernels_exclude && queue.holds_gpu() ? 0 : queue.startable();
}

void TraceRun::start(int rank, int option) {
    const KernelQueue& queue = matcher_.queue(rank);
    if (conditions_->kernels_exclude && queue.startable() > 1) {
        ++choices_made_;
        if (journal_ != nullptr)
            journal_->push_back({CommEvent::Kind::started_ahead, rank, queue.first_call_of_startable(option)});
    }
    matcher_.start(rank, option);
}

void TraceRun::take(int option) {
    const Move move = moves_[option];
    woken_.push_back(move.rank);
    switch (move.kind) {
        case Move::Kind::run_host:
            run_host(move.option);
            break;
        case Move::Kind::choose:
            choose(move.rank, move.option);
            break;
        case Move::Kind::start:
            start(move.rank, move.option);
            break;
        case Move::Kind::go_round:
            hosts_[move.rank].goes_round = false;
            break;
        case Move::Kind::all_go_round:
            // Together, so that a rank that spins alone cannot keep the others from ever being looked at.
            for (const auto& [need, rank] : needs_) {
                if (need != Need::next_round) break;
                hosts_[rank].goes_round = false;
                woken_.push_back(rank);
            }
            break;
        case Move::Kind::match:
            matcher_.take(move.step);
            break;
    }
    settle();
}

void TraceRun::settle() {
    moves_.clear();
    if (!conditions_->reduces) {
        woken_.clear();
        return offer_every_step();
    }
    for (std::vector<int> round; !woken_.empty(); round.clear()) {
        round.swap(woken_);
        for (const int rank : round) {
            const Need need = advance(rank);
            if (need == hosts_[rank].need) continue;
            needs_.erase({hosts_[rank].need, rank});
            if (need != Need::nothing) needs_.emplace(need, rank);
            hosts_[rank].need = need;
        }
        matcher_.settle(woken_);
    }
    offer_one_decision();
}

/// Leaves the statements whose order with another thread's is a choice.
void TraceRun::run_threads(int rank) {
    for (bool has_moved = true; std::exchange(has_moved, false);) {
        for (const int thread : threads_of(rank)) {
            for (; can_run_host(thread) && !has_rival(thread); has_moved = threads_of(rank).size() > 1)
                run_host(thread);
        }
    }
}

/// Otherwise its threads are held until one of its own kernels ends, or for good.
bool TraceRun::may_launch_more(int rank) const {
    if (can_choose(rank) || !matcher_.queue(rank).is_host_idle()) return true;
    return std::ranges::any_of(threads_of(rank), [&](int thread) {
        return hosts_[thread].has_arrived || can_run_host(thread) ||
               (is_awaiting(thread) && hosts_[thread].position < trace_->threads[thread].last_launch);
    });
}

TraceRun::Need TraceRun::advance(int rank) {
    run_threads(rank);
    const bool competes = conditions_->kernels_exclude && trace_->scripts[rank].streams > 1;
    const bool may_get_more = may_launch_more(rank);
    while (startable(rank) > 0 && (!competes || (startable(rank) == 1 && !may_get_more)))
        start(rank, startable(rank) - 1);
    if (can_choose(rank)) return Need::choice;
    if (startable(rank) > 0) return may_get_more ? Need::race : Need::start;
    if (std::ranges::any_of(threads_of(rank), [&](int thread) { return can_run_host(thread); })) return Need::race;
    return has_ended_round(rank) ? Need::next_round : Need::nothing;
}

void TraceRun::offer(Move::Kind kind, int rank, int options) {
    for (int option = 0; option < options; ++option) moves_.push_back({kind, rank, option});
}

void TraceRun::offer_threads(int rank) {
    for (const int thread : threads_of(rank)) {
        if (can_run_host(thread)) moves_.push_back({Move::Kind::run_host, rank, thread});
    }
}

void TraceRun::offer_one_decision() {
    if (needs_.empty()) return;
    const auto [need, first] = *needs_.begin();
    if (need == Need::choice) return offer(Move::Kind::choose, first, statement_of(first)->operands / 2);
    if (need == Need::start) return offer(Move::Kind::start, first, startable(first));
    if (need == Need::next_round) return offer(Move::Kind::all_go_round, first, 1);
    for (const auto& [race, rank] : needs_) {
        offer_threads(rank);
        offer(Move::Kind::start, rank, startable(rank));
    }
}

void TraceRun::offer_every_step() {
    for (int rank = 0; rank < ranks(); ++rank) {
        offer_threads(rank);
        if (can_choose(rank)) offer(Move::Kind::choose, rank, statement_of(rank)->operands / 2);
        if (has_ended_round(rank)) offer(Move::Kind::go_round, rank, 1);
        offer(Move::Kind::start, rank, startable(rank));
    }
    for (const Matcher::Step& step : matcher_.possible_steps())
        moves_.push_back({.kind = Move::Kind::match, .step = step});
}

bool TraceRun::can_go_round() const {
    return std::any_of(moves_.begin(), moves_.end(), [](const Move& move) {
        return move.kind == Move::Kind::go_round || move.kind == Move::Kind::all_go_round;
    });
}

Ending TraceRun::ending() const {
    // A fault lasts, so it is looked for once all that can follow has: at a halt, or on a way that may never halt.
    if (!moves_.empty() && !can_go_round()) return Ending::open;
    bool all_have_finished = true;
    for (int rank = 0; rank < ranks(); ++rank) {
        if (refused_statement(rank) != nullptr) return Ending::refused;
        all_have_finished &= has_ended(rank) && matcher_.queue(rank).is_idle();
    }
    if (all_have_finished) return Ending::finished;
    if (!matcher_.mismatched_calls().empty()) return Ending::mismatched;
    return moves_.empty() ? Ending::stuck : Ending::open;
}

Fingerprint TraceRun::fingerprint() const {
    Fingerprint whole;
    matcher_.add_buffers_to(whole);
    for (std::size_t communicator = 0; communicator < is_created_.size(); ++communicator) {
        if (is_created_[communicator]) whole.add(communicator);
    }
    for (int rank = 0; rank < ranks(); ++rank) {
        Fingerprint own;
        own.add(conditions_->symmetry.empty() ? rank : conditions_->symmetry[rank]);
        for (const int thread : threads_of(rank))
            own.add(hosts_[thread].position, hosts_[thread].has_arrived, hosts_[thread].goes_round);
        matcher_.queue(rank).add_to(own);
        whole.add_unordered(own);
    }
    return whole;
}

}  // namespace rankcast
