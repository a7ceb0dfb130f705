#include "sim/check/check.hpp"

#include <algorithm>

namespace rankcast {

DeploymentCheck check_deployment(const Deployment& deployment, const CheckOptions& options) {
    if (deployment.replicas.empty()) return check_deployment(deployment, options.hazards, std::nullopt);
    return check_deployment(deployment, options.hazards,
                            check_protocol(deployment, deployment.compile(), options.search));
}

DeploymentCheck check_deployment(const Deployment& deployment, const std::vector<Hazard>& hazards,
                                 const std::optional<ProtocolCheck>& protocol) {
    HazardReport report = check_hazards(hazards, deployment);
    DeploymentCheck check{{}, {}, std::move(report.unchecked)};
    if (protocol) {
        check.exploration = protocol->exploration;
        check.orders = protocol->orders;
    } else {
        check.unchecked.insert(check.unchecked.begin(), {"protocol", {"a layout that can be placed"}});
    }
    std::vector<Finding> findings = deployment.findings;
    append(findings, report.findings);
    // What does not start never gets as far as its hang.
    if (has_error(findings)) check.exploration.verdict = Verdict::fails;
    append(findings, check.exploration.findings);
    std::stable_partition(findings.begin(), findings.end(),
                          [](const Finding& finding) { return finding.severity == Severity::error; });
    check.exploration.findings = std::move(findings);
    return check;
}

}  // namespace rankcast
