#include "check/logs/server_findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "check/explorer/wait_graph.hpp"
#include "check/logs/first_error.hpp"

namespace rankcast {
namespace {

struct WeighedRun {
    const ServerStream* stream;
    const ServerRun* run;
    std::vector<WeighedEvent> events;

    ErrorWeight weight() const { return events.empty() ? ErrorWeight::insignificant : events.front().weight; }
};

const Signature& signature_of(const LogEvent& event) {
    return event.is_unknown_exception() ? signature_named("exception") : *event.signature;
}

bool is_same_error(const LogEvent& one, const LogEvent& other) {
    return signature_of(one).id == signature_of(other).id &&
           (!one.is_unknown_exception() || one.text == other.text);
}

/// Whether a watchdog of `run` gave up before the first error of `failed`, which may be the same run.
bool timed_out_before(const WeighedRun& run, const WeighedRun& failed) {
    const LogEvent& error = failed.events.front().event;
    return std::ranges::any_of(run.events, [&](const WeighedEvent& other) {
        if (other.weight != ErrorWeight::timeout) return false;
        return &run == &failed ? other.event.origin < error.origin
                               : other.event.time && other.event.time <= error.time;
    });
}

/// A launcher kills the other nodes' ranks once one has timed out.
bool is_ended_by_timeout(const WeighedRun& ended, const WeighedRun& run) {
    return ended.weight() == ErrorWeight::vague && run.weight() == ErrorWeight::timeout &&
           timed_out_before(run, ended);
}

bool explains_more(const WeighedRun& one, const WeighedRun& other) {
    if (is_ended_by_timeout(one, other) || is_ended_by_timeout(other, one))
        return one.weight() == ErrorWeight::timeout;
    if (one.weight() != other.weight() || one.weight() == ErrorWeight::insignificant)
        return one.weight() < other.weight();
    const WeighedEvent& first = one.events.front();
    const WeighedEvent& second = other.events.front();
    if (first.is_fatal != second.is_fatal) return first.is_fatal;
    return first.event.time && second.event.time && first.event.time < second.event.time;
}

class ServerDiagnoser {
public:
    ServerDiagnoser(const ServerLines& lines, const Origins& origins) : origins_(origins) {
        for (const ServerStream& stream : lines.streams) add_stream(stream);
    }

    ServerDiagnosis diagnose() {
        if (runs_.empty()) return {};
        const WeighedRun& lead = *std::ranges::min_element(runs_, explains_more);
        const WeighedRun& furthest =
            *std::ranges::max_element(runs_, {}, [](const WeighedRun& one) { return one.run->stage; });
        if (lead.weight() <= ErrorWeight::aftermath) {
            tell_first_error(lead, furthest.run->is_ready());
        } else {
            tell_last_stage(*furthest.run);
        }
        for (const WeighedRun& run : runs_) tell_further_events(run);
        for (const WeighedRun& run : replaced_runs_) {
            if (run.weight() <= ErrorWeight::aftermath)
                tell_once(run.events.front().event, run, "Before a restart: ");
        }
        for (const WeighedRun& run : runs_) {
            for (const LogEvent& event : run.run->outlived)
                tell_once(event, run, "The server went on after this: ");
            list_processes(run);
        }
        diagnosis_.compares_clocks = runs_.size() > 1 && diagnosis_.has_failed();
        return std::move(diagnosis_);
    }

private:
    /// A log of a crash loop mostly ends in a new start that has not come to the error yet.
    void add_stream(const ServerStream& stream) {
        WeighedRun last{&stream, &stream.run, weigh_events(stream.run)};
        if (stream.failed_run) {
            WeighedRun failed{&stream, &*stream.failed_run, weigh_events(*stream.failed_run)};
            const bool is_replaced =
                last.run->is_ready() || last.run->stage > failed.run->stage || last.weight() <= ErrorWeight::vague;
            if (!is_replaced) return runs_.push_back(std::move(failed));
            replaced_runs_.push_back(std::move(failed));
        }
        if (last.run->stage >= 0 || last.weight() < ErrorWeight::insignificant ||
            last.run->engine != LoggingEngine::any)
            runs_.push_back(std::move(last));
    }

