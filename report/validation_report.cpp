#include <fmt/format.h>

#include <numeric>

#include "base/text.hpp"
#include "deployment/profiles/profile_band.hpp"
#include "report/page.hpp"
#include "report/reports.hpp"
#include "validate/validation.hpp"

namespace rankcast {
namespace {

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

Table fits_rows(const Calibration& calibration) {
    std::vector<TextRow> rows{{"Fitted to", "samples", "median error before", "after"}};
    for (const FitSummary& fit : calibration.fits) {
        rows.push_back(
            {"  " + fit.subject, std::to_string(fit.samples), percent(fit.error_before), percent(fit.error_after)});
    }
    return {"lrrr", rows};
}

Json band_left_json(const Calibration& calibration) {
    const ProfileBand* band = calibration.engine.profile_band.get();
    if (band == nullptr) return nullptr;
    return {{"speed", band->speed ? Json(band->speed->p90_left) : Json()},
            {"ttft", band->ttft ? Json(band->ttft->p90_left) : Json()}};
}

std::string band_left_text(const Calibration& calibration) {
    const ProfileBand* band = calibration.engine.profile_band.get();
    if (band == nullptr || !calibration.overall_ratio || !calibration.is_usable()) return "";
    std::vector<std::string> parts;
    if (band->speed) parts.push_back(fmt::format("{:.0f}% on speed", 100 * band->speed->p90_left));
    if (band->ttft) parts.push_back(fmt::format("{:.0f}% on TTFT", 100 * band->ttft->p90_left));
    return fmt::format(
        "\nOverall, steps take {:.2f} times as long as was predicted.\n"
        "For runs like these, nine in ten predictions should now be within {}.\n"
        "The band widens for other loads, layouts and models.\n",
        *calibration.overall_ratio, fmt::join(parts, " and "));
}

std::vector<Comparison> worst_first(std::vector<Comparison> rows) {
    std::stable_sort(rows.begin(), rows.end(),
                     [](const auto& a, const auto& b) { return std::abs(a.error()) > std::abs(b.error()); });
    return rows;
}

/// As short as a cell needs it: TP 2 x DP 2 with EP.
std::string layout_cell(const Layout& layout, const std::optional<Layout>& prefill) {
    if (prefill) return fmt::format("prefill {}, decode {}", layout_cell(*prefill, {}), layout_cell(layout, {}));
    std::string text = fmt::format("TP {}", layout.tp);
    if (layout.pp > 1) text += fmt::format(" x PP {}", layout.pp);
    if (layout.dp > 1) text += fmt::format(" x DP {}", layout.dp);
    return text + (layout.expert_parallel ? " with EP" : layout.is_coupled() ? " with DP attention" : "");
}

Table comparison_rows(const Validation& validation, const std::vector<Comparison>& shown) {
    std::vector<TextRow> rows{{validation.scores ? "row" : "load", "layout", "figure", "predicted", "measured",
                               "error", shown.front().spread ? "spread" : ""}};
    for (const Comparison& row : shown) {
        rows.push_back({row.name, layout_cell(row.layout, row.prefill), row.metric,
                        row.predicted ? rounded(*row.predicted) : "none", rounded(row.measured),
                        fmt::format("{:+.1f}%", 100 * row.error()), row.spread ? percent(*row.spread) : ""});
    }
    return {"lllrrrr", rows};
}

std::string comparisons_text(const Validation& validation) {
    constexpr std::size_t most_rows = 40;
    if (!validation.scores || validation.rows.size() <= most_rows)
        return format_table(comparison_rows(validation, validation.rows));
    std::vector<Comparison> shown = worst_first(validation.rows);
    shown.resize(most_rows / 2);
    return format_table(comparison_rows(validation, shown)) +
           "These rows have the largest errors; --json lists all.\n";
}

constexpr const char* phases_title = "The error in each run's duration, by phase";

Table phases_rows(const Validation& validation) {
    std::vector<TextRow> rows{{"load", "layout"}};
    rows.front().insert(rows.front().end(), phase_names.begin(), phase_names.end());
    for (const PhaseComparison& trial : validation.phases) {
        TextRow& row = rows.emplace_back(TextRow{trial.name, layout_cell(trial.layout, trial.prefill)});
        const double duration_s = std::accumulate(trial.measured.begin(), trial.measured.end(), 0.0);
        for (std::size_t phase = 0; phase < phase_names.size(); ++phase)
            row.push_back(
                fmt::format("{:+.1f}%", 100 * (trial.predicted[phase] - trial.measured[phase]) / duration_s));
    }
    return {"llrrrrr", rows};
}

Table hangs_rows(const Validation& validation) {
    std::vector<TextRow> rows{{"At TP 2 x PP 2, on a tiny model", "checker", "real engine"}};
    for (const HangComparison& hang : validation.hangs)
        rows.push_back(
            {"  " + hang.name, name_in(verdict_names, hang.predicted), name_in(verdict_names, hang.measured)});
    return {"lll", rows};
}

/// What a figure of `simulate`'s JSON is, and its unit.
std::pair<std::string, std::string> quantity_of(const std::string& metric) {
    if (metric.ends_with("_ms")) return {"Latency", "ms"};
    if (metric == "request_throughput") return {"Request rate", "requests/s"};
    if (metric.ends_with("throughput")) return {"Throughput", "tokens/s"};
    return {metric, metric == "duration" ? "s" : "count"};
}

/// A chart for each unit, so that its axes have one.
Section agreement_section(const std::vector<Comparison>& rows) {
    constexpr std::size_t most_points = 1000;
    const std::size_t stride = divide_rounding_up(rows.size(), most_points);
    Json charts = Json::object();
    for (std::size_t index = 0; index < rows.size(); index += stride) {
        const Comparison& row = rows[index];
        if (row.predicted.value_or(0) == 0) continue;
        const auto [title, unit] = quantity_of(row.metric);
        if (!charts.contains(title)) charts[title] = {{"kind", "agreement"}, {"title", title}, {"unit", unit}};
        charts[title]["series"][row.metric].push_back(
            {{"x", row.measured},
             {"y", or_null(row.predicted)},
             {"note", row.name + ", " + layout_cell(row.layout, row.prefill)}});
    }
    if (charts.empty()) return {};
    Section section{
        .id = "agreement",
        .title = "Predicted against measured",
        .paragraphs = {"A point on the solid line was predicted exactly. The dashed lines are 20% above "
                       "and below it."},
        .charts = std::vector<Json>(charts.begin(), charts.end())};
    if (stride > 1) section.notes.push_back(fmt::format("The charts show one row in {}.", stride));
    return section;
}

}  // namespace

std::string as_json(const CalibrationReport& report) {
    const Calibration& calibration = report.calibration;
    return dumped({{"verdict", name_in(verdict_names, report.verdict())},
                   {"findings", findings_json(calibration.findings)},
                   {"gpu", calibration.gpu().name},
                   {"output", calibration.is_usable() ? Json(report.path) : Json()},
                   {"fits", fits_json(calibration)},
                   {"overall_ratio", calibration.overall_ratio ? Json(*calibration.overall_ratio) : Json()},
                   {"p90_left", band_left_json(calibration)},
                   {"assumptions", calibration.assumptions}});
}

std::string as_text(const CalibrationReport& report) {
    const Calibration& calibration = report.calibration;
    return format_table(fits_rows(calibration)) + band_left_text(calibration) +
           list_findings(calibration.findings) + list_assumptions(calibration.assumptions) +
           (calibration.is_usable() ? fmt::format("\nWrote the {}'s profile. Use it with --profile {}\n",
                                                  calibration.gpu().name, printable(shell_word(report.path)))
                                    : "\nNo profile was written, because its predictions would be far off.\n");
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
        add_layouts(entry, row.layout, row.prefill);
        entry.update({{"metric", row.metric},
                      {"predicted", or_null(row.predicted)},
                      {"measured", row.measured},
                      {"error", row.error()},
                      {"spread", or_null(row.spread)}});
    }
    for (const PhaseComparison& trial : validation.phases) {
        Json& entry = json["phases"].emplace_back(Json{{"name", trial.name}});
        add_layouts(entry, trial.layout, trial.prefill);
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
                            percent(band.p90), counted(band.rows, "figure"), comparisons_text(validation));
    }
    if (validation.scores) text += "\n" + validation.score_table;
    if (!validation.phases.empty())
        text += fmt::format("\n{}\n{}", phases_title, format_table(phases_rows(validation)));
    if (!validation.hangs.empty()) text += "\n" + format_table(hangs_rows(validation));
    if (validation.calibration) text += "\n" + format_table(fits_rows(*validation.calibration));
    return text + list_findings(validation.findings);
}

