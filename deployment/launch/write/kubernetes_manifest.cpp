#include "deployment/launch/write/kubernetes_manifest.hpp"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "deployment/launch/read/translation_state.hpp"
#include "deployment/launch/write/launch_line.hpp"

namespace rankcast {
namespace {

using Entries = std::initializer_list<std::pair<const char*, YAML::Node>>;

YAML::Node map_of(Entries entries) {
    YAML::Node map(YAML::NodeType::Map);
    for (const auto& [key, value] : entries) map[key] = value;
    return map;
}

YAML::Node list_of(std::initializer_list<YAML::Node> items) {
    YAML::Node list(YAML::NodeType::Sequence);
    for (const YAML::Node& item : items) list.push_back(item);
    return list;
}

template <class Value>
YAML::Node plain(const Value& value) {
    return YAML::Node(value);
}

YAML::Node flow(YAML::Node node) {
    node.SetStyle(YAML::EmitterStyle::Flow);
    return node;
}

/// A DNS label that starts with a letter, with room for what LeaderWorkerSet and the pools add. The prefix also
/// keeps YAML from reading it as a number or a truth value.
std::string workload_name(const std::string& model) {
    constexpr std::size_t most_letters = 30;
    std::string name = "llm";
    bool is_new_word = true;
    for (const char letter : lower_case(model.substr(model.rfind('/') + 1))) {
        const bool is_kept = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
        if (is_kept && name.size() < most_letters) name += (is_new_word ? "-" : "") + std::string(1, letter);
        is_new_word = !is_kept;
    }
    return name;
}

/// The kubelet would replace `$(NAME)` and `$$` in an argument.
std::string kept_from_kubelet(const std::string& script) {
    std::string kept;
    for (std::size_t index = 0; index < script.size(); ++index) {
        kept += script[index];
        if (script[index] == '$' && (script[index + 1] == '(' || script[index + 1] == '$')) kept += '$';
    }
    return kept;
}

const std::string& vendor_of(const Deployment& pool) {
    return pool.setup->cluster.gpu(pool.replicas.front().gpus.front()).sheet->vendor;
}

std::optional<std::string> image_of(const Deployment& pool) {
    const EngineRelease& engine = pool.setup->engine;
    if (vendor_of(pool) != "nvidia" || (engine.name != "vllm" && engine.name != "sglang")) return std::nullopt;
    const std::string& version = engine.version.empty() ? engine.newest_version : engine.version;
    return fmt::format("{}:v{}{}", engine.name == "vllm" ? "vllm/vllm-openai" : "lmsysorg/sglang", version,
                       std::ranges::count(version, '.') == 1 ? ".0" : "");
}

/// The objects of one pool.
class PoolObjects {
public:
    PoolObjects(const Deployment& pool, const std::string& place)
        : pool_(pool),
          lines_(pod_lines(*pool.setup, pool.layout)),
          secret_name_(workload_name(pool.setup->model.name)),
          name_(secret_name_ + (pool.setup->role == PoolRole::whole     ? ""
                                : pool.setup->role == PoolRole::prefill ? "-prefill"
                                                                        : "-decode")) {
        if (lines_.nodes > 1 && lines_.other_nodes.empty()) {
            throw InputError(place,
                             "this layout's servers span nodes through Ray or MPI, which rankcast does not write",
                             "use the launch line, or choose a layout within a node with --tp and --pp");
        }
        if (vendor_of(pool) != "nvidia" && vendor_of(pool) != "amd")
            throw InputError(place, "rankcast writes GPU limits only for NVIDIA and AMD", "use the launch line");
    }

    int servers() const { return pool_.layout.dp / pool_.layout.dp_group_replicas(); }
    const PodLines& lines() const { return lines_; }

    void add_notes(std::vector<std::string>& notes) const {
        std::set<std::string> keys = lines_.secrets;
        keys.insert("HF_TOKEN");
        add_once(notes, fmt::format("The pods take {} from the Secret {}, if it has them.", fmt::join(keys, ", "),
                                    secret_name_));
        if (!image_of(pool_)) add_once(notes, "Put your engine's image in place of IMAGE.");
        if (lines_.nodes > 1)
            add_once(notes,
                     "It needs the LeaderWorkerSet controller, and whatever gives your pods the RDMA network.");
        if (servers() > 1)
            add_once(notes,
                     "A Service balances connections, and not requests. Put a router in front of the pods to get "
                     "the predicted routing.");
        if (pool_.setup->cluster.nodes().size() > 1) {
            const GpuSheet& sheet = *pool_.setup->cluster.gpu(pool_.replicas.front().gpus.front()).sheet;
            notes.push_back(
                fmt::format("If the nodes differ, give {} a nodeSelector for the {}.", name_, sheet.name));
        }
        for (const std::string& note : lines_.notes) add_once(notes, note);
    }

    YAML::Node workload() const {
        if (lines_.nodes == 1) {
            return object("apps/v1", "Deployment", name_,
                          map_of({{"replicas", plain(servers())},
                                  {"selector", map_of({{"matchLabels", labels(name_)}})},
                                  {"template", pod(lines_.first_node, true)}}));
        }
        const std::string start = "HEAD=$LWS_LEADER_ADDRESS; NODE_RANK=$LWS_WORKER_INDEX; ";
        return object("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", name_,
                      map_of({{"replicas", plain(servers())},
                              {"leaderWorkerTemplate",
                               map_of({{"size", plain(lines_.nodes)},
                                       {"restartPolicy", plain("RecreateGroupOnPodRestart")},
                                       {"leaderTemplate", pod(start + lines_.first_node, true)},
                                       {"workerTemplate", pod(start + lines_.other_nodes, false)}})}}));
    }

