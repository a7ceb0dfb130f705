#include "check/deployments/check_protocol.hpp"

#include <fmt/format.h>

#include <map>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "check/deployments/explain_replica.hpp"
#include "check/deployments/worker_orders.hpp"

namespace rankcast {
namespace {

/// How many of a replica's workers each node has, for each way in which replicas lie on the nodes.
std::set<std::vector<int>> node_splits(const Deployment& deployment) {
    std::set<std::vector<int>> splits;
    for (const Replica& replica : deployment.replicas) {
        std::vector<int> split;
        for (int last_node = -1; const GpuId gpu : replica.gpus) {
            if (std::exchange(last_node, deployment.setup->cluster.node_of(gpu)) !=
                deployment.setup->cluster.node_of(gpu))
                split.push_back(0);
            ++split.back();
        }
        splits.insert(split);
    }
    return splits;
}

Assignment explored_part_of(Assignment assignment) {
    assignment.layout.dp = std::min(assignment.layout.dp_group_replicas(), most_explored_replicas);
    assignment.layout.groups = 1;
    return assignment;
}

/// Coupled ranks must be stepped through each layer. All have as many of each kind, so a third shows nothing new.
std::vector<Program> with_few_layers(std::vector<Program> programs) {
    constexpr std::uint16_t most_layers = 2;
    for (Program& program : programs) {
        for (Instruction& instruction : program.instructions)
            instruction.op.layers = std::min(instruction.op.layers, most_layers);
    }
    return programs;
}

class ProtocolChecker {
public:
    ProtocolChecker(const Deployment& deployment, const std::vector<Program>& programs,
                    const SearchOptions& options)
        : deployment_(deployment),
          programs_(programs),
          scenario_(small_scenario(deployment.replicas.front().scheduler,
                                   explored_part_of(deployment.assignment).layout)),
          options_(options),
          budget_(options.max_states) {}

    ProtocolCheck check() {
        const WorkerRules& rules = deployment_.setup->worker_rules;
        const bool tries_orders =
            rules.has_any_worker_order && (reads_worker_order(deployment_.layout, rules) || !options_.reduces);
        if (tries_orders) {
            try_orders();
        } else {
            explore(explored_part_of(deployment_.assignment), rules.worker_ranks);
        }
        Exploration& result = result_.exploration;
        if (first_fault_.found_fault()) explain();
        if (result.verdict == Verdict::ok && (is_out_of_budget_ || (tries_orders && !result_.orders->are_all))) {
            result.verdict = Verdict::unknown;
            result.findings.push_back(budget_finding(result.states));
        }
        describe_scope();
        return std::move(result_);
    }

private:
    /// Whether the replica fails with these drivers. An order has no other effect.
    bool explore(const Assignment& assignment, const std::vector<int>& order) {
        const auto [known, is_new] = fails_by_drivers_.try_emplace(assignment.driven_ranks);
        if (!is_new) return known->second;
        ReplicaStates states(assignment, programs_, options_.reduces);
        const SearchResult found = search(ServingRun(states, scenario_), Ending::spins, budget_);
        // Stepping the ranks is work that the count of states does not show.
        budget_.spend(assignment.layout.replica_ranks());
        result_.exploration.states += found.states;
        is_out_of_budget_ |= found.is_out_of_budget;
        has_sound_order_ |= !found.found_fault() && !found.is_out_of_budget;
        if (found.worst > std::max(first_fault_.worst, Ending::finished)) {
            first_fault_ = found;
            faulty_assignment_ = assignment;
            faulty_order_ = order;
        }
        return known->second = found.found_fault();
    }

