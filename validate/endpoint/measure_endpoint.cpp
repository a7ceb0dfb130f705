#include "validate/endpoint/measure_endpoint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/interrupts.hpp"
#include "base/text.hpp"
#include "engine/comm/mpi_world.hpp"
#include "validate/endpoint/endpoint_loads.hpp"
#include "validate/endpoint/load_sender.hpp"
#include "validate/endpoint/server_metrics.hpp"

namespace rankcast {
namespace {

struct ServedName {
    std::string id;
    int context_tokens = limits::tokens;
};

std::vector<ServedName> ask_for_models(EndpointConnection& connection, const Field& url) {
    const HttpOutcome outcome = connection.get("/v1/models");
    if (outcome.status == 0)
        url.refuse("the server cannot be reached: " + outcome.fault,
                   "check the URL, and that the server has started");
    if (outcome.status == 401 || outcome.status == 403)
        url.refuse(fmt::format("the server refuses with status {}", outcome.status),
                   "put its key in OPENAI_API_KEY");
    const auto list = nlohmann::json::parse(outcome.body, nullptr, false);
    std::vector<ServedName> models;
    for (const nlohmann::json& entry :
         outcome.status == 200 && list.contains("data") ? list["data"] : nlohmann::json()) {
        // A LoRA adapter is listed with its base model as its parent.
        if (!entry.contains("id") || !entry["id"].is_string() || !entry.value("parent", nlohmann::json()).is_null())
            continue;
        ServedName& model = models.emplace_back(ServedName{entry["id"]});
        if (const auto tokens = entry.value("max_model_len", nlohmann::json());
            tokens.is_number_unsigned() && tokens < limits::tokens)
            model.context_tokens = tokens;
    }
    if (models.empty()) {
        url.refuse(fmt::format("/v1/models answers with status {} and lists no model", outcome.status),
                   "give the URL of an OpenAI-compatible server itself; redirects are not followed");
    }
    return models;
}

ServedName choose_model(EndpointConnection& connection, const Settings& settings, const std::string& described) {
    const std::vector<ServedName> models = ask_for_models(connection, settings[setting::endpoint]);
    const std::optional<Field> given = settings.find(setting::served_model_name);
    const auto named = std::ranges::find(models, given ? given->text : described, &ServedName::id);
    if (named != models.end()) return *named;
    if (models.size() == 1 && !given) return models.front();
    std::vector<std::string> ids(models.size());
    std::ranges::transform(models, ids.begin(), &ServedName::id);
    given.value_or(settings[setting::endpoint])
        .refuse("the server lists " + connection.fit_to_print(fmt::format("{}", fmt::join(ids, ", "))),
                "choose one with --served-model-name");
}

BenchResult result_of_answers(const EndpointLoad& load, const SentLoad& sent) {
    BenchResult result{.place = load.name, .load = load.spec, .has_lengths = true};
    double ttft_s = 0;
    double tpot_s = 0;
    int with_later_tokens = 0;
    for (const CompletionStream::Answer& answer : sent.answers) {
        result.lengths.emplace_back(answer.prompt_tokens, answer.output_tokens);
        ttft_s += answer.ttft_s;
        if (answer.output_tokens == 1) continue;
        tpot_s += (answer.e2el_s - answer.ttft_s) / (answer.output_tokens - 1);
        ++with_later_tokens;
    }
    result.figures = {{"output_throughput", static_cast<double>(sent.output_tokens()) / sent.duration_s},
                      {"mean_ttft_ms", ttft_s * ms_per_second / static_cast<double>(sent.answers.size())}};
    if (tpot_s > 0) result.figures["mean_tpot_ms"] = tpot_s * ms_per_second / with_later_tokens;
    return result;
}

class EndpointRun {
public:
    EndpointRun(const Settings& settings, const Servers& servers, const ActivityLog& log)
        : servers_(servers),
          log_(log),
          most_s_(settings.find(setting::max_seconds).value_or(usual_most_s)),
          connection_(settings[setting::endpoint]),
          served_(choose_model(connection_, settings, servers.main.setup.settings[setting::model].text)),
          sender_(connection_, served_.id, servers.main.setup.model.vocabulary) {}

