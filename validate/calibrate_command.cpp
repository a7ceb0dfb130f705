#include "base/error.hpp"
#include "validate/calibrate/measured_files.hpp"
#include "validate/commands.hpp"
#include "validate/endpoint/endpoint_commands.hpp"
#include "validate/this_host.hpp"

namespace rankcast {
namespace {

std::optional<Calibration> calibrate_this_host(const Settings& settings, const ActivityLog& log) {
    for (const SettingId of_files :
         std::initializer_list<SettingId>{setting::launch, setting::model, setting::engine, setting::profile,
                                          setting::request_rate, setting::max_concurrency}) {
        if (settings.is_on_command_line(of_files))
            settings.refuse(of_files, "this is for fitting files, not for timing this host", "leave it out");
    }
    const ThisHost host(settings);
    std::optional<Calibration> calibration = calibrate_on(host.hardware(log), host.rounds);
    if (calibration) append(calibration->assumptions, host.assumptions);
    return calibration;
}

}  // namespace

std::optional<CalibrationReport> calibrate_command(const Settings& settings, const ActivityLog& log) {
    const std::string path = settings[setting::output_file].path();
    if (settings.has(setting::endpoint)) {
        if (settings.is_on_command_line(setting::backend) || !settings.operands.empty())
            settings.refuse(setting::endpoint, "a server is fitted by itself",
                            "leave out --backend and the files, or this");
        for (const SettingId of_files : std::initializer_list<SettingId>{
                 setting::input_len, setting::output_len, setting::request_rate, setting::max_concurrency}) {
            if (settings.is_on_command_line(of_files))
                settings.refuse(of_files, "a server is fitted on loads that rankcast chooses", "leave it out");
        }
        Calibration calibration = calibrate_on_endpoint(settings, log);
        judge_fits(calibration, SampleSource::files);
        return CalibrationReport{std::move(calibration), path};
    }
    if (settings.is_on_command_line(setting::backend) && !settings.operands.empty())
        settings.refuse(setting::backend, "files are fitted without timing anything", "leave out one of the two");
    if (!settings.has(setting::backend) && settings.operands.empty()) {
        throw InputError("calibrate", "there is nothing to calibrate on",
                         "name nccl-tests logs or `vllm bench serve` results, or give --endpoint or --backend");
    }
    std::optional<Calibration> calibration =
        settings.operands.empty() ? calibrate_this_host(settings, log) : calibrate_on_files(settings);
    if (!calibration) return std::nullopt;
    judge_fits(*calibration, settings.operands.empty() ? SampleSource::this_host : SampleSource::files);
    return CalibrationReport{std::move(*calibration), path};
}

}  // namespace rankcast
