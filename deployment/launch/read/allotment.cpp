#include "deployment/launch/read/allotment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace rankcast {
namespace {

/// The pods of a Deployment or a StatefulSet are servers of their own, unless their command joins them.
int pods_of_server(TranslationState& state, const ServerSite& site) {
    const LaunchDescription& launch = state.description;
    if (launch.nodes) return launch.nodes->integer(1, limits::gpus);
    const auto has = [&](const std::string& flag, const std::string& value = "") {
        const auto found = launch.flags.known.find(flag);
        return launch.flags.unknown.contains(flag) ||
               (found != launch.flags.known.end() && (value.empty() || found->second.text == value));
    };
    const bool is_on_ray = has("distributed-executor-backend", "ray") || has("data-parallel-backend", "ray");
    const bool joins = is_on_ray || has("nnodes") || has("data-parallel-size-local") || has("data-parallel-rank");
    const std::int64_t gpus = site.allotment.gpus_per_node.value_or(0);
    if (!joins || gpus == 0) return 1;
    const int pods = static_cast<int>(std::min<std::int64_t>((*launch.ranks + gpus - 1) / gpus, limits::gpus));
    if (is_on_ray && pods > site.replicas) state.warn("ray-cluster", "the Ray workers on other nodes");
    return pods;
}

bool is_layout_overridden(const Settings& settings) {
    const auto is_overridden = [&](SettingId size) { return settings.has(size) && !settings.is_from_launch(size); };
    return is_overridden(setting::tp) || is_overridden(setting::pp) || is_overridden(setting::dp);
}

/// Whether the replicas are pods that each hold their limit of GPUs, however few they use.
bool places_pods(const Settings& settings) {
    const LaunchDescription& launch = settings.launch();
    return launch.allotment.gpus_per_node > 0 && !launch.allotment.is_shared && !launch.is_for_plan &&
           !is_layout_overridden(settings);
}

/// The GPUs that ranks take in every pod for which there is room.
std::vector<GpuId> gpus_of_pods(const Allotment& allotment, const Cluster& cluster,
                                const std::vector<GpuId>& gpus) {
    std::vector<GpuId> used;
    std::map<int, std::vector<GpuId>> pods;
    for (const GpuId gpu : gpus) {
        std::vector<GpuId>& pod = pods[cluster.node_of(gpu)];
        pod.push_back(gpu);
        if (std::ssize(pod) != allotment.gpus_per_node) continue;
        pod.resize(std::min<std::size_t>(pod.size(), allotment.server_ranks));
        append(used, pod);
        pod.clear();
    }
    return used;
}

/// More ranks than the cluster has GPUs are another finding's.
std::optional<Finding> pending_pods(const Allotment& allotment, int gpus, const Cluster& cluster) {
    if (allotment.server_ranks * allotment.replicas > cluster.gpu_count()) return std::nullopt;
    const std::int64_t pods = std::int64_t{allotment.replicas} * allotment.server_nodes;
    std::int64_t room = 0;
    for (const auto& node : cluster.nodes()) room += node.gpu_count() / gpus;
    room = std::clamp<std::int64_t>((cluster.gpu_count() - allotment.gpus_beside) / gpus, 0, room);
    if (pods <= room) return std::nullopt;
    return Finding{
        "gpu-limit", Severity::error,
        fmt::format("Each pod holds {}, so the nodes have room for {} of {}{}, and the rest stay Pending",
                    counted(gpus, "GPU"), room, counted(pods, "pod"),
                    allotment.gpus_beside > 0 ? " beside the other pool" : ""),
        "lower the GPU limit or the replicas, or give more --nodes"};
}

}  // namespace

