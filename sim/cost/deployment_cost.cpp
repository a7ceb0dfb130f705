#include "sim/cost/deployment_cost.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rankcast {
namespace {

/// A group on one link. It keeps its stages, `first_stage` to `last_stage`, from doing anything else meanwhile.
struct LinkUser {
    GroupCost* group;
    int replica;
    int first_stage;
    int last_stage;
    double demand_bytes_per_s;
};

void mark_contention(const Link& link, const std::vector<LinkUser>& users) {
    const double capacity = link.bytes_per_s * (1 + 1e-9);  // a group alone fills its slowest link exactly
    for (const LinkUser& user : users) {
        double own_replica = user.demand_bytes_per_s;
        double other_replicas = 0;
        for (const LinkUser& other : users) {
            if (other.replica != user.replica) {
                other_replicas += other.demand_bytes_per_s;
            } else if (other.last_stage < user.first_stage || user.last_stage < other.first_stage) {
                own_replica += other.demand_bytes_per_s;
            }
        }
        if (own_replica + other_replicas <= capacity) continue;
        user.group->contention = std::max(
            user.group->contention, other_replicas > 0 ? Contention::between_replicas : Contention::within_replica);
    }
}

/// A lone client keeps one stage of one replica at work at a time.
bool computes_side_by_side(const Deployment& deployment) {
    const Layout& layout = deployment.layout;
    if (layout.tp > 1 || layout.is_coupled()) return true;
    return layout.gpus() > 1 && deployment.setup->settings.find(setting::max_concurrency) != 1;
}

const KernelCost* kernels_on(const GpuSheet& sheet, const Model& model, const Split& split,
                             const Deployment& deployment, std::map<std::string, KernelCost>& known) {
    if (const auto entry = known.find(sheet.name); entry != known.end()) return &entry->second;
    const Setup& setup = *deployment.setup;
    return &known
                .try_emplace(sheet.name, model, sheet, setup.curves.for_gpu(sheet), setup.engine,
                             kernel_options(deployment, model, split))
                .first->second;
}

}  // namespace

KernelCost::Options kernel_options(const Deployment& deployment, const Model& model, const Split& split) {
    const Setup& setup = *deployment.setup;
    return {.split = split,
            .kv_dtype = setup.kv_dtype(),
            .graphs = setup.graph_sizes(deployment.tightest_replica().scheduler, deployment.layout),
            .quantizes_at_load = setup.settings[setting::quantize_at_load],
            .is_crowded = computes_side_by_side(deployment),
            .expert_skew = setup.settings.find(setting::expert_skew),
            .offloaded_share = &model == &setup.model ? deployment.offloaded_share() : 0,
            .is_sent_own_rows = expert_exchange(setup, split) != ExpertExchange::all_gather,
            .balances_experts = balances_experts(setup),
            .overlap = &model == &setup.model ? overlap_thresholds(setup, split) : std::nullopt};
}

DeploymentCost::DeploymentCost(const Deployment& deployment) {
    const Layout& layout = deployment.layout;
    for (int replica = 0; replica < layout.dp; ++replica) {
        const SchedulerConfig& scheduler = deployment.replicas[replica].scheduler;
        std::string& signature = signatures_.emplace_back(
            fmt::format("{} {} {};", scheduler.kv_blocks, scheduler.token_budget, scheduler.max_sequences));
        std::vector<StageCost>& stages = replicas_.emplace_back(layout.pp);
        for (int index = 0; index < layout.pp; ++index)
            stages[index] = price_stage(deployment, replica, index, signature);
    }
    const int coupled = layout.dp_group_replicas();
    for (int first = 0; first < layout.dp && layout.is_coupled(); first += coupled) {
        for (int index = 0; index < layout.pp; ++index) {
            std::vector<std::vector<GpuId>> gpus(coupled);
            for (int member = 0; member < coupled; ++member)
                gpus[member] = deployment.stage_gpus(first + member, index);
            const auto group =
                std::make_shared<ExpertGroup>(ExpertGroup::of(*deployment.setup, layout.split(), gpus));
            for (int member = 0; member < coupled; ++member) replicas_[first + member][index].experts = group;
        }
    }
}

