#include "check/readers/flight_dump.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include "base/error.hpp"
#include "base/field.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace rankcast {
namespace {

using simdjson::dom::array;
using simdjson::dom::element;
using simdjson::dom::object;

/// A value of a dump, with the way to it.
struct DumpNode {
    element value;
    std::string place;

    [[noreturn]] void refuse(const std::string& problem) const {
        throw InputError(printable(place), problem, "give the dump as PyTorch 2.4 or later wrote it");
    }

    std::optional<DumpNode> find(std::string_view key) const {
        element found;
        if (value[key].get(found) != simdjson::SUCCESS || found.is_null()) return std::nullopt;
        return DumpNode{found, fmt::format("{}: {}", place, key)};
    }

    DumpNode operator[](std::string_view key) const {
        std::optional<DumpNode> found = find(key);
        if (!found) refuse(fmt::format("there is no \"{}\"", key));
        return std::move(*found);
    }

    std::vector<DumpNode> items() const {
        array list;
        if (value.get(list) != simdjson::SUCCESS) refuse("this is not a list");
        std::vector<DumpNode> nodes;
        for (const element item : list) nodes.push_back({item, fmt::format("{}[{}]", place, nodes.size())});
        return nodes;
    }

    /// PyTorch's own JSON has numbers as strings in places, so the two are one here.
    std::string text() const {
        return value.is_string() ? std::string(value.get_string().value()) : simdjson::minify(value);
    }

    std::int64_t integer(std::int64_t lowest) const {
        const std::optional<std::int64_t> number = parse_integer(text());
        if (!number || *number < lowest || *number > largest_call_count)
            refuse(in_quotes(text()) + " is not a usable number");
        return *number;
    }

