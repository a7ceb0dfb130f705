#include "validate/endpoint/measure_endpoint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "base/interrupts.hpp"
#include "base/text.hpp"
#include "deployment/prompt_limit.hpp"
#include "engine/comm/mpi_world.hpp"
#include "validate/endpoint/endpoint_loads.hpp"
#include "validate/endpoint/load_sender.hpp"
#include "validate/endpoint/served_name.hpp"
#include "validate/endpoint/server_metrics.hpp"

namespace rankcast {
namespace {

/// The start of a load need not have the mean rate of the whole.
double rate_of_first(const LoadSpec& spec, int requests) {
    std::vector<Finding> ignored;
    const double last_s = make_load(spec, ignored).arrival_s(requests - 1);
    return last_s > 0 ? (requests - 1) / last_s : all_at_once;
}

BenchResult result_of_answers(const EndpointLoad& load, const SentLoad& sent) {
    BenchResult result{.place = load.name, .load = load.spec, .has_lengths = true};
    double ttft_s = 0;
    double tpot_s = 0;
    int with_later_tokens = 0;
    for (const CompletionStream::Answer& answer : sent.leading_answers()) {
        result.lengths.emplace_back(answer.prompt_tokens, answer.output_tokens);
        ttft_s += answer.ttft_s;
        if (answer.output_tokens == 1) continue;
        tpot_s += (answer.e2el_s - answer.ttft_s) / (answer.output_tokens - 1);
        ++with_later_tokens;
    }
    // No moment marks the end of a load that was cut short.
    if (sent.is_whole()) {
        result.figures["output_throughput"] = sent.tokens().generated / sent.duration_s;
    } else if (load.spec.requests_per_s) {
        result.load.requests_per_s = rate_of_first(load.spec, static_cast<int>(result.lengths.size()));
    }
    result.figures["mean_ttft_ms"] = ttft_s * ms_per_second / static_cast<double>(result.lengths.size());
    if (tpot_s > 0) result.figures["mean_tpot_ms"] = tpot_s * ms_per_second / with_later_tokens;
    return result;
}

/// The prediction must have the bound that the sender needs.
EndpointLoad within_connections(LoadSpec spec) {
    constexpr int most = LoadSender::most_connections;
    std::vector<Finding> ignored;
    if (spec.max_concurrency.value_or(most + 1) <= most || make_load(spec, ignored).size() <= most)
        return {"as given", spec};
    spec.max_concurrency = most;
    return {fmt::format("as given, up to {} at a time", with_commas(most)), spec};
}

/// The last requests that are kept had company that the prediction lacks, so they must be few among them.
bool has_usable_start(const SentLoad& sent) {
    constexpr int least_turns = 4;
    return sent.failures.empty() &&
           std::ssize(sent.leading_answers()) >= least_turns * std::max(1, sent.most_in_flight);
}

/// As a gateway's limit on bodies would refuse it, which says nothing against shorter prompts.
bool is_refused_for_length(const SentLoad& sent) {
    return sent.leading_answers().empty() && (sent.failures.contains("were refused with status 400") ||
                                              sent.failures.contains("were refused with status 413"));
}

class EndpointRun {
public:
    EndpointRun(const Settings& settings, const Servers& servers, const ActivityLog& log)
        : servers_(servers),
          log_(log),
          most_s_(settings.find(setting::max_seconds).value_or(usual_most_s)),
          connection_(settings[setting::endpoint]),
          served_(choose_model(connection_, settings, servers.main.setup, measured_.findings)),
          sender_(connection_, served_.id, servers.main.setup.model.vocabulary) {}

    EndpointMeasurements measure(const std::optional<LoadSpec>& given_load) {
        const Setup& prefills = servers_.prefill ? servers_.prefill->setup : servers_.main.setup;
        std::vector<EndpointLoad> loads =
            given_load
                ? std::vector{within_connections(*given_load)}
                : loads_for_endpoint(context_tokens(), prompt_limit_tokens(prefills).value_or(limits::tokens));
        if (loads.empty())
            throw InputError("--endpoint", "the server's context is too short for the usual loads",
                             "give --input-len and --output-len");
        predict_durations(loads, servers_);
        announce(loads);
        const InterruptWatch interrupts;
        const double deadline_s = steady_s() + most_s_;
        should_stop_ = [&] { return interrupts.has_come() || steady_s() > deadline_s; };
        const ServerMetrics at_start = read_metrics();
        measured_.kv_cache_tokens = at_start.kv_cache_tokens;
        others_tokens_ = at_start.tokens;
        bool goes_on = warm_up();
        for (std::size_t index = 0; goes_on && index < loads.size(); ++index) {
            if (loads[index].spec.input_tokens.highest >= refused_prompt_tokens_) continue;
            log_(fmt::format("Load {} of {}: {}", index + 1, loads.size(), loads[index].name));
            goes_on = run(loads[index]);
        }
        if (measured_.loads.empty())
            measured_.findings.push_back(
                {"nothing-measured", Severity::error, "No load ran whole and undisturbed", "see the warnings"});
        return measured_;
    }

private:
    static constexpr double usual_most_s = 600;

    int context_tokens() const {
        int tokens = std::min(served_.context_tokens, servers_.main.setup.max_model_len());
        if (servers_.prefill) tokens = std::min(tokens, servers_.prefill->setup.max_model_len());
        const Deployment placed = deploy(servers_, nullptr);
        return placed.replicas.empty() ? tokens : std::min(tokens, placed.longest_context_that_fits());
    }

