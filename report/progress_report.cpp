#include "report/progress_report.hpp"

#include <fmt/format.h>

#include <map>

#include "base/text.hpp"

namespace rankcast {
namespace {

std::string counter_text(std::optional<std::int64_t> counter) {
    return !counter ? "-" : *counter == 0 ? "none" : with_commas(*counter);
}

std::string call_text(const std::optional<RankProgress::TimedOut>& call) {
    if (!call) return "-";
    if (!call->seq) return "a call that is not named";
    return fmt::format("{}: {}{}", with_commas(*call->seq), call->op,
                       call->count ? " of " + counted(*call->count, "value") : "");
}

/// Ranks that stand alike share a row.
Table progress_table(const JobProgress& progress) {
    Table table{"llrrl", {{"group", "ranks", "last enqueued", "last completed", "timed out in"}}};
    std::map<TextRow, std::size_t> places;
    std::vector<std::vector<int>> ranks(1);
    for (const RankProgress& rank : progress.rows) {
        const TextRow row{rank.group.empty() ? "-" : printable(rank.group), "", counter_text(rank.last_enqueued),
                          counter_text(rank.last_completed), call_text(rank.timed_out)};
        const auto [place, is_new] = places.try_emplace(row, table.rows.size());
        if (is_new) table.rows.push_back(row);
        ranks.resize(table.rows.size());
        ranks[place->second].push_back(rank.rank);
    }
    for (std::size_t index = 1; index < table.rows.size(); ++index) {
        const std::string named = name_ranks(ranks[index]);
        table.rows[index][1] = named.substr(named.find(' ') + 1);
    }
    return table;
}

Table start_up_table(const JobProgress& progress) {
    Table table{"lrll", {{"process", "rank", "last step logged", "at"}}};
    for (const ProcessProgress& row : progress.processes) {
        table.rows.push_back({row.process.empty() ? "-" : row.process, row.rank ? std::to_string(*row.rank) : "-",
                              row.stage, row.line});
    }
    return table;
}

std::string shortened_table(Table table) {
    constexpr std::size_t most_rows = 24;
    const std::size_t rows = table.rows.size() - 1;
    table.rows.resize(1 + std::min(rows, most_rows));
    std::string text = format_table(table.alignment, table.rows, "  ");
    if (rows > most_rows) text += fmt::format("  ... and {} more rows, which --json lists\n", rows - most_rows);
    return text;
}

Json text_or_null(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

Json first_error_json(const std::optional<LoggedError>& error) {
    if (!error) return nullptr;
    return {{"id", error->id},
            {"at", error->place},
            {"process", text_or_null(error->process)},
            {"rank", or_null(error->rank)},
            {"text", error->text}};
}

}  // namespace

std::string progress_text(const JobProgress& progress) {
    std::string text = progress.processes.empty() ? "" : "\nStart-up\n" + shortened_table(start_up_table(progress));
    if (progress.rows.empty()) return text;
    text += "\nProgress\n";
    for (const std::string& difference : progress.differences) text += "  " + difference + "\n";
    return text + shortened_table(progress_table(progress));
}

Section start_up_section(const JobProgress& progress) {
    if (progress.processes.empty()) return {};
    return {.id = "start-up",
            .title = "How far each process got through start-up",
            .tables = {start_up_table(progress)},
            .notes = {"Engines log some steps on one rank only, so a rank may be further than its last line."}};
}

Section progress_section(const JobProgress& progress) {
    if (progress.rows.empty()) return {};
    return {.id = "progress",
            .title = "How far each rank got",
            .paragraphs = progress.differences,
            .tables = {progress_table(progress)},
            .notes = {"Calls are numbered from 1 in each group. A dash means that the log does not say."}};
}

Json progress_json(const JobProgress& progress) {
    Json ranks = Json::array();
    for (const RankProgress& row : progress.rows) {
        Json timed_out;
        if (const std::optional<RankProgress::TimedOut>& call = row.timed_out)
            timed_out = {
                {"seq", or_null(call->seq)}, {"op", text_or_null(call->op)}, {"count", or_null(call->count)}};
        ranks.push_back({{"group", text_or_null(row.group)},
                         {"rank", row.rank},
                         {"last_enqueued", or_null(row.last_enqueued)},
                         {"last_completed", or_null(row.last_completed)},
                         {"timed_out", timed_out}});
    }
    Json processes = Json::array();
    for (const ProcessProgress& row : progress.processes) {
        processes.push_back({{"process", text_or_null(row.process)},
                             {"rank", or_null(row.rank)},
                             {"stage", row.stage},
                             {"at", row.line}});
    }
    return {{"differences", progress.differences},
            {"ranks", ranks},
            {"start_up", processes},
            {"first_error", first_error_json(progress.first_error)}};
}

}  // namespace rankcast
