#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "loads/metrics.hpp"
#include "sim/deployment/confidence.hpp"
#include "sim/deployment/deployment.hpp"

/// Private to this folder's source files, so that others need not compile the JSON library.
namespace rankcast {

using Json = nlohmann::ordered_json;

/// Users' names need not be valid UTF-8.
inline std::string dumped(const Json& json, int indent = 2) {
    return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json findings_json(const std::vector<Finding>& findings);

/// The keys that every command's result starts with.
Json verdict_json(Verdict verdict, const std::vector<Finding>& findings, const Model& model);

Json bands_json(const ErrorBands& bands);
Json confidence_json(const Confidence& confidence);

void add_layout(Json& json, const Layout& layout);
void add_replica(Json& json, const Replica& replica);
void add_latencies(Json& json, const Metrics& metrics);
void add_metrics(Json& json, const Metrics& metrics);

}  // namespace rankcast
