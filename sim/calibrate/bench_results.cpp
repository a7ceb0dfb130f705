#include "sim/calibrate/bench_results.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace rankcast {
namespace {

using nlohmann::json;
constexpr const char* saving_fix = "give the file that `vllm bench serve --save-result` wrote";

class ResultReader {
public:
    ResultReader(const json& saved, const std::string& place) : saved_(saved), result_{place} {}

    BenchResult read() {
        if (!saved_.is_object() || !find("num_prompts"))
            throw InputError(result_.place, "this is not a serving result: it has no num_prompts", saving_fix);
        result_.model = find("model_id");
        read_layout();
        read_pace();
        read_lengths();
        read_figures();
        return std::move(result_);
    }

private:
    Field field_of(const json& value, const std::string& key) const {
        const std::string place = result_.place + ": " + key;
        if (value.is_structured()) throw InputError(place, "this is not a single value", saving_fix);
        return {value.is_string() ? value.get<std::string>() : value.dump(), place};
    }

    std::optional<Field> find(const std::string& key) const {
        if (!saved_.contains(key) || saved_[key].is_null()) return std::nullopt;
        return field_of(saved_[key], key);
    }

    void warn(const std::string& id, const std::string& message, const std::string& fix) {
        result_.warnings.push_back({id, Severity::warning, result_.place + ": " + message, fix});
    }

    void read_layout() {
        for (const auto& [flag, kind] : {std::pair("tp", "tensor"), {"pp", "pipeline"}, {"dp", "data"}}) {
            for (const std::string& key : {std::string(flag), fmt::format("{}_parallel_size", kind)}) {
                if (const auto ranks = find(key)) result_.layout[flag] = ranks->integer(1, limits::gpus);
            }
        }
    }

    void read_pace() {
        LoadSpec& load = result_.load;
        const int sent = find("num_prompts").value().integer(1, limits::requests);
        const int completed = find("completed") ? find("completed").value().integer(1, sent) : sent;
        load.count = completed;
        if (completed < sent) {
            warn("requests-failed",
                 fmt::format("{} of {} requests failed, and are left out", sent - completed, sent),
                 "nothing, unless they failed from overload");
        }
        if (const auto rate = find("request_rate"); rate && name_key(rate->text) != "inf")
            load.requests_per_s = rate->number(1e-4, 1e9);
        if (const auto connections = find("max_concurrency"))
            load.max_concurrency = connections->integer(1, limits::requests);
        if (const auto burstiness = find("burstiness");
            burstiness && load.requests_per_s && burstiness->number(0, 1e9) != 1)
            burstiness->refuse("only Poisson arrivals are simulated", "measure with --burstiness 1");
        if (const auto ramp = find("ramp_up_strategy"))
            ramp->refuse("only a steady rate is simulated", "measure without --ramp-up-strategy");
    }

    void read_lengths() {
        const json& prompts = saved_.contains("input_lens") ? saved_["input_lens"] : none_;
        const json& outputs = saved_.contains("output_lens") ? saved_["output_lens"] : none_;
        if (prompts.is_array() && outputs.is_array() && prompts.size() == outputs.size()) {
            for (std::size_t index = 0; index < prompts.size(); ++index) {
                const int output_tokens = field_of(outputs[index], "output_lens").integer(0, limits::tokens);
                if (output_tokens == 0) continue;
                result_.lengths.emplace_back(field_of(prompts[index], "input_lens").integer(1, limits::tokens),
                                             output_tokens);
            }
        }
        const auto input_tokens = find("total_input_tokens");
        const auto output_tokens = find("total_output_tokens");
        if (!input_tokens || !output_tokens) return;
        const auto mean_of = [count = result_.load.count.value()](const Field& total) {
            const auto tokens =
                static_cast<int>(std::lround(total.number(count, 1.0 * count * limits::tokens) / count));
            return LengthRange{tokens, tokens};
        };
        result_.has_lengths = true;
        result_.load.input_tokens = mean_of(*input_tokens);
        result_.load.output_tokens = mean_of(*output_tokens);
    }

    void read_figures() {
        // Older releases count an empty reply as completed, with a TTFT of 0 that drags the mean down.
        const bool has_empty_replies = !result_.lengths.empty() && std::ssize(result_.lengths) < result_.load.count;
        std::vector<std::string> keys{has_empty_replies ? "median_ttft_ms" : "mean_ttft_ms", "mean_tpot_ms"};
        // At a set pace, the throughput is that pace.
        if (!result_.load.requests_per_s) keys.emplace_back("output_throughput");
        for (const std::string& key : keys) {
            const std::optional<Field> figure = find(key);
            if (figure && figure->number(0, 1e15) > 0) result_.figures[key] = figure->number(0, 1e15);
        }
        if (result_.figures.empty())
            throw InputError(result_.place, "the result has no TTFT, TPOT or throughput", saving_fix);
    }

    const json& saved_;
    const json none_;
    BenchResult result_;
};

}  // namespace

bool is_bench_results(std::string_view text) {
    const std::string_view start = trimmed(text);
    // mpirun's prefix on a log also starts with a bracket.
    return start.starts_with('{') || (start.starts_with('[') && trimmed(start.substr(1)).starts_with('{'));
}

std::vector<BenchResult> parse_bench_results(const std::string& text, const std::string& path) {
    std::vector<BenchResult> results;
    std::istringstream stream(text);
    for (int line = 1, counted_bytes = 0; !(stream >> std::ws).eof();) {
        const auto start = static_cast<int>(stream.tellg());
        line += static_cast<int>(std::count(text.begin() + counted_bytes, text.begin() + start, '\n'));
        counted_bytes = start;
        const std::string place = fmt::format("{}:{}", printable(path), line);
        json saved;
        try {
            stream >> saved;
        } catch (const json::exception&) {
            throw InputError(place, "the result that starts here is cut off or not JSON", saving_fix);
        }
        if (!saved.is_array()) results.push_back(ResultReader(saved, place).read());
        for (std::size_t index = 0; saved.is_array() && index < saved.size(); ++index)
            results.push_back(ResultReader(saved[index], fmt::format("{}: result {}", place, index + 1)).read());
    }
    return results;
}

}  // namespace rankcast
