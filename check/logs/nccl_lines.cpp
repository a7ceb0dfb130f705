#include "check/logs/nccl_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/field.hpp"

namespace rankcast {
namespace {

std::optional<CallKind> kind_named(std::string_view name) {
    using enum CallKind;
    static const std::map<std::string_view, CallKind> kinds{{"AllReduce", all_reduce},
                                                            {"AllGather", all_gather},
                                                            {"ReduceScatter", reduce_scatter},
                                                            {"AlltoAll", all_to_all},
                                                            {"AllToAll", all_to_all},
                                                            {"Broadcast", broadcast},
                                                            {"Reduce", reduce},
                                                            {"Gather", gather},
                                                            {"Scatter", scatter},
                                                            {"Send", send},
                                                            {"Recv", recv}};
    // RCCL prints the calls that it hands to MSCCL under other names.
    constexpr std::string_view msccl = "mscclFunc";
    const auto found = kinds.find(name.substr(name.starts_with(msccl) ? msccl.size() : 0));
    return found == kinds.end() ? std::nullopt : std::optional(found->second);
}

/// In the order of `ncclDataType_t`.
constexpr std::array nccl_types{ValueType::int8,  ValueType::uint8,  ValueType::int32, ValueType::uint32,
                                ValueType::int64, ValueType::uint64, ValueType::fp16,  ValueType::fp32,
                                ValueType::fp64,  ValueType::bf16,   ValueType::fp8,   ValueType::fp8_e5m2};

}  // namespace

void NcclLines::read(const LogLine& line) {
    static const Regex head_pattern(R"(:(?<pid>\d{1,10}):\d{1,10} \[-?\d{1,4}\] NCCL INFO )");
    constexpr std::size_t longest_host = 100;
    int expected = std::max(line.occurrences(": opCount "), line.occurrences("[nranks="));
    // Ray holds lines back for some seconds before it says so, and so spoils what came before too.
    if (expected > 0 && line.hidden_repeats() > 0) has_hidden_repeats = true;
    if (is_file_garbled_) return;
    for (std::optional<RegexMatch> head = head_pattern.find(line.text); head;
         head = head_pattern.find(line.text, head->end)) {
        const auto is_in_name = [](unsigned char letter) {
            return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
        };
        std::size_t start = head->begin;
        while (start > 0 && head->begin - start < longest_host && is_in_name(line.text[start - 1])) --start;
        const int process = process_of(line.text.substr(start, head->begin - start), (*head)["pid"], line);
        if (read_call(line, head->end, process)) {
            --expected;
        } else if (!read_life_event(line, head->end, process)) {
            read_channel(line, head->end);
        }
    }
    if (expected > 0) stop_file(line.origin);
}

int NcclLines::largest_communicator() const {
    int largest = 0;
    for (const NcclHandle& handle : handles) {
        if (handle.is_placed()) largest = std::max(largest, handle.size);
    }
    return largest;
}

void NcclLines::read_channel(const LogLine& line, std::size_t from) {
    static const Regex pattern(
        R"(\G(?:Channel|Ring) [^v]{1,80}(?:\[receive\] )?via (?<transport>P2P|SHM|NET|direct))");
    const std::optional<RegexMatch> match = pattern.find(line.text, from);
    if (!match) return;
    if ((*match)["transport"] != "P2P") {
        has_other_transport = true;
    } else if (!p2p_origin) {
        p2p_origin = line.origin;
    }
}

void NcclLines::stop_file(int origin) {
    if (!std::exchange(is_file_garbled_, true)) unread.push_back(origin);
}

/// Text that ended with no line break is glued to the front of the host's name.
int NcclLines::process_of(std::string_view host, std::string_view pid, const LogLine& line) {
    const std::string name = fmt::format("{}:{}", host, pid);
    for (std::size_t glued = 0; glued < std::max<std::size_t>(1, host.size()); ++glued) {
        const auto known = processes_by_name_.find(name.substr(glued));
        if (known != processes_by_name_.end()) return known->second;
    }
    processes.push_back({line.task(), parse_integer(std::string(pid)).value_or(0), std::string(host)});
    return processes_by_name_[name] = static_cast<int>(processes.size()) - 1;
}

bool NcclLines::read_call(const LogLine& line, std::size_t from, int process) {
    static const Regex pattern(
        R"(\G(?<op>\w{1,40}): opCount (?<launches>[\da-f]{1,16}) sendbuff \S{1,18} recvbuff \S{1,18} )"
        R"((?:acc \S{1,18} )?count (?<count>\d{1,16}) datatype (?<type>\d{1,3}) op \d{1,10} )"
        R"(root (?<root>-?\d{1,9}) )"
        R"(comm (?<comm>0x[\da-f]{1,16}) \[nranks=(?<size>\d{1,9})\] stream (?<stream>\(nil\)|0x[\da-f]{1,16}))");
    const std::optional<RegexMatch> found = pattern.find(line.text, from);
    if (!found) return false;
    const RegexMatch& match = *found;
    const std::string_view stream = match["stream"];
    // The start of an address would pass for another stream.
    if (line.ends_file && match.end == line.text.size() && stream.size() < stream_letters_ && stream != "(nil)")
        return false;
    stream_letters_ = stream.size();
    const int size = line.as_rank(match.number("size").value_or(0) - 1) + 1;
    const std::optional<int> open = open_handle(process, match["comm"]);
    // Under a garbled name, it would be missed from the calls of the process that made it.
    if (processes[process].handles.empty() &&
        created_.contains({processes[process].pid, std::string(match["comm"])})) {
        return false;
    }
    if (open && handles[*open].size != size) return false;
    const int handle = open ? *open : add_handle({process, size, line.origin}, match["comm"]);

    const std::optional<CallKind> kind = kind_named(match["op"]);
    const auto type = static_cast<std::size_t>(match.number("type").value_or(0));
    CommCall call{.kind = kind.value_or(CallKind::barrier),
                  .type = type < nccl_types.size() ? nccl_types[type] : ValueType::uint8,
                  .origin = line.origin,
                  .count = match.number("count").value_or(0)};
    if (call.is_transfer() || call.has_root()) {
        call.peer = static_cast<int>(match.number("root").value_or(0));
        if (call.peer < 0 || call.peer >= size) return false;
    }
    calls.push_back(
        {handle, streams_.number_of(stream), match.number("launches", 16).value_or(0), kind.has_value(), call});
    return true;
}

bool NcclLines::read_life_event(const LogLine& line, std::size_t from, int process) {
    static const Regex pattern(
        R"(\G(?:\[Rank \d{1,9}\] )?(?:\w{1,40} )?comm (?<comm>0x[\da-f]{1,16}) rank (?<member>\d{1,9}) )"
        R"(n[rR]anks (?<size>\d{1,9}) cudaDev (?<device>\d{1,4}) (?<details>[\w -]{0,250}?))"
        R"(- (?<event>Init START|Init COMPLETE|Destroy COMPLETE|Abort COMPLETE))");
    const std::optional<RegexMatch> found = pattern.find(line.text, from);
    if (!found) return false;
    const RegexMatch& match = *found;
    NcclProcess& owner = processes[process];
    const std::optional<int> known = open_handle(process, match["comm"]);
    NcclHandle* open = known ? &handles[*known] : nullptr;
    if (!match["event"].starts_with("Init")) {
        if (open != nullptr) open->is_closed = true;
        return true;
    }
    const bool is_ready = match["event"].ends_with("COMPLETE");
    if (open != nullptr && open->member && !open->is_ready && is_ready) return open->is_ready = true;

    const std::string id = id_in(match, owner);
    // A process makes its first communicator once, so this is a second copy of its lines.
    if (!owner.handles.empty() && printed_ids_[owner.handles.front()] == fmt::format("{} {}", match["comm"], id) &&
        (open != nullptr || id.starts_with("0x"))) {
        for (const int handle : owner.handles) handles[handle].is_read_again = true;
        owner = {owner.task, owner.pid, owner.host};
    }
    NcclHandle handle{process, line.as_rank(match.number("size").value_or(0) - 1) + 1, line.origin,
                      line.as_rank(match.number("member")), static_cast<int>(match.number("device").value_or(0))};
    if (handle.member >= handle.size) return false;
    handle.is_ready = is_ready;
    static const Regex bus(R"(busId (?<id>[\da-f]{1,16}))");
    const std::optional<RegexMatch> address = bus.find(match["details"]);
    handle.bus = address ? (*address)["id"] : match["device"];
    if (!id.empty()) {
        const int uses = ++owner.ids_used[fmt::format("{} {}", id, handle.device)];
        handle.id = ids_.number_of(fmt::format("{} {} {}", id, handle.size, uses));
    }
    printed_ids_[add_handle(std::move(handle), match["comm"])] = fmt::format("{} {}", match["comm"], id);
    created_.emplace(owner.pid, match["comm"]);
    return true;
}

/// A split has no id of its own in some releases, and is then known by its parent, its turn and its colour.
std::string NcclLines::id_in(const RegexMatch& match, const NcclProcess& process) const {
    static const Regex own(R"(commId (?<id>0x[\da-f]{2,16}))");
    static const Regex split(
        R"(parent (?<parent>0x[\da-f]{1,16}) (?<part>(?:\w{5}Count \d{1,9} )?color -?\d{1,10}))");
    if (const std::optional<RegexMatch> id = own.find(match["details"])) return std::string((*id)["id"]);
    const std::optional<RegexMatch> child = split.find(match["details"]);
    if (!child) return "";
    const auto parent = process.handles_by_address.find((*child)["parent"]);
    if (parent == process.handles_by_address.end()) return "";
    const std::optional<int> parent_id = handles[parent->second].id;
    return parent_id ? fmt::format("split of {} {}", *parent_id, (*child)["part"]) : "";
}

std::optional<int> NcclLines::open_handle(int process, std::string_view address) const {
    const auto& by_address = processes[process].handles_by_address;
    const auto known = by_address.find(address);
    if (known == by_address.end() || handles[known->second].is_closed) return std::nullopt;
    return known->second;
}

int NcclLines::add_handle(NcclHandle handle, std::string_view address) {
    const int index = static_cast<int>(handles.size());
    processes[handle.process].handles.push_back(index);
    processes[handle.process].handles_by_address[std::string(address)] = index;
    handles.push_back(std::move(handle));
    return index;
}

}  // namespace rankcast
