#include "check/traces/check_trace.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/mixing.hpp"
#include "base/text.hpp"
#include "check/traces/explain_trace.hpp"
#include "check/traces/trace_run.hpp"

namespace rankcast {
namespace {

bool has_statement(const Script& script, std::initializer_list<Script::Verb> verbs) {
    return std::any_of(script.statements.begin(), script.statements.end(), [&](const auto& statement) {
        return std::find(verbs.begin(), verbs.end(), statement.verb) != verbs.end();
    });
}

bool has_statement(const OperationTrace& trace, std::initializer_list<Script::Verb> verbs) {
    return std::any_of(trace.scripts.begin(), trace.scripts.end(),
                       [&](const Script& script) { return has_statement(script, verbs); });
}

class TraceChecker {
public:
    TraceChecker(const OperationTrace& trace, const NcclSettings& settings, const SearchOptions& options)
        : trace_(trace),
          settings_(settings),
          options_(options),
          has_streams_(std::any_of(trace.scripts.begin(), trace.scripts.end(),
                                   [](const Script& script) { return script.streams > 1; })),
          has_buffers_(trace.recording.world.channels > 0 && settings.buffer_bytes > 0),
          has_choices_(has_statement(trace, {Script::Verb::choose, Script::Verb::jump})) {
        if (options.reduces && (has_streams_ || has_choices_)) symmetry_ = symmetry_classes(trace);
    }

    Exploration check() {
        result_.findings = trace_.recording.warnings;
        find_fault();
        result_.explanation.helpers = trace_.recording.helpers;
        if (result_.verdict == Verdict::ok) report_truncated_ranks();
        describe_scope();
        if (trace_.recording.has_stopped) warn_of_what_is_unexplained();
        if (result_.verdict == Verdict::ok && is_out_of_budget_) {
            result_.verdict = Verdict::unknown;
            result_.findings.insert(result_.findings.begin(), budget_finding(result_.states));
        }
        return std::move(result_);
    }

private:
    struct Attempt {
        RunConditions conditions;
        SearchResult found;
    };

    void find_fault() {
        const Ending worst = has_statement(trace_, {Script::Verb::sync_in_capture, Script::Verb::use_in_capture})
                                 ? Ending::refused
                                 : Ending::mismatched;
        // While kernels overlap, a buffer can only let more happen. So a sound trace needs this pass alone.
        const Attempt unbuffered = attempt(false, false, has_buffers_ ? Ending::spins : worst);
        if (unbuffered.found.found_fault() && !has_buffers_) return report(unbuffered, AvoidedBy::nothing);
        if (unbuffered.found.found_fault() || (has_buffers_ && !options_.reduces)) {
            const Attempt buffered = attempt(true, false, worst);
            if (buffered.found.found_fault()) return report(buffered, AvoidedBy::nothing);
            if (unbuffered.found.found_fault())
                return report(unbuffered, buffered.found.is_out_of_budget ? AvoidedBy::buffering_perhaps
                                                                          : AvoidedBy::buffering);
        }
        if (settings_.kernels_overlap || (options_.reduces && !has_streams_)) return;
        for (const bool buffers : {false, true}) {
            if (buffers && !has_buffers_) return;
            const Attempt exclusive = attempt(buffers, true, Ending::spins);
            if (exclusive.found.found_fault()) return report(exclusive, AvoidedBy::kernel_order);
        }
    }

    Attempt attempt(bool buffers, bool kernels_exclude, Ending enough) {
        // A dump lists a rank's calls in one order, and nothing in it suggests that its GPU took another.
        const bool keeps_host_order = settings_.starts_in_host_order || trace_.recording.is_dump;
        Attempt made{{buffers ? settings_.buffer_bytes : 0, kernels_exclude, kernels_exclude && keeps_host_order,
                      settings_.launches_block, options_.reduces, symmetry_}};
        made.conditions.rivals =
            find_rivals(trace_, made.conditions.starts_in_host_order || settings_.launches_block);
        TraceRun start(trace_, made.conditions);
        SearchResult& found = made.found;
        if (options_.reduces && start.options() > 0) found = probe(start);
        if (found.worst < enough) {
            SearchBudget budget(options_.max_states);
            SearchResult searched = search(std::move(start), enough, budget);
            is_out_of_budget_ |= found.is_out_of_budget = searched.is_out_of_budget;
            found.states = searched.states;
            if (searched.worst >= found.worst) found = std::move(searched);
        }
        result_.states += found.states;
        return made;
    }

