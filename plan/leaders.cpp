#include "plan/leaders.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "plan/search_jobs.hpp"
#include "plan/shape_survey.hpp"
#include "plan/whole_simulation.hpp"

namespace rankcast {
namespace {

bool could_win_if_met(const PlannedLayout& planned, const PlannedLayout& best, const PlanRequest& request) {
    return best.verdict != Verdict::ok || (request.load_is_given && planned.gpus() < best.gpus());
}

/// Whether the screen's error could hide that it is better than `best`, or nearly as good and simpler.
bool is_within_reach(const PlannedLayout& planned, const PlannedLayout& best, const PlanRequest& request) {
    // The screen knows only the outline of a prefix cache.
    const double doubt = request.load.shares_tokens() ? screen_doubt * screen_doubt : screen_doubt;
    if (planned.verdict > Verdict::misses_targets || (best.verdict == Verdict::ok && planned.bound > best.bound))
        return false;
    if (planned.verdict != Verdict::ok)
        return could_win_if_met(planned, best, request) && planned.shortfall <= doubt;
    // Once the first has been simulated, the screen's error can no longer count against both.
    const double reach = best.is_simulated_whole() ? std::sqrt(doubt) : doubt;
    if (!request.load_is_given) return planned.max_request_rate * reach >= best.max_request_rate;
    return planned.gpus() == best.gpus() && planned.tpot_ms(request) <= best.tpot_ms(request) * reach;
}

/// The first few that are within reach, if they have not been simulated. Small layouts cost little, so
/// the first three of those are taken anyway, and on a very small cluster all that are shown.
std::vector<PlannedLayout> unproven_leaders(const std::vector<PlannedLayout>& ranked, const PlanRequest& request,
                                            int cluster_gpus) {
    constexpr int very_few_gpus = 4;
    constexpr int few_gpus = 8;
    constexpr int fewest_meeting = 3;
    constexpr int most_meeting = 4;
    constexpr int most_missing = 3;
    std::vector<PlannedLayout> leaders;
    int meeting = 0;
    int missing = 0;
    for (const PlannedLayout& planned : ranked) {
        const bool is_shown = planned.verdict == Verdict::ok && std::cmp_less(meeting, shown_layouts);
        const bool is_cheap_check =
            is_shown && (cluster_gpus <= very_few_gpus || (meeting < fewest_meeting && planned.gpus() <= few_gpus));
        if (!is_cheap_check && !is_within_reach(planned, ranked.front(), request)) continue;
        const bool is_among_first =
            planned.verdict == Verdict::ok ? ++meeting <= most_meeting : ++missing <= most_missing;
        if ((is_among_first || is_cheap_check) && !planned.is_simulated_whole()) leaders.push_back(planned);
    }
    return leaders;
}

/// The rough ones that are shown, or that could be the best.
std::vector<Layout> to_screen_fully(const std::vector<PlannedLayout>& ranked, const PlanRequest& request) {
    constexpr double rough_doubt = 1.25;
    const PlannedLayout& best = ranked.front();
    std::vector<Layout> layouts;
    for (std::size_t place = 0; place < ranked.size(); ++place) {
        const PlannedLayout& planned = ranked[place];
        const bool matters = planned.verdict == Verdict::ok
                                 ? place < shown_layouts
                                 : could_win_if_met(planned, best, request) && planned.shortfall <= rough_doubt;
        if (matters && planned.evidence == Evidence::rough) layouts.push_back(planned.layout);
    }
    return layouts;
}

/// With one DP group fewer if it carries the given load, and otherwise with enough more.
std::optional<Layout> next_to_try(const PlannedLayout& simulated, const PlanRequest& request, int gpus) {
    const std::optional<int> most = most_dp_groups(request, simulated.layout, gpus);
    if (!most || !request.load_is_given || simulated.verdict > Verdict::misses_targets) return std::nullopt;
    const int groups = dp_groups_of(simulated.layout);
    double next = groups + (simulated.verdict == Verdict::ok ? -1 : 1);
    if (simulated.verdict != Verdict::ok && !request.load.max_concurrency && simulated.max_request_rate > 0)
        next = std::max(next, std::floor(groups * request.load.requests_per_s / simulated.max_request_rate));
    if (next < 1 || next > *most) return std::nullopt;
    return with_dp_groups(simulated.layout, static_cast<int>(next));
}

}  // namespace

void simulate_leaders(std::vector<PlannedLayout>& layouts, const PlanRequest& request, int gpus,
                      SearchControl& control) {
    const auto row_of = [&](const Layout& layout) {
        return std::ranges::find(layouts, layout, &PlannedLayout::layout);
    };
    // False if some were left undone.
    const auto take = [&](const std::vector<PlannedLayout>& results, std::size_t count) {
        for (const PlannedLayout& planned : results) {
            const auto row = row_of(planned.layout);
            (row != layouts.end() ? *row : layouts.emplace_back()) = planned;
        }
        rank_layouts(layouts, request);
        return results.size() == count;
    };
    rank_layouts(layouts, request);
    SearchControl screening = control.part(0.5);
    for (std::vector<Layout> added; !layouts.empty();) {
        append(added, to_screen_fully(layouts, request));
        const std::vector<Layout> chosen = std::exchange(added, {});
        const auto screen = [&](std::size_t index) { return survey_layout(request, chosen[index]); };
        if (!chosen.empty() &&
            take(screening.map<PlannedLayout>("tuning the best layouts", chosen.size(), screen), chosen.size()))
            continue;
        const std::vector<PlannedLayout> leaders = unproven_leaders(layouts, request, gpus);
        const auto simulated =
            control.map<PlannedLayout>("simulating the best layouts", leaders.size(),
                                       [&](std::size_t index) { return simulate_whole(request, leaders[index]); });
        if (leaders.empty() || !take(simulated, leaders.size())) return;
        for (const PlannedLayout& planned : simulated) {
            const std::optional<Layout> next = next_to_try(planned, request, gpus);
            if (next && row_of(*next) == layouts.end() && std::ranges::count(added, *next) == 0)
                added.push_back(*next);
        }
    }
}

}  // namespace rankcast
