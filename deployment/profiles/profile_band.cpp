#include "deployment/profiles/profile_band.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace rankcast {
namespace {

// How much of the variance of one run's error another run shares.
constexpr double shared_at_any_load = 0.3;
constexpr double shared_by_other_layout = 0.5;
constexpr double shared_by_other_model = 0.2;
/// In the logarithms of a load's three numbers. The rest of what is shared fades over this distance.
constexpr double load_reach = 2.5;

double shared_variance(const RunOutline& one, const RunOutline& other) {
    const auto gap = [&](double RunOutline::*number) { return std::log(one.*number / other.*number); };
    const double distance =
        std::hypot(gap(&RunOutline::concurrency), gap(&RunOutline::input_tokens), gap(&RunOutline::output_tokens));
    return std::lerp(shared_at_any_load, 1.0, std::exp(-distance / load_reach)) *
           (one.layout == other.layout ? 1 : shared_by_other_layout) *
           (one.model == other.model ? 1 : shared_by_other_model);
}

constexpr double largest_error = 1e3;

std::optional<ProfileBand::Errors> read_fitted_errors(const Yaml* errors) {
    if (errors == nullptr) return std::nullopt;
    errors->allow_only({"p90-left", "corrected"});
    return ProfileBand::Errors{(*errors)["p90-left"].number(1e-3, largest_error),
                               (*errors)["corrected"].number(0, largest_error)};
}

RunOutline read_run_outline(const Yaml& run) {
    run.allow_only({"model", "layout", "concurrency", "input-len", "output-len"});
    const auto size = [&](std::string_view key) { return run[key].number(1, 1e9); };
    return {run["model"].text, run["layout"].text, size("concurrency"), size("input-len"), size("output-len")};
}

}  // namespace

double ProfileBand::unlikeness(const RunOutline& run) const {
    double shared = 0;
    for (const RunOutline& fitted : runs) shared = std::max(shared, shared_variance(run, fitted));
    return 1 - shared;
}

ProfileBand read_profile_band(const Yaml& band, const std::string& gpu) {
    band.allow_only({"speed", "ttft", "runs"});
    ProfileBand read{gpu, read_fitted_errors(band.find("speed")), read_fitted_errors(band.find("ttft"))};
    for (const Yaml& run : band.at("runs").items()) read.runs.push_back(read_run_outline(run));
    if (read.runs.empty()) band.at("runs").refuse("the band is of no run", "calibrate again, or remove `band`");
    return read;
}

std::string write_profile_band(const ProfileBand& band) {
    std::string text;
    for (const auto& [key, errors] : {std::pair("speed", band.speed), {"ttft", band.ttft}}) {
        if (errors)
            text += fmt::format("  {}: {{p90-left: {:.3f}, corrected: {:.3f}}}\n", key,
                                std::min(errors->p90_left, largest_error), errors->corrected);
    }
    text += "  runs:\n";
    for (const RunOutline& run : band.runs) {
        text += fmt::format(
            "    - {{model: {}, layout: {}, concurrency: {:.2f}, input-len: {:.0f}, output-len: {:.0f}}}\n",
            yaml_quoted(run.model), yaml_quoted(run.layout), run.concurrency, run.input_tokens, run.output_tokens);
    }
    return text;
}

}  // namespace rankcast
