#include "check/check.hpp"

#include <algorithm>

#include "check/deployments/check_hand_over.hpp"
#include "deployment/engine_refusals.hpp"
#include "deployment/hosts.hpp"

namespace rankcast {
namespace {

DeploymentCheck check_pool(const Deployment& pool, const CheckOptions& options) {
    if (pool.replicas.empty()) return check_deployment(pool, options.hazards, std::nullopt);
    return check_deployment(pool, options.hazards, check_protocol(pool, pool.compile(), options.search));
}

/// What both pools have is said once.
void add_findings(PoolRole pool_role, const Exploration& pool, const Exploration& other,
                  std::vector<Finding>& all) {
    for (const Finding& finding : pool.findings) {
        const bool is_shared = std::count(other.findings.begin(), other.findings.end(), finding) > 0;
        if (!is_shared) append(all, of_pool(pool_role, {finding}));
        if (is_shared && pool_role == PoolRole::prefill) all.push_back(finding);
    }
}

/// KV is moved as it is. Whether a connector could convert it is beyond what rankcast knows.
bool keep_kv_alike(const Setup& prefill, const Setup& decode) {
    const auto format = [](const Setup& setup) {
        const KvDtype dtype = setup.kv_dtype();
        return std::tuple(setup.engine.name, setup.model.layers, setup.model.hidden,
                          rank_cache_bytes(setup.model, 1, {setup.model.layers}, dtype).whole_token());
    };
    return format(prefill) == format(decode);
}

/// Each pool can run, but whether a connector moves KV between two vendors' GPUs is beyond what rankcast knows.
std::vector<Finding> vendor_doubts(const Deployment& prefill, const Deployment& decode) {
    if (prefill.replicas.empty() || decode.replicas.empty()) return {};
    std::set<std::string> vendors;
    for (const Deployment* pool : {&prefill, &decode}) {
        for (const Replica& replica : pool->replicas)
            vendors.insert(pool->setup->cluster.gpu(replica.gpus.front()).sheet->vendor);
    }
    if (vendors.size() == 1) return {};
    return {{.id = "pools-differ-in-vendor",
             .severity = Severity::warning,
             .message = "The pools have GPUs from different vendors, between which the KV connector may not work",
             .fix = "give both pools one vendor's GPUs, or try this pair on real servers",
             .implies = Verdict::unknown}};
}

void put_errors_first(std::vector<Finding>& findings) {
    std::stable_partition(findings.begin(), findings.end(),
                          [](const Finding& finding) { return finding.severity == Severity::error; });
}

void add_hand_over(const Exploration& hand_over, Exploration& both) {
    if (hand_over.verdict > both.verdict) both.explanation = hand_over.explanation;
    both.verdict = std::max(both.verdict, hand_over.verdict);
    both.states += hand_over.states;
    append(both.explored, hand_over.explored);
    append(both.findings, hand_over.findings);
    put_errors_first(both.findings);
}

}  // namespace

CheckOptions check_options(const Settings& settings) {
    return {read_hazard_rules(settings), {.max_states = settings[setting::max_states]}};
}

DeploymentCheck check_deployment(const Deployment& deployment, const CheckOptions& options) {
    if (!deployment.prefill) return check_pool(deployment, options);
    Deployment decode_pool = deployment;
    decode_pool.findings.clear();
    const DeploymentCheck prefill = check_pool(*deployment.prefill, options);
    const DeploymentCheck decode = check_pool(decode_pool, options);

    DeploymentCheck check = prefill.exploration.verdict > decode.exploration.verdict ? prefill : decode;
    Exploration& both = check.exploration;
    both.findings = deployment.findings;
    add_findings(PoolRole::prefill, prefill.exploration, decode.exploration, both.findings);
    add_findings(PoolRole::decode, decode.exploration, prefill.exploration, both.findings);
    put_errors_first(both.findings);
    if (!keep_kv_alike(*deployment.prefill->setup, *deployment.setup)) {
        both.findings.push_back(
            {.id = "pools-differ-in-kv",
             .severity = Severity::warning,
             .message = "The pools differ in engine, model or KV cache dtype, so the decode pool may not "
                        "be able to use the prefill pool's KV cache",
             .fix = "give both pools the same, or try this pair on real servers",
             .implies = Verdict::unknown});
    }
    append(both.findings, vendor_doubts(*deployment.prefill, deployment));
    both.verdict = std::max(both.verdict, implied_verdict(both.findings));
    if (!deployment.starts()) both.verdict = verdict_of_errors(both.findings);
    both.states = prefill.exploration.states + decode.exploration.states;
    both.explored.clear();
    for (const std::string& line : prefill.exploration.explored) both.explored.push_back("Prefill pool: " + line);
    for (const std::string& line : decode.exploration.explored) both.explored.push_back("Decode pool: " + line);
    both.assumptions.emplace_back(
        "The pools share no collective, so each one's ranks are explored alone, and count from 0.");
    if (both.verdict <= Verdict::unknown && deployment.starts())
        add_hand_over(check_hand_over(deployment, options.search), both);
    return check;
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
    check.exploration.verdict = std::max(check.exploration.verdict, implied_verdict(findings));
    // What does not start never gets as far as its hang.
    if (has_error(findings)) check.exploration.verdict = verdict_of_errors(findings);
    append(findings, check.exploration.findings);
    put_errors_first(findings);
    check.exploration.findings = std::move(findings);
    return check;
}

}  // namespace rankcast