    /// A LeaderWorkerSet makes a headless Service with its own name.
    YAML::Node service() const {
        return object(
            "v1", "Service", name_ + "-api",
            map_of({{"selector", labels(name_)}, {"ports", list_of({flow(map_of({{"port", plain(pod_port)}}))})}}));
    }

private:
    static YAML::Node labels(const std::string& app) { return flow(map_of({{"app", plain(app)}})); }

    static YAML::Node object(const char* version, const char* kind, const std::string& name,
                             const YAML::Node& spec) {
        return map_of({{"apiVersion", plain(version)},
                       {"kind", plain(kind)},
                       {"metadata", map_of({{"name", plain(name)}})},
                       {"spec", spec}});
    }

    YAML::Node variables() const {
        YAML::Node variables(YAML::NodeType::Sequence);
        const auto add = [&](const std::string& name, const char* source, const YAML::Node& reference) {
            variables.push_back(
                map_of({{"name", plain(name)}, {"valueFrom", map_of({{source, flow(reference)}})}}));
        };
        std::set<std::string> names = lines_.secrets;
        names.insert("HF_TOKEN");
        // Its default is localhost, which the other pool cannot reach.
        const std::string side_channel = "VLLM_NIXL_SIDE_CHANNEL_HOST";
        if (pool_.setup->role != PoolRole::whole && pool_.setup->engine.name == "vllm") {
            names.erase(side_channel);
            add(side_channel, "fieldRef", map_of({{"fieldPath", plain("status.podIP")}}));
        }
        for (const std::string& name : names)
            add(name, "secretKeyRef",
                map_of({{"name", plain(secret_name_)}, {"key", plain(name)}, {"optional", plain(true)}}));
        return variables;
    }

    /// vLLM keeps its host tier of KV cache there too.
    std::string shared_memory() const {
        constexpr int for_transfers_gib = 16;
        const Replica& replica = pool_.replicas.front();
        const auto block_bytes =
            static_cast<double>(std::ranges::max(replica.memory, {}, &StageMemory::kv_block).kv_block);
        const double host_tier_gib = block_bytes * replica.scheduler.host_blocks * lines_.node_gpus / gibibyte;
        return fmt::format("{:.0f}Gi", for_transfers_gib + std::ceil(host_tier_gib));
    }

    /// Only the first node of a server takes requests, so only it has the Service's label.
    YAML::Node pod(const std::string& script, bool is_first) const {
        YAML::Node limits = flow(YAML::Node(YAML::NodeType::Map));
        limits[vendor_of(pool_) + ".com/gpu"] = lines_.node_gpus;
        YAML::Node container =
            map_of({{"name", plain("server")},
                    {"image", plain(image_of(pool_).value_or("IMAGE"))},
                    {"command", flow(list_of({plain("bash"), plain("-c")}))},
                    {"args", list_of({plain(kept_from_kubelet(script))})},
                    {"env", variables()},
                    {"resources", map_of({{"limits", limits}})},
                    {"volumeMounts",
                     list_of({flow(map_of({{"name", plain("shm")}, {"mountPath", plain("/dev/shm")}}))})}});
        if (is_first) {
            container["ports"] = list_of({flow(map_of({{"containerPort", plain(pod_port)}}))});
            container["readinessProbe"] = map_of({{"tcpSocket", flow(map_of({{"port", plain(pod_port)}}))}});
        }
        const YAML::Node volume = map_of(
            {{"name", plain("shm")},
             {"emptyDir", flow(map_of({{"medium", plain("Memory")}, {"sizeLimit", plain(shared_memory())}}))}});
        return map_of({{"metadata", map_of({{"labels", labels(is_first ? name_ : name_ + "-worker")}})},
                       {"spec", map_of({{"containers", list_of({container})}, {"volumes", list_of({volume})}})}});
    }

    const Deployment& pool_;
    PodLines lines_;
    std::string secret_name_;
    std::string name_;
};

/// Ranks may straddle nodes, and a pod may not. The largest pods go first, each to the first node with room.
void refuse_pending_pods(const std::vector<PoolObjects>& pools, const Cluster& cluster, const std::string& place) {
    std::vector<int> pods;
    for (const PoolObjects& pool : pools)
        pods.insert(pods.end(), std::size_t{1} * pool.servers() * pool.lines().nodes, pool.lines().node_gpus);
    std::ranges::sort(pods, std::greater());
    std::vector<int> free_gpus(cluster.nodes().size());
    std::ranges::transform(cluster.nodes(), free_gpus.begin(), &Node::gpu_count);
    for (const int gpus : pods) {
        const auto node = std::ranges::find_if(free_gpus, [&](int free) { return free >= gpus; });
        if (node == free_gpus.end()) {
            throw InputError(
                place, "this layout's servers share nodes in a way that pods cannot, so some would stay Pending",
                "choose --tp and --pp so that a replica divides a node, or is made of whole nodes");
        }
        *node -= gpus;
    }
}

}  // namespace

std::string kubernetes_manifest(const Deployment& deployment, const std::string& place) {
    std::vector<PoolObjects> pools;
    pools.reserve(2);
    for (const Deployment* pool : deployment.pools()) pools.emplace_back(*pool, place);
    refuse_pending_pods(pools, deployment.setup->cluster, place);
    std::vector<std::string> notes;
    std::vector<std::string> documents;
    for (const PoolObjects& pool : pools) {
        pool.add_notes(notes);
        append(documents, {YAML::Dump(pool.workload()), YAML::Dump(pool.service())});
    }
    for (std::string& note : notes) note = printable(note);
    return fmt::format("# {}\n{}\n", fmt::join(notes, "\n# "), fmt::join(documents, "\n---\n"));
}

}  // namespace rankcast
