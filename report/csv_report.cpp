#include <csv.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/json.hpp"
#include "report/reports.hpp"

namespace rankcast {
namespace {

/// A spreadsheet runs a cell that starts like a formula, quoted or not, unless an apostrophe comes first.
std::string text_cell(std::string text) {
    const std::string_view visible = trimmed(text);
    if (!visible.empty() && std::string_view("=+-@").find(visible.front()) != std::string_view::npos)
        text.insert(0, "'");
    std::string cell(csv_write(nullptr, 0, text.data(), text.size()), '\0');
    csv_write(cell.data(), cell.size(), text.data(), text.size());
    return cell;
}

std::string cell_of(const Json& value) {
    if (value.is_null()) return "";
    return value.is_string() ? text_cell(value) : value.dump();
}

/// Has `columns` first, even with no rows, and then every other key that holds a single value in some row.
std::string csv_of(const Json& rows, std::vector<std::string> columns) {
    for (const Json& row : rows) {
        for (const auto& entry : row.items()) {
            if (entry.value().is_primitive() && std::count(columns.begin(), columns.end(), entry.key()) == 0)
                columns.push_back(entry.key());
        }
    }
    std::string text = fmt::format("{}\n", fmt::join(columns, ","));
    for (const Json& row : rows) {
        std::vector<std::string> cells;
        cells.reserve(columns.size());
        for (const std::string& column : columns) cells.push_back(cell_of(row.value(column, Json())));
        text += fmt::format("{}\n", fmt::join(cells, ","));
    }
    return text;
}

/// The first error of a result or a layout, or else the warning that gave its verdict, or else its last.
void add_reason(Json& result) {
    result["reason"] = result["fix"] = nullptr;
    if (result["verdict"] == "ok") return;
    bool is_explained = false;
    for (const Json& finding : Json(result["findings"])) {
        const bool is_error = finding["severity"] == "error";
        if (is_error || !is_explained) result.update({{"reason", finding["message"]}, {"fix", finding["fix"]}});
        if (is_error) return;
        is_explained |= finding.value("implies", Json()) == result["verdict"];
    }
}

}  // namespace

std::string as_csv(const SimulateResult& report) {
    Json row = Json::parse(as_json(report));
    const Json shares = row.value("time_breakdown", Json::object());
    for (const auto& share : shares.items()) row["time_breakdown." + share.key()] = share.value();
    add_reason(row);
    return csv_of(Json::array({row}), {"tp", "pp", "dp", "gpus", "verdict"});
}

std::string as_csv(const PlanResult& report) {
    Json rows = std::move(Json::parse(as_json(report))["layouts"]);
    for (Json& row : rows) add_reason(row);
    return csv_of(rows, {"tp", "pp", "dp", "gpus", "verdict"});
}

std::string as_csv(const SweepResult& result) {
    return csv_of(Json::parse(as_json(result))["points"],
                  {"topology", "tp", "pp", "dp", "gpus", "max_concurrency"});
}

std::string as_csv(const CheckResult& report) {
    Json result = Json::parse(as_json(report));
    Json& rows = result["findings"];
    if (rows.empty()) rows.push_back(Json::object());
    for (Json& row : rows) row["verdict"] = result["verdict"];
    return csv_of(rows, {"verdict", "id", "severity", "message", "fix"});
}

std::string as_csv(const Validation& validation) {
    return csv_of(Json::parse(as_json(validation))["rows"],
                  {"name", "tp", "pp", "dp", "gpus", "metric", "predicted", "measured", "error", "spread"});
}

}  // namespace rankcast