    bool is_true(std::string_view key) const { return find(key) && Field{find(key)->text(), place}.boolean(); }
};

FlightDump::Group read_group(const DumpNode& config) {
    FlightDump::Group group{config.find("desc") ? config["desc"].text() : ""};
    std::string list = config["ranks"].text();
    std::erase_if(list, [](char letter) { return letter == '[' || letter == ']'; });
    if (!trimmed(list).empty())
        group.ranks = Field{list, printable(config["ranks"].place)}.integers(0, limits::ranks_in_trace - 1);
    return group;
}

/// From `nccl:_all_gather_base`, `nccl:allreduce_coalesced` or `nccl:send 0->1`.
std::optional<CallKind> kind_in(const DumpNode& profiling_name, const std::string& key) {
    if (key == "coalesced") return std::nullopt;
    // A name may hold a later one of these, but no earlier one.
    using enum CallKind;
    for (const CallKind kind : {barrier, all_reduce, all_gather, reduce_scatter, all_to_all, broadcast, reduce,
                                gather, scatter, send, recv}) {
        if (key.find(name_key(name_in(call_kind_names, kind))) != std::string::npos) return kind;
    }
    profiling_name.refuse(in_quotes(profiling_name.text()) + " is not a known operation");
}

/// `0->1` and `0<-1` both name the caller first.
int peer_in(const DumpNode& profiling_name) {
    const std::string name = profiling_name.text();
    const std::size_t arrow_end = name.find_last_of(">-");
    const auto peer = arrow_end == std::string::npos ? std::nullopt : parse_integer(name.substr(arrow_end + 1));
    if (!peer || *peer < 0 || *peer >= limits::ranks_in_trace)
        profiling_name.refuse(in_quotes(name) + " names no peer");
    return static_cast<int>(*peer);
}

void read_size(const DumpNode& source, FlightDump::Entry& entry) {
    constexpr double largest_count = 0x1p53;
    if (!source.find("input_sizes")) return;
    double count = 0;
    for (const DumpNode& tensor : source["input_sizes"].items()) {
        double values = 1;
        for (const DumpNode& side : tensor.items())
            values = std::min(largest_count, values * static_cast<double>(side.integer(0)));
        count = std::min(largest_count, count + values);
    }
    entry.count = static_cast<std::int64_t>(count);
    if (!source.find("input_dtypes")) return;
    // A type that NCCL does not have travels as bytes.
    if (const std::vector<DumpNode> types = source["input_dtypes"].items(); !types.empty())
        entry.type = find_value_type(types.front().text()).value_or(ValueType::uint8);
}

std::string caller_in(const DumpNode& frames) {
    for (const DumpNode& frame : frames.items()) {
        const std::string file = frame["filename"].text();
        if (file.ends_with(".py") && ("/" + file).find("/torch/") == std::string::npos)
            return fmt::format("{}:{}", file.substr(file.rfind('/') + 1), frame["line"].text());
    }
    return "";
}

bool is_idle_after(const DumpNode& dump, const DumpNode& source, std::int64_t seq) {
    const std::optional<DumpNode> statuses = dump.find("pg_status");
    const std::optional<DumpNode> status =
        statuses && source.find("pg_id") ? statuses->find(source["pg_id"].text()) : std::nullopt;
    if (!status) return false;
    const std::int64_t completed = (*status)["last_completed_collective"].integer(-1);
    return completed >= seq && completed == (*status)["last_enqueued_collective"].integer(-1);
}

FlightDump::Entry read_entry(const DumpNode& dump, const DumpNode& source) {
    const std::vector<DumpNode> group = source["process_group"].items();
    if (group.empty()) source["process_group"].refuse("the group has no name");
    const DumpNode name = source["profiling_name"];
    const std::string key = name_key(name.text().substr(name.text().find(':') + 1));
    FlightDump::Entry entry{group.front().text()};
    // These are the names of PyTorch's hook for nccl2, in FlightRecorderHook.cpp.
    entry.blocks_host = key == "split" || key == "newwindow";
    entry.is_opaque = entry.blocks_host || key == "unknown" || name.text().ends_with("<-?");
    if (!entry.is_opaque) entry.kind = kind_in(name, key);
    entry.is_transfer =
        entry.kind ? entry.kind == CallKind::send || entry.kind == CallKind::recv : source.is_true("is_p2p");
    entry.seq = source[entry.is_transfer ? "p2p_seq_id" : "collective_seq_id"].integer(0);
    // Gloo has no events to query, so its entries are only ever retired.
    entry.has_completed = name_key(source["state"].text()) == "completed" ||
                          (name.text().starts_with("gloo") && source.is_true("retired"));
    if (entry.kind && entry.is_transfer) {
        entry.peer_in_group = peer_in(name);
        entry.group_is_idle = is_idle_after(dump, source, entry.seq);
    }
    if (entry.kind && has_one_size(*entry.kind)) read_size(source, entry);
    if (!entry.has_completed && source.find("frames")) entry.caller = caller_in(source["frames"]);
    return entry;
}

}  // namespace

bool is_flight_dump(std::string_view text) {
    // A trace of ours starts with its world.
    const std::string_view before = text.substr(0, text.find("\"world\""));
    return !trimmed(text).starts_with('#') && (before.find("\"pg_config\"") != std::string_view::npos ||
                                               before.find("\"entries\"") != std::string_view::npos);
}

FlightDump read_flight_dump(std::string_view json, const std::string& path) {
    simdjson::dom::parser parser;
    DumpNode root{{}, path};
    if (const simdjson::error_code error = parser.parse(json.data(), json.size()).get(root.value)) {
        throw InputError(printable(path),
                         fmt::format("the dump is cut off or not JSON ({})", simdjson::error_message(error)),
                         "copy it again; or move it away, and its rank counts as having left no dump");
    }
    FlightDump dump{path};
    object configs;
    if (root["pg_config"].value.get(configs) != simdjson::SUCCESS) root["pg_config"].refuse("this is not a map");
    for (const auto [name, config] : configs)
        dump.groups[std::string(name)] = read_group({config, fmt::format("{}: pg_config: {}", path, name)});
    // PyTorch's JSON leaves the key out when there are none.
    if (!root.find("entries")) return dump;
    for (const DumpNode& entry : root["entries"].items()) dump.entries.push_back(read_entry(root, entry));
    return dump;
}

}  // namespace rankcast