StageCost DeploymentCost::price_stage(const Deployment& deployment, int replica, int index,
                                      std::string& signature) {
    const Setup& setup = *deployment.setup;
    const Layout& layout = deployment.layout;
    StageCost stage;
    const std::vector<GpuId> gpus = deployment.stage_gpus(replica, index);
    for (const GpuId gpu : gpus) {
        const GpuSheet& sheet = *setup.cluster.gpu(gpu).sheet;
        const KernelCost* kernels = kernels_on(sheet, setup.model, layout.split(), deployment, kernels_by_gpu_);
        stage.by_rank.push_back(kernels);
        if (std::count(stage.distinct.begin(), stage.distinct.end(), kernels) == 0)
            stage.distinct.push_back(kernels);
        signature += sheet.name + ";";
    }
    const auto is_faster = [](const KernelCost* a, const KernelCost* b) {
        return a->of(Kernel::attention, {.tokens = 1}).total_s() <
               b->of(Kernel::attention, {.tokens = 1}).total_s();
    };
    stage.slowest_position = static_cast<int>(
        std::max_element(stage.by_rank.begin(), stage.by_rank.end(), is_faster) - stage.by_rank.begin());
    const GpuCurves curves = setup.curves.for_gpu(*setup.cluster.gpu(gpus.front()).sheet);
    if (layout.tp > 1) {
        stage.collectives.cost =
            TrafficCost::of_collectives(setup.cluster, gpus, curves, setup.engine.costs, all_reduce_kernels(setup));
    }
    if (index + 1 < layout.pp) {
        stage.to_next_stage.cost = TrafficCost::of_transfers(
            setup.cluster, gpus, deployment.stage_gpus(replica, index + 1), curves, setup.engine.costs);
    } else if (const auto drafter = Drafter::of(setup.speculation, setup.model, layout.split())) {
        stage.drafter = kernels_on(*setup.cluster.gpu(gpus[stage.slowest_position]).sheet, drafter->model,
                                   drafter->split, deployment, draft_kernels_by_gpu_);
        stage.draft_tokens = deployment.replicas[replica].scheduler.draft_tokens;
    }
    for (GroupCost* group : {&stage.collectives, &stage.to_next_stage})
        group->cost.set_value_bytes(setup.model.value_bytes);
    signature += stage.collectives.cost.signature() + stage.to_next_stage.cost.signature();
    return stage;
}

std::set<Link> DeploymentCost::links() const {
    std::set<Link> links;
    for (const std::vector<StageCost>& stages : replicas_) {
        for (const StageCost& stage : stages) {
            for (const GroupCost* group : stage.groups()) {
                for (const auto& [link, share] : group->cost.traffic().shares) links.insert(link);
            }
        }
    }
    return links;
}

void DeploymentCost::find_contention(const std::set<Link>& others_links) {
    std::map<Link, std::vector<LinkUser>> users;
    const auto add_user = [&](GroupCost& group, int dp_group, int first_stage, int last_stage) {
        for (const auto& [link, share] : group.cost.traffic().shares) {
            users[link].push_back({&group, dp_group, first_stage, last_stage, group.cost.demand_bytes_per_s(link)});
            if (others_links.contains(link)) group.contention = Contention::between_replicas;
        }
    };
    // A DP group goes by its first replica.
    for (int replica = 0, dp_group = 0; replica < std::ssize(replicas_); ++replica) {
        const auto& experts = replicas_[replica].front().experts;
        if (!experts || experts != replicas_[dp_group].front().experts) dp_group = replica;
        for (int index = 0; index < std::ssize(replicas_[replica]); ++index) {
            StageCost& stage = replicas_[replica][index];
            add_user(stage.collectives, dp_group, index, index);
            add_user(stage.to_next_stage, dp_group, index, index + 1);
            if (stage.experts && replica == dp_group) add_user(*stage.experts, dp_group, index, index);
        }
    }
    for (const auto& [link, link_users] : users) {
        mark_contention(link, link_users);
        for (const LinkUser& user : link_users) has_contention_ |= user.group->contention != Contention::none;
    }
}

}  // namespace rankcast