void translate_site(TranslationState& state, const ServerSite& site, const std::string& place) {
    Allotment& allotment = state.description.allotment = site.allotment;
    allotment.server_ranks = *state.description.ranks;
    if (site.name.empty() && !site.nodes && site.replicas == 1 && !allotment.gpus_per_node) return;
    allotment.server_nodes = site.nodes ? *site.nodes : pods_of_server(state, site);
    allotment.replicas = site.nodes ? site.replicas : std::max(1, site.replicas / allotment.server_nodes);
    if (allotment.replicas > 1) {
        const auto dp = state.values.find("dp");
        if (state.has("couple-replicas", "true") || state.has("enable-expert-parallel", "true")) {
            state.set_number("groups", allotment.replicas, place + ": replicas");
        } else if (dp == state.values.end() || dp->second.unknown.empty()) {
            state.set_number("dp", std::int64_t{state.ranks_in("dp")} * allotment.replicas, place + ": replicas");
        }
    }
    const std::int64_t nodes =
        std::int64_t{allotment.server_nodes} * (allotment.is_shared ? 1 : allotment.replicas);
    if (allotment.server_nodes > 1 || (site.nodes && state.description.nodes))
        allotment.nodes = Field{std::to_string(nodes), place + ": its nodes"};
}

std::vector<GpuId> allotted_gpus(const Settings& settings, const Cluster& cluster, std::vector<GpuId> gpus) {
    const Allotment& allotment = settings.launch().allotment;
    if (allotment.server_nodes == 1 && allotment.replicas > 1 && settings.launch().ranks && places_pods(settings)) {
        std::vector<GpuId> used = gpus_of_pods(allotment, cluster, gpus);
        if (std::ssize(used) >= allotment.server_ranks * allotment.replicas) return used;
    }
    if (allotment.server_nodes == 1 || !allotment.gpus_per_node) return gpus;
    std::map<int, int> taken;
    std::erase_if(gpus, [&](GpuId gpu) { return ++taken[cluster.node_of(gpu)] > *allotment.gpus_per_node; });
    return gpus;
}

std::optional<LineObjection> allotment_objection(const Setup& setup) {
    const Settings& settings = setup.settings;
    const Allotment& allotment = settings.launch().allotment;
    if (!allotment.gpus_per_node) return std::nullopt;
    const int gpus = *allotment.gpus_per_node;
    const auto objection = [](const std::string& message, const std::string& fix) {
        return LineObjection{{"gpu-limit", Severity::error, message, fix}, true};
    };
    int node_gpus = 0;
    for (const auto& node : setup.cluster.nodes()) node_gpus = std::max<int>(node_gpus, node.gpu_count());
    if (gpus > node_gpus) {
        return objection(fmt::format("{} asks for {} on one node, and no node has more than {}", allotment.holder,
                                     counted(gpus, "GPU"), node_gpus),
                         "ask for fewer, or give the --topology of the nodes that it runs on");
    }
    const std::int64_t ranks =
        is_layout_overridden(settings)
            ? std::int64_t{settings.find(setting::tp).value_or(1)} * settings.find(setting::pp).value_or(1)
            : allotment.server_ranks;
    // As with `sbatch --nodes`, the flag overrides the job's own count.
    const int nodes = allotment.is_shared ? settings.find(setting::nodes).value_or(allotment.server_nodes)
                                          : allotment.server_nodes;
    const int visible = allotment.visible_gpus.value_or(gpus);
    if (ranks <= std::int64_t{visible} * nodes) {
        const std::optional<Finding> pending =
            places_pods(settings) ? pending_pods(allotment, gpus, setup.cluster) : std::nullopt;
        return pending ? std::optional(LineObjection{*pending, true}) : std::nullopt;
    }
    if (ranks <= std::int64_t{gpus} * nodes) {
        return objection(fmt::format("The server has {}. The pod's list of visible devices leaves it {} of its {}",
                                     counted(ranks, "rank"), visible, counted(gpus, "GPU")),
                         "leave the list out: a pod numbers its own GPUs from 0");
    }
    return objection(
        fmt::format("The server has {}. {} is given only {}{}", counted(ranks, "rank"), allotment.holder,
                    counted(gpus, "GPU"), nodes > 1 ? fmt::format(" on each of {} nodes", nodes) : ""),
        "give it a GPU for each rank, or choose a smaller layout");
}

}  // namespace rankcast
