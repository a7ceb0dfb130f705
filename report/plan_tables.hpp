#pragma once

#include <string>
#include <vector>

#include "report/reports.hpp"
#include "report/table.hpp"

/// What a plan's text and page have in common.
namespace rankcast {

/// With its spares.
std::string describe_layout(const PlannedLayout& planned);

/// TTFT, TPOT, and a whole request's time if it has a target.
std::vector<Latency> latencies_to_show(const Targets& targets);

/// The layouts that meet the targets, best first.
Table ranking_rows(const PlanResult& report);
std::vector<std::string> ranking_notes(const PlanResult& report);

/// A row for each kind of reason, with one example. There may be only the headings.
Table rejection_rows(const PlanResult& report);

/// Why a layout whose verdict is not `ok` was rejected.
const Finding& rejection_reason(const PlannedLayout& planned);

/// The best layout's, but for those that the plan itself lists.
std::vector<Finding> winner_findings(const PlanResult& report);
/// A sentence on a layout that meets the targets but whose verdict is unknown; otherwise empty.
std::string describe_doubt(const PlannedLayout& planned);

/// Such as "up to 15.7 requests per second".
std::string describe_best_rate(const PlanResult& report);

/// What the best layout is billed for, such as "16 H100-SXM GPUs in 2 nodes".
std::string describe_hardware(const PlanResult& report);
/// Sentences on that, its cost, its headroom and its spares.
std::string describe_bill(const PlanResult& report);
/// Sentences on the alternatives; empty if there is none.
std::string describe_alternatives(const PlanResult& report);

/// A sentence on the layouts that are too close to call; empty if there is none.
std::string describe_rivals(const PlanResult& report);

/// A sentence on the best split into pools beside the best combined layout; empty if none was looked for.
std::string describe_pools(const PlanResult& report);

/// The clusters that were compared, cheapest first.
Table comparison_rows(const PlanResult& report);

/// A sentence on those that are too close to call, with a space after it; empty if there is none.
std::string describe_rival_clusters(const PlanResult& report);

/// For a plan whose verdict is not `ok`; it has no full stop.
std::string describe_no_winner(Verdict verdict);

}  // namespace rankcast
