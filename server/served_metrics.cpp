#include "server/served_metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/text.hpp"

namespace rankcast {
namespace {

// Those of vLLM 0.36, in vllm/v1/metrics/buckets.py, so that its dashboards fit.
constexpr std::array first_token_bounds_s{0.001, 0.005, 0.01, 0.02, 0.04, 0.06, 0.08, 0.1,  0.25,  0.5,   0.75,
                                          1.0,   2.5,   5.0,  7.5,  10.0, 20.0, 40.0, 80.0, 160.0, 640.0, 2560.0};
constexpr std::array token_bounds_s{0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2,  0.3,  0.4, 0.5,
                                    0.75, 1.0,   2.5,  5.0,   7.5, 10.0, 20.0, 40.0, 80.0};
constexpr std::array request_bounds_s{0.3,  0.5,  0.8,  1.0,  1.5,   2.0,   2.5,   5.0,   10.0,   15.0,  20.0,
                                      30.0, 40.0, 50.0, 60.0, 120.0, 240.0, 480.0, 960.0, 1920.0, 7680.0};

std::string label_value(const std::string& text) {
    return with_replaced(with_replaced(with_replaced(text, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n");
}

/// Prometheus's text format, in which a metric's lines must stand together.
class MetricsPage {
public:
    MetricsPage(const std::vector<ReplicaMetrics>& replicas, const std::string& model)
        : replicas_(replicas), model_(label_value(model)) {}

    using Lines = std::function<std::string(const ReplicaMetrics&, const std::string& labels)>;

    void add_lines(std::string_view name, std::string_view type, const Lines& lines) {
        text += fmt::format("# TYPE {} {}\n", name, type);
        for (std::size_t engine = 0; engine < replicas_.size(); ++engine)
            text += lines(replicas_[engine], fmt::format(R"(engine="{}",model_name="{}")", engine, model_));
    }

    void add(std::string_view name, const std::function<double(const ReplicaMetrics&)>& value) {
        add_lines(name, type_of(name), [&](const ReplicaMetrics& replica, const std::string& labels) {
            return fmt::format("{}{{{}}} {}\n", name, labels, value(replica));
        });
    }

    void add_buckets(std::string_view name, LatencyBuckets ReplicaMetrics::*buckets) {
        add_lines(name, "histogram", [&](const ReplicaMetrics& replica, const std::string& labels) {
            return (replica.*buckets).as_prometheus(name, labels);
        });
    }

    void add_own(std::string_view name, double value) {
        text += fmt::format("# TYPE {0} {1}\n{0} {2}\n", name, type_of(name), value);
    }

    std::string text;

private:
    static std::string_view type_of(std::string_view name) {
        return name.ends_with("_total") ? "counter" : "gauge";
    }

    const std::vector<ReplicaMetrics>& replicas_;
    std::string model_;
};

std::string finished_lines(const ReplicaMetrics& replica, const std::string& labels) {
    std::string lines;
    for (std::size_t reason = 0; reason < finish_reason_names.size(); ++reason)
        lines += fmt::format("vllm:request_success_total{{{},finished_reason=\"{}\"}} {}\n", labels,
                             finish_reason_names.at(reason), replica.finished.at(reason));
    return lines;
}

std::string cache_line(const ReplicaMetrics& replica, const std::string& labels) {
    const ReplicaCapacity& capacity = replica.capacity;
    return fmt::format(R"(vllm:cache_config_info{{{},block_size="{}",enable_prefix_caching="{}",)"
                       R"(kv_cache_size_tokens="{}",num_gpu_blocks="{}"}} 1)"
                       "\n",
                       labels, capacity.block_tokens, capacity.caches_prefixes ? "True" : "False",
                       capacity.kv_cache_tokens, capacity.kv_blocks);
}

}  // namespace

void LatencyBuckets::add(double seconds) {
    ++counts_[std::ranges::lower_bound(bounds_s_, seconds) - bounds_s_.begin()];
    sum_s_ += seconds;
}

std::string LatencyBuckets::as_prometheus(std::string_view name, const std::string& labels) const {
    std::string lines;
    std::int64_t count = 0;
    for (std::size_t bucket = 0; bucket < counts_.size(); ++bucket) {
        // Queries match the bound as text, and Python writes 1 as 1.0.
        std::string bound = bucket < bounds_s_.size() ? fmt::format("{}", bounds_s_[bucket]) : "+Inf";
        if (bound.find_first_of(".+") == std::string::npos) bound += ".0";
        lines += fmt::format("{}_bucket{{{},le=\"{}\"}} {}\n", name, labels, bound, count += counts_[bucket]);
    }
    return lines + fmt::format("{0}_count{{{1}}} {2}\n{0}_sum{{{1}}} {3}\n", name, labels, count, sum_s_);
}

ReplicaMetrics::ReplicaMetrics(const ReplicaCapacity& own_capacity)
    : capacity(own_capacity),
      first_token(first_token_bounds_s),
      between_tokens(token_bounds_s),
      per_output_token(token_bounds_s),
      whole_request(request_bounds_s) {}

std::string ServedMetrics::as_prometheus(const std::string& model) const {
    MetricsPage page(replicas, model);
    page.add("vllm:num_requests_running", [](const auto& replica) { return replica.gauges.running; });
    page.add("vllm:num_requests_waiting", [](const auto& replica) { return replica.gauges.waiting; });
    page.add("vllm:kv_cache_usage_perc", [](const auto& replica) { return replica.gauges.kv_usage; });
    page.add("vllm:num_preemptions_total", [](const auto& replica) { return replica.gauges.preemptions; });
    page.add("vllm:prefix_cache_queries_total", [](const auto& replica) {
        return replica.capacity.caches_prefixes ? replica.gauges.new_prompt_tokens : 0;
    });
    page.add("vllm:prefix_cache_hits_total",
             [](const auto& replica) { return replica.gauges.cached_prompt_tokens; });
    page.add("vllm:prompt_tokens_total", &ReplicaMetrics::prompt_tokens);
    page.add("vllm:generation_tokens_total", &ReplicaMetrics::generated_tokens);
    page.add_lines("vllm:request_success_total", "counter", finished_lines);
    page.add_buckets("vllm:time_to_first_token_seconds", &ReplicaMetrics::first_token);
    page.add_buckets("vllm:inter_token_latency_seconds", &ReplicaMetrics::between_tokens);
    page.add_buckets("vllm:request_time_per_output_token_seconds", &ReplicaMetrics::per_output_token);
    page.add_buckets("vllm:e2e_request_latency_seconds", &ReplicaMetrics::whole_request);
    page.add_lines("vllm:cache_config_info", "gauge", cache_line);
    page.add_own("rankcast:open_requests", open_requests);
    page.add_own("rankcast:late_tokens_total", static_cast<double>(late_tokens));
    page.add_own("rankcast:longest_delay_seconds", longest_delay_s);
    return page.text;
}

}  // namespace rankcast
