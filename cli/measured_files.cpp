#include "cli/measured_files.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/inputs.hpp"
#include "topologies/device_names.hpp"
#include "topologies/load.hpp"

namespace rankcast {
namespace {

struct MeasuredFiles {
    std::vector<std::pair<std::string, NcclRun>> tables;  ///< each with its log's path
    std::vector<BenchResult> results;
};

MeasuredFiles read_files(const std::vector<std::string>& paths, const std::string& output_path) {
    MeasuredFiles files;
    for (const std::string& path : paths) {
        if (std::error_code absent; std::filesystem::equivalent(path, output_path, absent))
            throw InputError(path, "the profile would overwrite this input", "give --output another name");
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
    if (settings.find("topology")) return settings;
    std::optional<std::string> gpu;
    if (const std::optional<Field> given = settings.find("gpu")) gpu = given->text;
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
        settings.with("topology", {fmt::format("{}x{}", gpus_each, *gpu), "the logs' topology"});
    return settings.find("nodes") ? described : described.with("nodes", {std::to_string(nodes), "the logs' nodes"});
}

Calibration start_calibration(const Settings& settings) {
    std::vector<std::string> assumptions;
    Calibration calibration{read_cluster(settings, "nodes", assumptions)};
    for (GpuId gpu = 1; gpu < calibration.cluster.gpu_count(); ++gpu) {
        if (calibration.cluster.gpu(gpu).sheet->name == calibration.gpu().name) continue;
        settings.required("topology", "")
            .refuse("a profile is for one kind of GPU", "calibrate each kind by itself");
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

Layout layout_of(const BenchResult& result, const Settings& settings, const Cluster& cluster) {
    if (cluster.gpu_count() > 1 && result.layout.empty() && !settings.find("tp") && !settings.find("pp") &&
        !settings.find("dp")) {
        throw InputError(result.place, "the result does not say how the model was laid out",
                         "give --tp, --pp or --dp, or save them with `--metadata tp=2 pp=1`");
    }
    const auto ranks = [&](const std::string& name) {
        const std::optional<int> given = settings.integer(name, 1, limits::gpus);
        if (!result.layout.contains(name)) return given.value_or(1);
        if (given && given != result.layout.at(name))
            settings.required(name, "").refuse(fmt::format("{} says {}", result.place, result.layout.at(name)),
                                               "leave the flag out");
        return result.layout.at(name);
    };
    return {ranks("tp"), ranks("pp"), ranks("dp")};
}

void require_one_model(const std::vector<BenchResult>& results) {
    std::set<std::string> names;
    for (const BenchResult& result : results) {
        if (!result.model || !names.insert(result.model->text).second || names.size() == 1) continue;
        result.model->refuse("the results are of several models, and --model names one",
                             "leave out --model, or fit one model's at a time");
    }
}

std::vector<Measurement> measurements_of(const BenchResult& result, const Settings& settings,
                                         Calibration& calibration) {
    std::optional<LoadSpec> lengths;
    if (settings.find("input-len") || settings.find("output-len")) {
        lengths = {.input_tokens = read_length_range(settings.required("input-len", "1024")),
                   .output_tokens = read_length_range(settings.required("output-len", "128"))};
    }
    std::vector<std::string> told_already;
    Settings described = settings;
    if (!settings.find("model") && result.model) {
        // A folder on the server is usually named after the model.
        const std::string name = std::filesystem::path(result.model->text).filename();
        described =
            settings.with("model", path_exists(result.model->text) ? *result.model : result.model->part(name));
    }
    return measurements_in(result, read_setup(described, "nodes", told_already),
                           layout_of(result, settings, calibration.cluster), lengths, calibration);
}

}  // namespace

Calibration calibrate_on_files(const Settings& given, const std::string& output_path) {
    const MeasuredFiles files = read_files(given.operands(), output_path);
    const Settings settings = with_topology(given, files);
    Calibration calibration = start_calibration(settings);
    if (!given.find("topology"))
        calibration.assumptions.insert(calibration.assumptions.begin(),
                                       fmt::format("The logs are from {}.", describe_nodes(calibration.cluster)));
    std::vector<TransferTiming> timings;
    for (const auto& [path, run] : files.tables) append(timings, timings_in(run, path, calibration));
    std::vector<Measurement> measurements;
    if (settings.find("model")) require_one_model(files.results);
    for (const BenchResult& result : files.results)
        append(measurements, measurements_of(result, settings, calibration));
    if (timings.empty() && measurements.empty()) {
        throw InputError(printable(given.operands().front()),
                         "there is no table of all_reduce, all_gather or sendrecv on two or more GPUs",
                         "run all_reduce_perf -b 1K -e 256M -f 2");
    }
    fit_transfers(timings, calibration);
    if (!measurements.empty()) fit_serving(measurements, calibration);
    return calibration;
}

}  // namespace rankcast
