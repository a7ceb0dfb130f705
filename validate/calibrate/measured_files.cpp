#include "validate/calibrate/measured_files.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "deployment/read_setup.hpp"
#include "models/hub/repository.hpp"
#include "topologies/device_names.hpp"
#include "topologies/load.hpp"
#include "validate/calibrate/bench_pace.hpp"

namespace rankcast {
namespace {

struct MeasuredFiles {
    std::vector<std::pair<std::string, NcclRun>> tables;  ///< each with its log's path
    std::vector<BenchResult> results;
};

MeasuredFiles read_files(const std::vector<std::string>& paths) {
    MeasuredFiles files;
    for (const std::string& path : paths) {
        const std::string text = read_text_file(path, limits::trace_file_bytes);
        if (is_bench_results(text)) {
            append(files.results, parse_bench_results(text, path));
        } else {
            for (NcclRun& run : parse_nccl_log(text, path)) files.tables.emplace_back(path, std::move(run));
        }
    }
    return files;
}

/// Without --topology, the machines are the least that hold every table's ranks.
Settings with_topology(const Settings& settings, const MeasuredFiles& files) {
    if (settings.has(setting::topology)) return settings;
    std::optional<std::string> gpu;
    if (const std::optional<Field> given = settings.find(setting::gpu)) gpu = given->text;
    int nodes = 1;
    int gpus_each = 0;
    for (const auto& [path, run] : files.tables) {
        if (!gpu) gpu = gpu_named_by_driver(run.device);
        nodes = std::max(nodes, run.nodes);
        if (run.nodes > 0) gpus_each = std::max(gpus_each, run.ranks / run.nodes);
    }
    if (!gpu || gpus_each == 0) {
        throw InputError("calibrate", "the files do not show which built-in GPUs they ran on, or how many",
                         "describe the machines with --topology, as in 8xH100-SXM, and --nodes");
    }
    const Settings described =
        settings.with(setting::topology, {fmt::format("{}x{}", gpus_each, *gpu), "the logs' topology"});
    return settings.has(setting::nodes)
               ? described
               : described.with(setting::nodes, {std::to_string(nodes), "the logs' nodes"});
}

Settings with_saved_layout(const BenchResult& result, const Settings& settings, const Cluster& cluster) {
    if (cluster.gpu_count() > 1 && result.layout.empty() && !settings.has(setting::launch) &&
        !settings.has_pools() && !settings.has(setting::tp) && !settings.has(setting::pp) &&
        !settings.has(setting::dp)) {
        throw InputError(result.place, "the result does not say how the model was laid out",
                         "give --launch, or --tp, --pp or --dp, or save them with `--metadata tp=2 pp=1`");
    }
    Settings described = settings;
    for (const Setting<int>& dimension : {setting::tp, setting::pp, setting::dp}) {
        const auto saved = result.layout.find(row_of(dimension).name);
        if (saved == result.layout.end()) continue;
        if (settings.is_from_launch(dimension) && settings[dimension] != saved->second)
            settings.refuse(dimension, fmt::format("{} says {}", result.place, saved->second),
                            "give the line of that run");
        if (settings.has(dimension) && settings[dimension] != saved->second)
            settings.refuse(dimension, fmt::format("{} says {}", result.place, saved->second),
                            "leave the flag out");
        described = described.with(dimension, saved->second);
    }
    return described;
}

void require_one_model(const std::vector<BenchResult>& results) {
    std::set<std::string> names;
    for (const BenchResult& result : results) {
        if (!result.model || !names.insert(result.model->text).second || names.size() == 1) continue;
        result.model->refuse("the results are of several models, and the flags name one",
                             "leave out --model, or fit one model's at a time");
    }
}

bool names_model(const Settings& settings) {
    return settings.of_pool(PoolRole::decode).has(setting::model);
}

/// A server may go by any name, so another one is no error.
void note_other_model(const Field& benchmarked, const Setup& setup, Calibration& calibration) {
    const std::string& given = setup.settings[setting::model].text;
    const auto last_part = [](const std::string& name) {
        return name_key(std::filesystem::path(name).filename().string());
    };
    if (last_part(benchmarked.text) == last_part(given)) return;
    calibration.assume(fmt::format("The benchmark names the model {}, which is taken to be {}.",
                                   printable(benchmarked.text), printable(given)));
}

std::vector<Measurement> measurements_of(const BenchResult& result, const Settings& settings,
                                         Calibration& calibration) {
    std::optional<LoadSpec> lengths;
    if (settings.has(setting::input_len) || settings.has(setting::output_len)) {
        for (const SettingId length : {setting::input_len, setting::output_len}) {
            if (!settings.has(length)) settings.refuse(length, "it is missing", "give both lengths, or neither");
        }
        lengths = {.input_tokens = settings[setting::input_len], .output_tokens = settings[setting::output_len]};
    }
    Settings described = with_saved_layout(result, settings, calibration.cluster);
    if (!names_model(settings) && !result.model)
        throw InputError(result.place, "the result does not name its model", "give --model, or --launch");
    if (!names_model(settings) && result.model) {
        // A folder on the server is usually named after the model.
        const std::string& text = result.model->text;
        const bool is_found_whole = path_exists(text) || is_repository_id(text) || repository_in_cache_path(text);
        described = described.with(
            setting::model,
            result.model->part(is_found_whole ? text : std::filesystem::path(text).filename().string()));
    }
    Remarks remarks;
    Servers servers = read_servers(described, remarks);
    if (const std::optional<Field> rate = acceptance_rate_in(result, servers.main.setup)) {
        const SettingId flag =
            servers.prefill ? row_of(setting::acceptance_rate).decode_form : setting::acceptance_rate;
        remarks = {{},
                   {fmt::format("{} shows an --acceptance-rate of {}. Give that with the profile.", result.place,
                                rate->text)}};
        servers = read_servers(described.with(flag, *rate), remarks);
    }
    require_one_engine(servers, result.place);
    take_remarks(remarks, calibration);
    if (names_model(settings) && result.model) note_other_model(*result.model, servers.main.setup, calibration);
    return measurements_in(result, servers, lengths, calibration);
}

}  // namespace

Calibration start_calibration(const Settings& settings) {
    std::vector<std::string> assumptions;
    Calibration calibration{read_cluster(settings, assumptions)};
    for (GpuId gpu = 1; gpu < calibration.cluster.gpu_count(); ++gpu) {
        if (calibration.cluster.gpu(gpu).sheet->name == calibration.gpu().name) continue;
        settings.refuse(setting::topology, "a profile is for one kind of GPU", "calibrate each kind by itself");
    }
    CurveLibrary curves = built_in_curves();
    calibration.engine = read_engine(settings, calibration.cluster, curves, assumptions);
    for (const Profile& profile : read_profiles(settings)) {
        if (profile.network()) calibration.network = profile.network();
        if (profile.has_costs_for(calibration.engine) || !profile.engine()) continue;
        profile.engine().value().refuse("a profile holds one engine's costs, so these would be lost",
                                        "leave out --profile, or --engine and --engine-version");
    }
    calibration.curves = curves.for_gpu(calibration.gpu());
    calibration.assumptions = assumptions;
    return calibration;
}

void take_remarks(const Remarks& remarks, Calibration& calibration) {
    for (const std::string& assumption : remarks.assumptions) calibration.assume(assumption);
    for (Finding finding : remarks.findings) {
        finding.severity = Severity::warning;
        if (std::ranges::count(calibration.findings, finding) == 0) calibration.findings.push_back(finding);
    }
}

void require_one_engine(const Servers& servers, const std::string& place) {
    if (servers.prefill && (servers.prefill->setup.engine.name != servers.main.setup.engine.name ||
                            servers.prefill->setup.engine.runtime != servers.main.setup.engine.runtime)) {
        throw InputError(place, "a profile holds one engine's costs, and the two pools' engines differ",
                         "calibrate each engine on results of its own");
    }
}

Calibration calibrate_on_files(const Settings& given) {
    MeasuredFiles files = read_files(given.operands);
    settle_paces(files.results, given);
    const Settings settings = with_topology(given, files);
    Calibration calibration = start_calibration(settings.of_pool(PoolRole::decode));
    if (!given.has(setting::topology))
        calibration.assumptions.insert(calibration.assumptions.begin(),
                                       fmt::format("The logs are from {}.", describe_nodes(calibration.cluster)));
    std::vector<TransferTiming> timings;
    for (const auto& [path, run] : files.tables) append(timings, timings_in(run, path, calibration));
    std::vector<std::vector<Measurement>> measurements;
    measurements.reserve(files.results.size());
    if (names_model(settings)) require_one_model(files.results);
    for (const BenchResult& result : files.results)
        measurements.push_back(measurements_of(result, settings, calibration));
    if (timings.empty() && measurements.empty()) {
        throw InputError(printable(given.operands.front()),
                         "there is no table of all_reduce, all_gather or sendrecv on two or more GPUs",
                         "run all_reduce_perf -b 1K -e 256M -f 2");
    }
    fit_transfers(timings, calibration);
    // The band of an earlier profile is that of the numbers that it had.
    calibration.engine.profile_band.reset();
    if (!measurements.empty()) fit_serving(measurements, calibration);
    return calibration;
}

}  // namespace rankcast