    EndpointMeasurements measure(const std::optional<LoadSpec>& given_load) {
        std::vector<EndpointLoad> loads = given_load ? std::vector<EndpointLoad>{{"as given", *given_load}}
                                                     : loads_for_endpoint(context_tokens());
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
        others_tokens_ = at_start.generated_tokens;
        bool goes_on = warm_up();
        for (std::size_t index = 0; goes_on && index < loads.size(); ++index) {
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
            "(--max-seconds). Ctrl-C keeps the loads that have ended.",
            counted(requests, "request"), printable(connection_.root()), connections, predicted_s, most_s_));
    }

    ServerMetrics read_metrics() {
        const HttpOutcome outcome = connection_.get("/metrics");
        return outcome.status == 200 && outcome.fault.empty() ? ServerMetrics::read(outcome.body) : ServerMetrics();
    }

    SentLoad send(const LoadSpec& spec) {
        SentLoad sent = sender_.send(make_load(spec, measured_.findings), should_stop_);
        own_tokens_ += static_cast<double>(sent.output_tokens());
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

    bool note_whether_whole(const std::string& name, const SentLoad& sent) {
        for (const auto& [kind, failures] : sent.failures) {
            measured_.findings.push_back(
                {"requests-failed", Severity::warning,
                 fmt::format(
                     "In {}, {} of the requests {}, so that and any heavier load are left out{}", name,
                     failures.count, kind,
                     failures.servers_words.empty() ? "" : ": " + connection_.fit_to_print(failures.servers_words)),
                 "see the server's log, and any limit that a gateway sets"});
        }
        if (sent.was_stopped) {
            measured_.findings.push_back(
                {"measuring-stopped", Severity::warning,
                 fmt::format("Ctrl-C or --max-seconds stopped {}, so that and any heavier load are left out", name),
                 "give it longer"});
        }
        return sent.is_whole();
    }

    /// Since the last load. It compares totals, because a server's counters may lag.
    double others_new_tokens() {
        const std::optional<double> all_tokens = read_metrics().generated_tokens;
        if (!all_tokens || !others_tokens_) return 0;
        const double new_tokens = std::max(0.0, *all_tokens - own_tokens_ - *others_tokens_);
        *others_tokens_ += new_tokens;
        return new_tokens;
    }

    bool run(const EndpointLoad& load) {
        constexpr double harmless_share = 0.03;
        const SentLoad sent = send(load.spec);
        if (!note_whether_whole(in_quotes(load.name), sent)) return false;
        if (const double tokens = others_new_tokens();
            tokens > harmless_share * static_cast<double>(sent.output_tokens())) {
            measured_.findings.push_back(
                {"other-traffic", Severity::warning,
                 fmt::format("During {} the server generated {:.0f} tokens for others, so it is left out",
                             in_quotes(load.name), tokens),
                 "measure a server that has no other clients"});
        } else {
            measured_.loads.push_back({result_of_answers(load, sent), load.is_held_out});
        }
        return true;
    }

    const Servers& servers_;
    const ActivityLog& log_;
    double most_s_;
    EndpointConnection connection_;
    ServedName served_;
    LoadSender sender_;
    std::function<bool()> should_stop_;
    double own_tokens_ = 0;
    std::optional<double> others_tokens_;  ///< that the server is known to have generated
    EndpointMeasurements measured_;
};

}  // namespace

EndpointMeasurements measure_endpoint(const Settings& settings, const Servers& servers,
                                      const std::optional<LoadSpec>& given_load, const ActivityLog& log) {
    return EndpointRun(settings, servers, log).measure(given_load);
}

}  // namespace rankcast
