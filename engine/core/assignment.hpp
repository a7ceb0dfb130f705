#pragma once

#include <array>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/field.hpp"
#include "base/finding.hpp"
#include "models/shard.hpp"
#include "topologies/cluster.hpp"

namespace rankcast {

struct Layout {
    int tp = 1;
    int pp = 1;
    int dp = 1;                     ///< in all the groups
    bool expert_parallel = false;   ///< each rank of a stage, in all replicas, holds some of the experts whole
    bool couples_replicas = false;  ///< without that, each holds a slice of every expert
    int groups = 1;                 ///< independent copies of a layout that has either of those

    int group_replicas() const { return dp / groups; }
    Layout one_group() const { return {tp, pp, group_replicas(), expert_parallel, couples_replicas}; }
    /// The order in which a router goes round the replicas: it takes the groups in turn.
    int replica_in_turn(int turn) const { return turn % groups * group_replicas() + turn / groups; }
    int turn_of(int replica) const { return replica % group_replicas() * groups + replica / group_replicas(); }

    /// A DP group is the replicas that hold one copy of the experts between them, and so must step together.
    int dp_group_replicas() const { return expert_parallel || couples_replicas ? group_replicas() : 1; }
    int dp_group_ranks() const { return dp_group_replicas() * replica_ranks(); }
    bool is_coupled() const { return dp_group_replicas() > 1; }
    Split split() const { return {tp, dp_group_replicas(), expert_parallel}; }
    int replica_ranks() const { return tp * pp; }
    std::int64_t gpus() const { return std::int64_t{tp} * pp * dp; }
    bool operator==(const Layout&) const = default;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(tp, pp, dp, expert_parallel, couples_replicas, groups);
    }
};

enum class DriverSelection { by_rank, by_position };
inline constexpr std::array<std::string_view, 2> driver_selection_names{"by-rank", "by-position"};

enum class StreamConsumers { all, rank0 };
inline constexpr std::array<std::string_view, 2> stream_consumers_names{"all", "rank0"};

/// When a coupled replica that has no batch runs a dummy one beside the others.
enum class DummyPasses { always, without_requests, never };
inline constexpr std::array<std::string_view, 3> dummy_passes_names{"always", "without-requests", "never"};

/// When a prefill replica is told that it may free a request's KV cache.
enum class KvRelease { always, unless_aborted, never };
inline constexpr std::array<std::string_view, 3> kv_release_names{"always", "unless-aborted", "never"};

/// Where the layers go that are left over when the stages have equal shares: one each from the second-last stage
/// backwards, since the last has the output head; one each to the last stages, or to the first; or all to the last.
enum class SpareLayers { before_last, last_stages, first_stages, last_stage };
inline constexpr std::array<std::string_view, 4> spare_layers_names{"before-last", "last-stages", "first-stages",
                                                                    "last-stage"};

/// How the launcher starts a replica. An empty list means the usual.
struct WorkerRules {
    std::vector<int> worker_ranks;     ///< each worker's rank, in the launcher's order
    std::vector<int> layer_partition;  ///< as VLLM_PP_LAYER_PARTITION or SGLANG_PP_LAYER_PARTITION gives it
    DriverSelection driver_selection = DriverSelection::by_rank;
    StreamConsumers stream_consumers = StreamConsumers::all;
    bool has_any_worker_order = false;  ///< the launcher's order is not known, so the checker tries them all
    DummyPasses dummy_passes = DummyPasses::always;
    SpareLayers spare_layers = SpareLayers::before_last;
};

/// What a rank believes of itself. It follows from the rank alone.
struct Role {
    int stage = 0;
    bool is_driver = false;
    bool pulls_stream = true;
};

/// Who is who in one replica; every replica is alike. Ranks count from 0 in the replica, and TP varies fastest.
struct Assignment {
    Layout layout;
    std::vector<Stage> stages;
    std::vector<Role> roles;  ///< by rank
    /// The ranks that the front end calls with each batch. It takes its tokens from the last of them.
    /// Nothing forces this table to agree with `roles`.
    std::vector<int> driven_ranks;
    std::optional<DummyPasses> coupling;  ///< for the front ends, if replicas are coupled
    int first_rank = 0;                   ///< of its pool, where two pools' ranks are numbered together

    bool is_driven(int rank) const;
    /// Whether the ranks that are driven are just those that believe themselves drivers.
    bool has_right_drivers() const;
    int global_rank(int replica, int rank) const { return first_rank + replica * layout.replica_ranks() + rank; }
};

/// Reads `0,1,3,2`, which must hold each rank once.
std::vector<int> read_worker_ranks(const Field& field);

/// Why ranks cannot be assigned for this layout; empty if they can.
std::vector<Finding> assignment_faults(const Layout& layout, int layers, const WorkerRules& rules);

/// The ranks that the front end takes for stage drivers.
std::vector<int> choose_driven_ranks(const Layout& layout, const WorkerRules& rules);

/// Whether `choose_driven_ranks` looks at more of the workers' order than its first.
bool reads_worker_order(const Layout& layout, const WorkerRules& rules);

Assignment assign_ranks(const Layout& layout, int layers, const WorkerRules& rules);

/// The GPUs that ranks take, in the order of global ranks: node by node, and in each node as
/// `CUDA_VISIBLE_DEVICES` lists them. `by_node` overrides that variable.
std::vector<GpuId> visible_gpus(const Cluster& cluster, const std::optional<Field>& visible_devices,
                                const std::map<int, Field>& by_node = {});

}  // namespace rankcast