std::string as_page(const Validation& validation) {
    Page page{.command = "validate",
              .verdict = validation.verdict,
              .headline = "The validation did not pass",
              .findings = validation.findings};
    if (const ErrorBand band = validation.band(); band.rows > 0) {
        if (validation.verdict == Verdict::ok)
            page.headline = "The median error of the predictions is " + percent(band.median);
        page.summary = {validation.scores ? "rankcast compared its predictions with your table of measurements."
                        : validation.is_of_endpoint
                            ? "rankcast compared its predictions with your running server."
                            : "rankcast compared its predictions with real runs of its own engine."};
        page.figures = {{percent(band.median), "median error"},
                        {percent(band.p90), "90th percentile of the error"},
                        {with_commas(band.rows), "figures compared"}};
        const bool is_long = validation.rows.size() > most_page_rows;
        page.sections = {
            agreement_section(validation.rows),
            {.id = "figures",
             .title = is_long ? "The figures, worst first" : "The figures",
             .tables = {comparison_rows(validation, is_long ? worst_first(validation.rows) : validation.rows)}}};
        if (validation.rows.front().spread)
            page.sections.back().notes = {
                "The spread shows how much repeated runs differ: their range divided by their median. An error "
                "smaller than the spread may be noise."};
    }
    if (!validation.phases.empty())
        page.sections.push_back({.id = "phases", .title = phases_title, .tables = {phases_rows(validation)}});
    if (!validation.hangs.empty())
        page.sections.push_back({.id = "hangs", .title = "Hangs", .tables = {hangs_rows(validation)}});
    if (const std::optional<Calibration>& calibration = validation.calibration) {
        page.sections.push_back({.id = "fits", .title = "Calibration", .tables = {fits_rows(*calibration)}});
        page.assumptions = calibration->assumptions;
    }
    return as_html(page);
}

}  // namespace rankcast
