#include "validate/this_host.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstdio>

#include "base/cores.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/temporary_folder.hpp"
#include "base/text.hpp"
#include "deployment/read_setup.hpp"
#include "engine/device/gpu.hpp"
#include "engine/serve/microbenchmarks.hpp"
#include "topologies/device_names.hpp"
#include "topologies/load.hpp"
#include "validate/engine_job.hpp"

namespace rankcast {
namespace {

Settings settings_on(const ThisHost& host, const Trial& trial) {
    return settings_of(trial)
        .with(setting::backend, {name_in(backend_names, host.backend)})
        .with(setting::threads, host.threads);
}

RunResult run_trial(const Trial& trial, bool may_hang, const ThisHost& host) {
    const TemporaryFolder folder;
    // With --json, streamed text stays off standard output.
    Settings settings = settings_on(host, trial).with(setting::json, {"true"});
    if (may_hang) {
        // A GPU's start-up has longer silences, while its libraries load and connect.
        settings =
            settings.with(setting::threads, 1).with(setting::watchdog, host.backend == Backend::cpu ? 2 : 10);
        settings.set(setting::trace_output, {path_from(folder.path(), "trace.jsonl")});
    }
    if (trial.layout.ranks() > host.most_ranks) settings.set(setting::comm, {"mpi"});
    const Job job = engine_job(settings);
    if (has_error(job.findings)) return {Verdict::fails, job.findings};
    RunResult result = start_job(job, settings);
    // A run that fails saves a trace, which no report of ours would name.
    if (!result.trace_file.empty()) std::remove(result.trace_file.c_str());
    return result;
}

/// Without --topology, the host is taken to be a usual server with its first GPU.
Cluster describe_gpus(const Settings& settings, const std::vector<GpuIdentity>& gpus,
                      std::vector<std::string>& assumptions) {
    if (!settings.has(setting::topology)) {
        const std::optional<Field> given = settings.find(setting::gpu);
        const std::optional<std::string> name = given ? given->text : gpu_named_by_driver(gpus.front().name);
        if (!name) {
            throw InputError(
                "--backend cuda",
                fmt::format("there is no built-in data sheet for the {}", printable(gpus.front().name)),
                "name a like GPU or a data-sheet file with --gpu");
        }
        const std::string topology = fmt::format("{}x{}", gpus.size(), *name);
        if (gpus.size() > 1)
            assumptions.push_back(
                fmt::format("This host is taken to be {} with the usual wiring; --topology corrects that.",
                            printable(topology)));
        return describe_gpus(settings.with(setting::topology, {topology, "this host's GPUs"}), gpus, assumptions);
    }
    Cluster cluster = read_cluster(settings, assumptions);
    if (std::ssize(cluster.nodes()) > 1 || cluster.gpu(0).sheet->vendor != "nvidia")
        settings.refuse(setting::topology, "this is not one node of NVIDIA GPUs",
                        "describe this host, as in 8xH100-SXM");
    return cluster;
}

}  // namespace

ThisHost::ThisHost(const Settings& settings) : backend(settings[setting::backend]) {
    // A GPU's pace is steadier than a shared CPU's.
    rounds = settings.find(setting::rounds).value_or(backend == Backend::cpu ? 5 : 3);
    const auto cores = static_cast<int>(allowed_cores().size());
    threads = settings.find(setting::threads).value_or(1);
    if (threads > cores)
        settings.refuse(setting::threads,
                        fmt::format("it is past the limit of this host's {}", counted(cores, "core")),
                        "give fewer");
    if (backend == Backend::cuda) {
        const std::vector<GpuIdentity> gpus = cuda_module().visible_gpus();
        cluster = describe_gpus(settings, gpus, assumptions);
        most_ranks = std::min(static_cast<int>(gpus.size()), cluster->gpu_count());
        return;
    }
    for (const SettingId described : {setting::topology, setting::gpu}) {
        if (settings.is_on_command_line(described))
            settings.refuse(described, "this describes GPUs, and the CPU is being timed", "leave it out");
    }
    most_ranks = cores / threads;
    cluster = load_cluster({{fmt::format("{}xCPU@1024GiB", std::min(most_ranks, limits::gpus_per_node))}}).cluster;
}

int ThisHost::timed_ranks() const {
    // More would make a validation long, with six layouts already.
    constexpr int most_timed_ranks = 4;
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(most_ranks, most_timed_ranks))));
}

Hardware ThisHost::hardware(const ActivityLog& log) const {
    return {cluster.value(), [*this] { return time_this_host(backend, timed_ranks(), threads); },
            [*this](const Trial& trial, bool may_hang) { return run_trial(trial, may_hang, *this); }, log,
            [*this](const Trial& trial) { return model_of(trial); }};
}

Model ThisHost::model_of(const Trial& trial) const {
    return engine_job(settings_on(*this, trial)).model;
}

}  // namespace rankcast