    void tell_first_error(const WeighedRun& lead, bool is_any_ready) {
        const auto& [event, weight, is_fatal] = lead.events.front();
        // A helper process has a file of its own, and may print an exception that does not stop the server.
        const bool is_helpers = event.is_unknown_exception() && weight == ErrorWeight::vague && is_any_ready &&
                                !lead.run->is_ready() && !lead.run->has_died();
        const Signature& signature =
            weight == ErrorWeight::aftermath ? signature_named("log-lacks-first-error") : signature_of(event);
        // PyTorch's timeouts have their own reader, which says more.
        if (signature.message.empty()) return;
        Finding finding = finding_of(signature, event, lead, "");
        if (is_fatal && !is_helpers) finding.severity = Severity::error;
        if (weight == ErrorWeight::stall || weight == ErrorWeight::timeout) add_last_stage(*lead.run, finding);
        if (finding.severity == Severity::error) {
            diagnosis_.first_error = {signature.id, origins_.place(event.origin), writer_name(event, lead),
                                      lead.run->rank_of(event), event.text};
            const bool is_before_timeouts =
                std::ranges::none_of(runs_, [&](const WeighedRun& run) { return timed_out_before(run, lead); });
            diagnosis_.may_cause_hang =
                is_before_timeouts && (weight == ErrorWeight::root || !finding.ranks.empty());
            if (signature.is_own_fault && is_before_timeouts && has_bystander(event, lead, finding.ranks))
                diagnosis_.culprit_ranks = finding.ranks;
        }
        told_.push_back(&event);
        diagnosis_.findings.push_back(std::move(finding));
    }

    /// The first rank to meet an error is its cause only if another rank did not meet it too.
    bool has_bystander(const LogEvent& error, const WeighedRun& lead, const std::vector<int>& failed) const {
        const auto is_other = [&](std::optional<int> rank) {
            return rank && !std::ranges::binary_search(failed, *rank);
        };
        const auto hides_ranks = [&](const WeighedEvent& other) {
            return other.event.stands_for_others && signature_of(other.event).id == signature_of(error).id;
        };
        if (std::ranges::any_of(lead.events, hides_ranks)) return false;
        const int stage = std::max(lead.run->processes[error.process].stage, 0);
        return std::ranges::any_of(runs_, [&](const WeighedRun& run) {
            const auto has_suffered = [&](const WeighedEvent& other) {
                return (other.event.role == LineRole::timeout || other.event.role == LineRole::effect) &&
                       !other.event.signature->is_own_fault &&
                       is_other(run.run->rank_of(run.run->processes[other.event.process]));
            };
            const auto has_gone_on = [&](const ServerProcess& other) {
                return &run == &lead && other.stage > stage && other.stage_origin > error.origin &&
                       is_other(run.run->rank_of(other));
            };
            return std::ranges::any_of(run.events, has_suffered) ||
                   std::ranges::any_of(run.run->processes, has_gone_on);
        });
    }

    void tell_last_stage(const ServerRun& run) {
        const bool has_engine = run.stage >= 0 || run.engine != LoggingEngine::any;
        if (!has_engine) return;
        diagnosis_.is_healthy = run.is_ready();
        const Signature& signature = signature_named(run.is_ready()   ? "log-shows-no-fault"
                                                     : run.stage >= 0 ? "log-ends-in-start-up"
                                                                      : "log-lacks-first-error");
        Finding finding{signature.id, Severity::warning, signature.message, signature.fix_for(run.engine)};
        if (run.stage < 0) finding.message = "The log has no step of the start-up and no error that rankcast knows";
        add_last_stage(run, finding);
        diagnosis_.findings.push_back(std::move(finding));
    }

    void add_last_stage(const ServerRun& run, Finding& finding) {
        if (run.stage < 0 || run.is_ready()) return;
        const Signature& stage = log_signatures()[run.stage];
        finding.details += fmt::format("\n  The last step of the start-up is at {}: {}.",
                                       origins_.label(run.stage_origin), stage.message);
        finding.fix = stage.fix_for(run.engine) + ". " + sentence_from(finding.fix);
        diagnosis_.stops_in_nccl_set_up = stage.id == "creating-communicators";
    }

