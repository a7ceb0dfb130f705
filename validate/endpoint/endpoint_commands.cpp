#include "validate/endpoint/endpoint_commands.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "deployment/prompt_limit.hpp"
#include "validate/calibrate/measured_files.hpp"
#include "validate/endpoint/measure_endpoint.hpp"

namespace rankcast {
namespace {

/// The server does run, so nothing that is found against its flags is an error.
Servers running_servers(const Settings& settings, Calibration& calibration) {
    Remarks remarks;
    Servers servers = read_servers(settings, remarks);
    take_remarks(remarks, calibration);
    servers.main.setup.settings.set(setting::no_check, {"true"});
    if (servers.prefill) servers.prefill->setup.settings.set(setting::no_check, {"true"});
    if (servers.main.setup.speculation) {
        calibration.findings.push_back(
            {"drafts-on-random-prompts", Severity::warning,
             "The prompts are random, so the server may accept another share of its drafts than on real text",
             "use `vllm bench serve` with your own prompts, and give its result to `calibrate`"});
    }
    return servers;
}

}  // namespace

Validation validate_endpoint(const Settings& settings, const std::optional<LoadSpec>& given_load,
                             const ActivityLog& log) {
    std::vector<std::string> assumptions;
    Calibration remarks{read_cluster(settings.of_pool(PoolRole::decode), assumptions)};
    if (given_load && (given_load->log_path || given_load->prefix_tokens > 0))
        throw InputError("--endpoint", "it is sent only random prompts",
                         "give --input-len and --output-len in place of a request log");
    const Servers servers = running_servers(settings, remarks);
    const EndpointMeasurements measured = measure_endpoint(settings, servers, given_load, log);
    append(remarks.findings, measured.findings);
    if (measured.loads.empty()) return {Verdict::fails, remarks.findings};
    std::vector<Measurement> rows;
    for (const auto& load : measured.loads)
        append(rows, measurements_in(load.result, servers, std::nullopt, remarks));
    const Deployment placed = deployment_of(rows.front());

    Validation validation = validate_table(std::move(rows), {});
    validation.scores.reset();
    validation.is_of_endpoint = true;
    append(validation.findings, remarks.findings);
    // A proxy before two pools has the metrics of neither.
    if (measured.kv_cache_tokens > 0 && !servers.prefill && placed.starts()) {
        validation.rows.push_back({"start-up", placed.layout, "kv_cache_tokens",
                                   static_cast<double>(placed.tightest_replica().kv_cache_tokens()),
                                   measured.kv_cache_tokens.value_or(0)});
    }
    return validation;
}

Calibration calibrate_on_endpoint(const Settings& settings, const ActivityLog& log) {
    Calibration calibration = start_calibration(settings.of_pool(PoolRole::decode));
    const Servers servers = running_servers(settings, calibration);
    require_one_engine(servers, "--endpoint");
    const EndpointMeasurements measured = measure_endpoint(settings, servers, std::nullopt, log);
    append(calibration.findings, measured.findings);
    std::vector<std::vector<Measurement>> fitted;
    std::vector<Measurement> held_out;
    for (const auto& load : measured.loads) {
        std::vector<Measurement> rows = measurements_in(load.result, servers, std::nullopt, calibration);
        load.is_held_out ? append(held_out, rows) : fitted.push_back(std::move(rows));
    }
    if (fitted.empty()) {
        if (calibration.is_usable())
            calibration.findings.push_back({"nothing-measured", Severity::error,
                                            "No load that is fitted ran undisturbed", "see the warnings"});
        return calibration;
    }
    calibration.engine.profile_band.reset();
    fit_serving(fitted, calibration);
    if (held_out.empty()) return calibration;
    // Through its text, so that `simulate --profile` gives these same predictions.
    const ErrorBand after =
        validate_table(held_out, {Profile(Yaml::parse(write_profile(calibration), "the calibration"))}).band();
    calibration.fits.push_back({.subject = "other loads, not fitted",
                                .samples = after.rows,
                                .error_before = validate_table(held_out, {}).band().median,
                                .error_after = after.median,
                                .p90_error_after = after.p90,
                                .is_of_serving = true,
                                .is_only_reported = true});
    return calibration;
}

}  // namespace rankcast
