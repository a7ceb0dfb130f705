#pragma once

#include "check/explorer/explanation.hpp"
#include "check/traces/trace_run.hpp"

namespace rankcast {

/// What would let a trace finish in spite of its hang.
enum class AvoidedBy { nothing, buffering, buffering_perhaps, kernel_order };

/// Replays the way to a fault, and puts its verdict, finding, culprits and explanation in `result`.
void explain_trace_fault(const OperationTrace& trace, const RunConditions& conditions, const SearchResult& found,
                         AvoidedBy avoided_by, Exploration& result);

/// These ranks' records end before their programs do.
Finding cut_off_finding(const std::vector<int>& ranks, const Helpers& helpers);

}  // namespace rankcast