    void try_orders() {
        constexpr std::size_t most_orders = 20'000;
        constexpr std::uint64_t samples = 8;
        OrderCounts& counts = result_.orders.emplace();
        WorkerRules rules = deployment_.setup->worker_rules;
        Assignment assignment = explored_part_of(deployment_.assignment);
        for (const std::vector<int>& split : node_splits(deployment_)) {
            const WorkerOrders possible(split);
            std::vector<std::vector<int>> orders = possible.all(most_orders);
            if (orders.empty()) {
                counts.are_all = false;
                for (std::uint64_t seed = 0; seed < samples; ++seed) orders.push_back(possible.sample(seed));
            }
            for (std::vector<int>& order : orders) {
                counts.are_all &= !is_out_of_budget_;
                if (is_out_of_budget_) return;
                rules.worker_ranks = std::move(order);
                assignment.driven_ranks = choose_driven_ranks(deployment_.layout, rules);
                ++counts.tried;
                counts.with_wrong_roles += assignment.has_right_drivers() ? 0 : 1;
                counts.failing += explore(assignment, rules.worker_ranks) ? 1 : 0;
            }
        }
    }

    void explain() {
        constexpr std::size_t most_ranks_shown = 32;
        Exploration& result = result_.exploration;
        ReplicaStates states(faulty_assignment_, programs_, options_.reduces);
        explain_replica_fault(states, scenario_, first_fault_, result);
        if (!result_.orders || !has_sound_order_) return;
        const OrderCounts& counts = *result_.orders;
        const std::span shown = std::span(faulty_order_).first(std::min(faulty_order_.size(), most_ranks_shown));
        result.verdict = Verdict::unsafe;
        Finding& finding = result.findings.front();
        finding.id = "needs-worker-order";
        finding.details = fmt::format("\n  With --worker-ranks {}{}: {}", fmt::join(shown, ","),
                                      shown.size() < faulty_order_.size() ? ",..." : "", finding.full_message());
        finding.message =
            fmt::format("It runs only by luck: {} of {} {}worker orders fail, and {} give drivers the wrong roles.",
                        with_commas(counts.failing), with_commas(counts.tried), counts.are_all ? "" : "tried ",
                        with_commas(counts.with_wrong_roles));
    }

    void describe_scope() {
        Exploration& result = result_.exploration;
        const Layout layout = deployment_.layout.is_coupled() ? deployment_.layout.one_group() : deployment_.layout;
        const int replicas = explored_part_of(deployment_.assignment).layout.dp;
        const std::string which = layout.dp == 1         ? "the replica"
                                  : !layout.is_coupled() ? fmt::format("one of {} identical replicas", layout.dp)
                                  : replicas == layout.dp
                                      ? fmt::format("each of {} coupled replicas", replicas)
                                      : fmt::format("each of {} of the {} coupled replicas", replicas, layout.dp);
        result.explored.push_back(fmt::format("The front end and {} of {}, through {}.",
                                              counted(layout.replica_ranks(), "rank"), which,
                                              counted(result.states, "state")));
        if (result.verdict == Verdict::ok) result.explored.push_back(describe_small_scenario(scenario_));
        if (result_.orders) {
            result.explored.push_back(fmt::format("{}, {}.", counted(result_.orders->tried, "worker order"),
                                                  result_.orders->are_all ? "which is all"
                                                  : is_out_of_budget_
                                                      ? "until --max-states ended the search"
                                                      : "sampled because there are too many to try"));
        } else if (deployment_.setup->worker_rules.has_any_worker_order) {
            result.explored.emplace_back("Every worker order, since all of them give the same drivers.");
        }
        result.assumptions.emplace_back(
            "The engine's own code was not run. Its ranks are assumed to communicate as rankcast's do, and a send "
            "to block until it is received.");
    }

    const Deployment& deployment_;
    const std::vector<Program>& programs_;
    ServingScenario scenario_;
    SearchOptions options_;
    SearchBudget budget_;
    std::map<std::vector<int>, bool> fails_by_drivers_;
    SearchResult first_fault_;  ///< of the worst kind
    Assignment faulty_assignment_;
    std::vector<int> faulty_order_;
    bool has_sound_order_ = false;
    bool is_out_of_budget_ = false;
    ProtocolCheck result_;
};

}  // namespace

ProtocolCheck check_protocol(const Deployment& deployment, const std::vector<Program>& programs,
                             const SearchOptions& options) {
    if (deployment.layout.is_coupled())
        return ProtocolChecker(deployment, with_few_layers(programs), options).check();
    return ProtocolChecker(deployment, programs, options).check();
}

}  // namespace rankcast
