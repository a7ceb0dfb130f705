#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/check_command.hpp"
#include "plan/frontier.hpp"
#include "plan/plan_command.hpp"
#include "plan/simulate_command.hpp"
#include "validate/commands.hpp"

namespace rankcast {

std::string as_text(const CalibrationReport& report);
std::string as_json(const CalibrationReport& report);
std::string as_text(const Validation& validation);
std::string as_json(const Validation& validation);
std::string as_text(const RunReport& report);
std::string as_json(const RunReport& report);
std::string as_text(const SimulateResult& report);
std::string as_json(const SimulateResult& report);
std::string as_text(const PlanResult& report);
std::string as_json(const PlanResult& report);
std::string as_text(const SweepResult& result);
std::string as_json(const SweepResult& result);
std::string as_text(const CheckResult& report);
std::string as_json(const CheckResult& report);

/// One HTML file that needs no other. Those of a simulation and a plan make further runs for their pictures.
std::string as_page(const SimulateResult& report);
std::string as_page(const PlanResult& report);
std::string as_page(const SweepResult& result);
std::string as_page(const CheckResult& report);
std::string as_page(const Validation& validation);

/// The result's table, with the JSON's keys for columns.
std::string as_csv(const SimulateResult& report);
std::string as_csv(const PlanResult& report);
std::string as_csv(const SweepResult& result);
std::string as_csv(const CheckResult& report);
std::string as_csv(const Validation& validation);

/// Who waits for whom, in the DOT language.
std::string as_graphviz(const Exploration& exploration);

/// The Chrome trace-event format, which Perfetto opens: a process for each replica and a track for each rank.
std::string as_perfetto_trace(const Timeline& timeline, const Deployment& deployment);

enum class Catalog { models, gpus, engines, hazards, settings };
inline constexpr std::array<std::string_view, 5> catalog_names{"models", "gpus", "engines", "hazards", "settings"};

std::string catalogs_as_text(const std::vector<Catalog>& catalogs);
std::string catalogs_as_json(const std::vector<Catalog>& catalogs);

}  // namespace rankcast
