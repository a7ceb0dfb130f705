#include <fmt/format.h>

#include <numeric>

#include "base/text.hpp"
#include "sim/report/json.hpp"
#include "sim/report/reports.hpp"
#include "sim/report/table.hpp"
#include "sim/report/text_parts.hpp"
#include "sim/validate/validation.hpp"

namespace rankcast {
namespace {

Json or_null(const std::optional<double>& value) {
    return value ? Json(*value) : Json();
}

Json fits_json(const Calibration& calibration) {
    Json fits = Json::array();
    for (const FitSummary& fit : calibration.fits) {
        fits.push_back({{"subject", fit.subject},
                        {"samples", fit.samples},
                        {"error_before", fit.error_before},
                        {"error_after", fit.error_after}});
    }
    return fits;
}

std::string fits_table(const Calibration& calibration) {
    std::vector<TableRow> rows{{"Fitted to", "samples", "median error before", "after"}};
    for (const FitSummary& fit : calibration.fits) {
        rows.push_back(
            {"  " + fit.subject, std::to_string(fit.samples), percent(fit.error_before), percent(fit.error_after)});
    }
    return format_table("lrrr", rows);
}

std::string rows_table(const Validation& validation) {
    constexpr std::size_t most_rows = 40;
    std::vector<Comparison> shown = validation.rows;
    const bool is_cut = validation.scores && shown.size() > most_rows;
    if (is_cut) {
        std::stable_sort(shown.begin(), shown.end(),
                         [](const auto& a, const auto& b) { return std::abs(a.error()) > std::abs(b.error()); });
        shown.resize(most_rows / 2);
    }
    std::vector<TableRow> rows{{validation.scores ? "row" : "load", "TP", "PP", "figure", "predicted", "measured",
                                "error", shown.front().spread ? "spread" : ""}};
    for (const Comparison& row : shown) {
        rows.push_back({row.name, std::to_string(row.layout.tp), std::to_string(row.layout.pp), row.metric,
                        row.predicted ? rounded(*row.predicted) : "none", rounded(row.measured),
                        fmt::format("{:+.1f}%", 100 * row.error()), row.spread ? percent(*row.spread) : ""});
    }
    return format_table("lrrlrrrr", rows) + (is_cut ? "These are the worst rows; --json lists all.\n" : "");
}

std::string phases_table(const Validation& validation) {
    std::vector<TableRow> rows{{"load", "TP", "PP"}};
    rows.front().insert(rows.front().end(), phase_names.begin(), phase_names.end());
    for (const PhaseComparison& trial : validation.phases) {
        TableRow& row = rows.emplace_back(
            TableRow{trial.name, std::to_string(trial.layout.tp), std::to_string(trial.layout.pp)});
        const double duration_s = std::accumulate(trial.measured.begin(), trial.measured.end(), 0.0);
        for (std::size_t phase = 0; phase < phase_names.size(); ++phase)
            row.push_back(
                fmt::format("{:+.1f}%", 100 * (trial.predicted[phase] - trial.measured[phase]) / duration_s));
    }
    return "\nThe error in each run's duration, by phase\n" + format_table("lrrrrrrr", rows);
}

std::string hangs_table(const Validation& validation) {
    std::vector<TableRow> rows{{"At TP 2 x PP 2, on a tiny model", "checker", "real engine"}};
    for (const HangComparison& hang : validation.hangs)
        rows.push_back(
            {"  " + hang.name, name_in(verdict_names, hang.predicted), name_in(verdict_names, hang.measured)});
    return "\n" + format_table("lll", rows);
}

}  // namespace

std::string as_json(const CalibrationReport& report) {
    const Calibration& calibration = report.calibration;
    return dumped({{"verdict", "ok"},
                   {"findings", findings_json(calibration.findings)},
                   {"gpu", calibration.gpu().name},
                   {"output", report.path},
                   {"fits", fits_json(calibration)},
                   {"assumptions", calibration.assumptions}});
}

std::string as_text(const CalibrationReport& report) {
    const Calibration& calibration = report.calibration;
    return fits_table(calibration) + list_findings(calibration.findings) +
           list_assumptions(calibration.assumptions) +
           fmt::format("\nWrote the {}'s profile. Use it with --profile {}\n", calibration.gpu().name,
                       printable(shell_word(report.path)));
}

std::string as_json(const Validation& validation) {
    const ErrorBand band = validation.band();
    Json json{{"verdict", name_in(verdict_names, validation.verdict)},
              {"findings", findings_json(validation.findings)},
              {"median_error", band.rows > 0 ? Json(band.median) : Json()},
              {"p90_error", band.rows > 0 ? Json(band.p90) : Json()},
              {"rows", Json::array()}};
    for (const Comparison& row : validation.rows) {
        Json& entry = json["rows"].emplace_back(Json{{"name", row.name}});
        add_layout(entry, row.layout);
        entry.update({{"metric", row.metric},
                      {"predicted", or_null(row.predicted)},
                      {"measured", row.measured},
                      {"error", row.error()},
                      {"spread", or_null(row.spread)}});
    }
    for (const PhaseComparison& trial : validation.phases) {
        Json& entry = json["phases"].emplace_back(Json{{"name", trial.name}});
        add_layout(entry, trial.layout);
        for (std::size_t phase = 0; phase < phase_names.size(); ++phase) {
            entry["predicted_s"][std::string(phase_names[phase])] = trial.predicted[phase];
            entry["measured_s"][std::string(phase_names[phase])] = trial.measured[phase];
        }
    }
    for (const HangComparison& hang : validation.hangs) {
        json["hangs"].push_back({{"name", hang.name},
                                 {"predicted", name_in(verdict_names, hang.predicted)},
                                 {"measured", name_in(verdict_names, hang.measured)}});
    }
    if (validation.calibration) json["fits"] = fits_json(*validation.calibration);
    if (validation.scores) {
        json["errors"] = bands_json(validation.scores->bands);
        json["unanswered"] = validation.scores->unanswered;
    }
    return dumped(json);
}

std::string as_text(const Validation& validation) {
    std::string text = fmt::format("Verdict  {}\n", name_in(verdict_names, validation.verdict));
    if (const ErrorBand band = validation.band(); band.rows > 0) {
        text += fmt::format("Error    median {}, 90th percentile {}, over {}\n\n{}", percent(band.median),
                            percent(band.p90), counted(band.rows, "figure"), rows_table(validation));
    }
    if (validation.scores) text += "\n" + validation.score_table;
    if (!validation.phases.empty()) text += phases_table(validation);
    if (!validation.hangs.empty()) text += hangs_table(validation);
    if (validation.calibration) text += "\n" + fits_table(*validation.calibration);
    return text + list_findings(validation.findings);
}

}  // namespace rankcast