    static std::string sentence_from(std::string clause) {
        if (!clause.empty()) clause[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(clause[0])));
        return clause;
    }

    void tell_further_events(const WeighedRun& run) {
        const bool has_cause = diagnosis_.first_error && run.weight() == ErrorWeight::root;
        for (const auto& [event, weight, is_fatal] : run.events) {
            const bool is_cascade =
                weight == ErrorWeight::aftermath || weight == ErrorWeight::insignificant ||
                (diagnosis_.has_failed() && (weight == ErrorWeight::timeout || weight == ErrorWeight::stall)) ||
                (has_cause && (weight == ErrorWeight::vague || event.role == LineRole::symptom));
            // One process's later errors are mostly wrappers of its first.
            const bool is_wrapper =
                has_cause && weight == ErrorWeight::root && !run.events.front().event.is_unknown_exception() &&
                event.process == run.events.front().event.process && &event != &run.events.front().event;
            if (!is_cascade && !is_wrapper) tell_once(event, run, "");
        }
    }

    void tell_once(const LogEvent& event, const WeighedRun& run, const std::string& opening) {
        constexpr std::size_t most_told = 6;
        const Signature& signature =
            event.role >= LineRole::stop ? signature_named("log-lacks-first-error") : signature_of(event);
        const auto is_told = [&](const LogEvent* other) { return is_same_error(event, *other); };
        if (told_.size() == most_told || signature.message.empty() || std::ranges::any_of(told_, is_told)) return;
        told_.push_back(&event);
        diagnosis_.findings.push_back(finding_of(signature, event, run, opening));
    }

    Finding finding_of(const Signature& signature, const LogEvent& event, const WeighedRun& run,
                       const std::string& opening) const {
        const std::string writer = writer_name(event, run);
        Finding finding{signature.id, Severity::warning, opening + signature.message,
                        signature.fix_for(run.run->engine)};
        if (&signature == event.signature) finding.message += ". See " + signature.source;
        finding.details =
            fmt::format("\n  {}{}{}{}: {}", origins_.label(event.origin), writer.empty() ? "" : ", ", writer,
                        event.lines > 1 ? fmt::format(", {} times", with_commas(event.lines)) : "", event.text);
        if (!event.raised_at.empty()) finding.details += "\n  Raised at " + event.raised_at;
        std::set<int> ranks;
        if (const std::optional<int> rank = run.run->rank_of(event)) ranks.insert(*rank);
        for (const WeighedRun& other : runs_) {
            for (const WeighedEvent& alike : other.events) {
                const std::optional<int> rank = other.run->rank_of(alike.event);
                if (rank && opening.empty() && is_same_error(event, alike.event)) ranks.insert(*rank);
            }
        }
        finding.ranks.assign(ranks.begin(), ranks.end());
        if (!ranks.empty()) finding.details += fmt::format("\n  Seen on {}.", name_ranks(finding.ranks));
        return finding;
    }

    static std::string process_name(const ServerProcess& process, const WeighedRun& run) {
        const std::string& container = run.stream->container;
        return printable(container + (container.empty() || process.name.empty() ? "" : " ") + process.name);
    }

    static std::string writer_name(const LogEvent& event, const WeighedRun& run) {
        return process_name(run.run->processes[event.process], run);
    }

    void list_processes(const WeighedRun& run) {
        for (const ServerProcess& process : run.run->processes) {
            if (process.stage < 0) continue;
            diagnosis_.processes.push_back({process_name(process, run), run.run->rank_of(process),
                                            log_signatures()[process.stage].id,
                                            origins_.label(process.stage_origin)});
        }
    }

    const Origins& origins_;
    std::vector<WeighedRun> runs_;
    std::vector<WeighedRun> replaced_runs_;
    std::vector<const LogEvent*> told_;
    ServerDiagnosis diagnosis_;
};

}  // namespace

ServerDiagnosis diagnose_server(const ServerLines& lines, const Origins& origins) {
    return ServerDiagnoser(lines, origins).diagnose();
}

}  // namespace rankcast
