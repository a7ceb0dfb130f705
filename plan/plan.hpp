#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "check/check.hpp"
#include "plan/batch_limits.hpp"
#include "plan/search_control.hpp"
#include "sim/cost/confidence.hpp"
#include "sim/simgrid/simulate.hpp"

namespace rankcast {

/// The ratio by which the screen may be off. Choices that are closer than this are left to the simulator.
inline constexpr double screen_doubt = 1.08;

/// Of the screen's capacity.
inline constexpr double trusted_share = 0.85;

int dp_groups_of(const Layout& layout);
/// Independent copies of one DP group of that layout.
Layout with_dp_groups(Layout layout, int groups);
/// Whether they differ only in their number of DP groups.
bool has_same_dp_groups(const Layout& first, const Layout& second);

struct PlanRequest {
    std::shared_ptr<const Setup> setup;
    Load load;
    /// Find the fewest GPUs that carry the load at its own pace, instead of the highest rate.
    bool load_is_given = false;
    Targets targets;
    std::set<double> percentiles;
    std::optional<int> fixed_tp;
    std::optional<int> fixed_pp;
    std::optional<int> fixed_dp;  ///< of one group
    int groups = 1;
    CheckOptions checks;
    std::optional<bool> fixed_expert_parallel;
    bool couples_replicas = false;
    int spare_groups = 0;  ///< DP groups that may be lost
    bool tries_pools = true;
    int longest_request_tokens = load.longest_request_tokens();  ///< a long log is too dear to read for each layout

    /// Of a layout whose replicas are independent, if the user has settled them.
    std::optional<int> fixed_replicas() const { return groups > 1 ? groups * fixed_dp.value_or(1) : fixed_dp; }
};

/// Each is one DP group within `gpus`, or as many as the user has fixed.
std::vector<Layout> shapes_of(const PlanRequest& request, int gpus);

/// What a layout's figures rest on.
enum class Evidence {
    rough,     ///< a few short runs of the screen, with one guess at its batch limits
    screened,  ///< the screen, with the limits that suit it best
    simulated  ///< SimGrid, with all its replicas together and with contention
};

/// The first so many layouts that meet the targets are shown, and none of those is rough.
inline constexpr std::size_t shown_layouts = 12;

struct PlannedLayout {
    Layout layout;  ///< without its spares, as are all its figures
    int spare_groups = 0;
    Verdict verdict = Verdict::ok;  ///< of the search, which takes rankcast's figures at their word
    Verdict bound = Verdict::ok;    ///< the best that its warnings, and the plan's, leave possible
    std::vector<Finding> findings;
    double capacity_per_s = 0;
    double trusted_per_s = 0;  ///< so far below the screen's capacity that no flood need confirm it
    double max_request_rate = 0;
    double output_throughput = 0;    ///< under the given load, or sustained at `max_request_rate`
    std::optional<Figures> figures;  ///< at that same point
    Evidence evidence = Evidence::screened;
    /// Within the error band, it could be better than the first. Set only once all are ranked.
    bool is_too_close_to_call = false;
    std::vector<Finding> warnings;  ///< the checker's, which `plan` adds to the findings of the last run
    std::optional<Layout> prefill;  ///< if prompts have a pool of their own; `layout` is then the decode pool's
    BatchLimits limits;
    BatchLimits prefill_limits;
    std::vector<BatchLimits> other_limits;  ///< that the screen could not tell from `limits`
    /// By the screen: the ratio of the given load to what it carries, or else of a latency to its target.
    double shortfall = 0;

    bool is_simulated_whole() const { return evidence == Evidence::simulated; }
    Verdict reported_verdict() const { return std::max(verdict, bound); }
    /// Takes the checker's answer, and says whether the layout can be simulated.
    bool take_check(const Exploration& checked);
    Layout with_spares() const;
    std::optional<Layout> prefill_with_spares() const;
    std::int64_t gpus() const;
    /// At the targets' percentile, or 0 if it has no figures.
    double tpot_ms(const PlanRequest& request) const;
    Deployment deployment(const PlanRequest& request) const;
    /// With its spares.
    Deployment started(const PlanRequest& request) const;
    Confidence confidence(const PlanRequest& request) const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(layout, spare_groups, prefill, limits, prefill_limits, other_limits, shortfall, verdict, bound,
                findings, capacity_per_s, trusted_per_s, max_request_rate, output_throughput, figures, evidence,
                warnings);
    }
};

/// The order of a plan's layouts, except that the simplest of the nearly best goes first.
bool is_better(const PlannedLayout& first, const PlannedLayout& second, const PlanRequest& request);

void rank_layouts(std::vector<PlannedLayout>& layouts, const PlanRequest& request);

struct Ranking {
    std::vector<PlannedLayout> layouts;  ///< best first; at most one of them has pools
    bool has_tried_pools = false;
};

/// Every shape that the GPUs allow is screened, and the leaders are simulated whole. For a given load, layouts of
/// more than 32 GPUs are left out once a smaller one carries it.
Ranking plan(const PlanRequest& request, SearchControl& control);

}  // namespace rankcast