    /// A few whole runs, each in linear time, find most hangs of traces that are too large to search. In the first,
    /// one rank picks differently from all others, which makes for a plain story. The rest pick at random.
    SearchResult probe(const TraceRun& start) const {
        constexpr int probes = 4;
        constexpr int most_rounds = 4;  // of a loop, which may have no end
        SearchResult worst;
        for (int seed = 0; seed < probes; ++seed) {
            TraceRun run = start;
            ChoicePath path;
            for (int rounds = 0;
                 run.options() > 0 && rounds < most_rounds && std::ssize(path) < options_.max_states;) {
                rounds += run.can_go_round() ? 1 : 0;
                const auto options = static_cast<std::uint64_t>(run.options());
                const std::uint64_t odd_pick = run.deciding_rank() == start.deciding_rank() ? options - 1 : 0;
                path.push_back(static_cast<int>(seed == 0 ? odd_pick : random_at(seed, path.size()) % options));
                run.take(path.back());
            }
            if (run.ending() > worst.worst) worst = {run.ending(), std::move(path)};
        }
        return worst;
    }

    void report(const Attempt& made, AvoidedBy avoided_by) {
        explain_trace_fault(trace_, made.conditions, made.found, avoided_by, result_);
    }

    void report_truncated_ranks() {
        std::vector<int> ranks;
        for (int rank = 0; rank < std::ssize(trace_.scripts); ++rank) {
            if (has_statement(trace_.scripts[rank], {Script::Verb::cut})) ranks.push_back(rank);
        }
        if (ranks.empty()) return;
        result_.verdict = Verdict::unknown;
        result_.findings.insert(result_.findings.begin(), cut_off_finding(ranks, trace_.recording.helpers));
    }

    void warn_of_what_is_unexplained() {
        if (result_.verdict == Verdict::ok) {
            result_.findings.push_back({"stall-unexplained", Severity::warning,
                                        "Every recorded call is matched on the other ranks, so if the job hung, "
                                        "the cause is something else",
                                        "check the network, GPU errors in dmesg, and the ranks' stack traces"});
        }
        std::vector<int> missing;
        for (int rank = 0; rank < trace_.recording.world.ranks; ++rank) {
            if (!trace_.recording.has_record[rank]) missing.push_back(rank);
        }
        if (missing.empty()) return;
        result_.findings.push_back(
            {"records-missing", Severity::warning,
             fmt::format("There is no dump or trace from {}, so the calls pending there are unknown",
                         name_ranks(missing)),
             "gather the files of every node; a rank that died or froze may have written none", missing});
    }

    void describe_scope() {
        const Recording& recording = trace_.recording;
        const auto helpers = std::ssize(recording.helpers.names);
        const bool has_threads = trace_.threads.size() > trace_.scripts.size();
        result_.explored.push_back(fmt::format(
            "{} of {}{} on {}, in {}.", counted(trace_.operations, "operation"),
            counted(recording.world.ranks - helpers, "rank"),
            helpers == 0 ? "" : fmt::format(" and {} other {}", helpers, helpers == 1 ? "process" : "processes"),
            counted(std::ssize(recording.world.communicators), "communicator"), counted(result_.states, "state")));
        if (result_.verdict == Verdict::ok && !is_out_of_budget_) {
            result_.explored.push_back(
                fmt::format("Every timing of the ranks{}{}{}{}.", has_threads ? " and their threads" : "",
                            has_buffers_ ? ", with sends buffered or not" : "",
                            has_streams_ && !settings_.kernels_overlap
                                ? ", with every order in which a GPU can run its streams' kernels one at a time"
                                : "",
                            has_choices_ ? ", and every choice" : ""));
        }
        std::vector<std::string>& assumed = result_.assumptions;
        if (recording.has_stopped) {
            assumed.emplace_back(
                "All ranks were recorded during the same hang, after the job had stopped making progress.");
            return;
        }
        assumed.push_back(fmt::format("The trace has every call that can wait for another rank{}.",
                                      has_threads ? "" : ", and each rank makes them from one thread"));
        if (has_buffers_) {
            assumed.push_back(fmt::format("NCCL can buffer up to {} bytes between two ranks (NCCL_BUFFSIZE).",
                                          with_commas(settings_.buffer_bytes)));
        }
        if (has_streams_ && settings_.kernels_overlap)
            assumed.emplace_back("A GPU runs the kernels of different streams at the same time.");
        if (has_streams_ && !settings_.kernels_overlap && !settings_.starts_in_host_order)
            assumed.emplace_back("Kernels on different streams start in any order (NCCL_LAUNCH_ORDER_IMPLICIT=0).");
    }

    const OperationTrace& trace_;
    NcclSettings settings_;
    SearchOptions options_;
    bool has_streams_;
    bool has_buffers_;
    bool has_choices_;
    std::vector<int> symmetry_;
    bool is_out_of_budget_ = false;
    Exploration result_;
};

}  // namespace

Exploration check_trace(const OperationTrace& trace, const NcclSettings& settings, const SearchOptions& options) {
    return TraceChecker(trace, settings, options).check();
}

}  // namespace rankcast