    void announce(const std::vector<EndpointLoad>& loads) const {
        int requests = 0;
        int connections = 0;
        double predicted_s = 0;
        for (const EndpointLoad& load : loads) {
            std::vector<Finding> ignored;
            const int count = make_load(load.spec, ignored).size();
            requests += count;
            connections = std::max(connections, load.spec.max_concurrency.value_or(count));
            predicted_s += load.predicted_s;
        }
        log_(fmt::format(
            "After a warm-up, {} go to {}, up to {} at a time. That should take {:.0f} s, and stops at {:g} s "
            "(--max-seconds). Ctrl-C keeps what has been measured.",
            counted(requests, "request"), printable(connection_.root()), connections, predicted_s, most_s_));
    }

    ServerMetrics read_metrics() {
        const HttpOutcome outcome = connection_.get("/metrics");
        return outcome.status == 200 && outcome.fault.empty() ? ServerMetrics::read(outcome.body) : ServerMetrics();
    }

    SentLoad send(const LoadSpec& spec) {
        SentLoad sent = sender_.send(make_load(spec, measured_.findings), should_stop_);
        own_tokens_.prompt += sent.tokens().prompt;
        own_tokens_.generated += sent.tokens().generated;
        return sent;
    }

    /// The first requests pay for connections and for kernels that are compiled late.
    bool warm_up() {
        const LoadSpec spec{.input_tokens = {16, 16}, .output_tokens = {4, 4}, .count = 2, .max_concurrency = 1};
        SentLoad sent = send(spec);
        if (sent.failures.contains("were refused with status 400") ||
            sent.failures.contains("were refused with status 422")) {
            sender_.send_text();
            sent = send(spec);
        }
        return note_whether_whole("the warm-up", sent);
    }

    bool note_whether_whole(const std::string& name, const SentLoad& sent, bool was_too_long = false) {
        for (const auto& [kind, failures] : sent.failures) {
            measured_.findings.push_back(
                {"requests-failed", Severity::warning,
                 fmt::format(
                     "In {}, {} of the requests {}, so that and any {} are left out{}", name, failures.count, kind,
                     was_too_long ? "longer prompt" : "heavier load",
                     failures.servers_words.empty() ? "" : ": " + connection_.fit_to_print(failures.servers_words)),
                 "see the server's log, and any limit that a gateway sets"});
        }
        if (sent.was_stopped) {
            measured_.findings.push_back(
                {"measuring-stopped", Severity::warning,
                 fmt::format("Ctrl-C or --max-seconds stopped {}, so {} left out", name,
                             has_usable_start(sent)
                                 ? fmt::format("its throughput and all but its first {} are",
                                               counted(std::ssize(sent.leading_answers()), "request"))
                                 : "that and any heavier load are"),
                 "give it longer"});
        }
        return sent.is_whole();
    }

    /// Since the last load. It compares totals, because a server's counters may lag.
    ServedTokens others_new_tokens() {
        const std::optional<ServedTokens> all = read_metrics().tokens;
        if (!all || !others_tokens_) return {};
        ServedTokens added;
        for (const auto kind : {&ServedTokens::prompt, &ServedTokens::generated}) {
            added.*kind = std::max(0.0, (*all).*kind - own_tokens_.*kind - (*others_tokens_).*kind);
            (*others_tokens_).*kind += added.*kind;
        }
        return added;
    }

    bool was_undisturbed(const EndpointLoad& load, const SentLoad& sent) {
        constexpr double harmless_share = 0.03;
        const ServedTokens others = others_new_tokens();
        const ServedTokens own = sent.tokens();
        // The server also counts our abandoned requests, which are like those that ended.
        const double abandoned_share =
            sent.was_stopped ? sent.most_in_flight / static_cast<double>(sent.leading_answers().size()) : 0;
        const double share = harmless_share + 2 * abandoned_share;
        if (others.generated <= share * own.generated && others.prompt <= share * own.prompt) return true;
        measured_.findings.push_back(
            {"other-traffic", Severity::warning,
             fmt::format(
                 "During {} the server read {:.0f} and generated {:.0f} tokens for others, so it is left out",
                 in_quotes(load.name), others.prompt, others.generated),
             "measure a server that has no other clients"});
        return false;
    }

    /// False if no further load should be sent.
    bool run(const EndpointLoad& load) {
        const SentLoad sent = send(load.spec);
        const bool was_too_long =
            !sent.was_stopped && load.spec.max_concurrency == 1 && is_refused_for_length(sent);
        const bool is_whole = note_whether_whole(in_quotes(load.name), sent, was_too_long);
        if ((is_whole || has_usable_start(sent)) && was_undisturbed(load, sent))
            measured_.loads.push_back({result_of_answers(load, sent), load.is_held_out});
        if (!was_too_long) return is_whole;
        refused_prompt_tokens_ = load.spec.input_tokens.highest;
        return true;
    }

    const Servers& servers_;
    const ActivityLog& log_;
    double most_s_;
    EndpointMeasurements measured_;
    EndpointConnection connection_;
    ServedName served_;
    LoadSender sender_;
    std::function<bool()> should_stop_;
    int refused_prompt_tokens_ = std::numeric_limits<int>::max();
    ServedTokens own_tokens_;
    std::optional<ServedTokens> others_tokens_;  ///< that the server is known to have served
};

}  // namespace

EndpointMeasurements measure_endpoint(const Settings& settings, const Servers& servers,
                                      const std::optional<LoadSpec>& given_load, const ActivityLog& log) {
    return EndpointRun(settings, servers, log).measure(given_load);
}

}  // namespace rankcast
