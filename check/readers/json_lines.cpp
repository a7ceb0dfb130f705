#include "check/readers/json_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/field.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "check/readers/trace_line.hpp"

namespace rankcast {
namespace {

using Action = RecordedOp::Action;
using Key = TraceKey;

constexpr int newest_trace_version = 2;
constexpr auto written_calls = std::span(call_kind_names).first<static_cast<std::size_t>(CallKind::create)>();
/// In the order of `Action`, from the second.
constexpr std::array<std::string_view, 15> action_names{
    "group_start",  "group_end",    "sync",       "capture_begin", "capture_end",
    "graph_launch", "event_record", "event_wait", "signal",        "await",
    "choice",       "label",        "jump",       "exit",          "cut"};

class JsonLinesReader {
public:
    JsonLinesReader() : line_(recording_.origins), default_name_(recording_.names.number_of("0")) {}

    void read(const TextFile& file) {
        const auto is_line_end = [](char letter) { return letter == '\n' || letter == '\r'; };
        const auto most_lines =
            static_cast<int>(std::count_if(file.text.begin(), file.text.end(), is_line_end)) + 1;
        path_ = file.path;
        int origin = recording_.origins.add_file(file.path, most_lines);
        for (std::string_view rest = file.text; !rest.empty();) {
            const std::string_view text = trimmed(take_line(rest));
            ++origin;
            if (text.empty() || text.starts_with('#')) continue;
            line_.parse(text, origin);
            read_line();
        }
    }

    Recording finish(const std::string& path) {
        if (std::all_of(recording_.operations.begin(), recording_.operations.end(),
                        [](const auto& operations) { return operations.empty(); })) {
            throw InputError(path, "the trace has no operations", "check that it was saved whole");
        }
        for (const auto& operations : recording_.operations) recording_.has_record.push_back(!operations.empty());
        recording_.warnings = line_.warnings();
        return std::move(recording_);
    }

private:
    void read_line() {
        if (line_.has(Key::world)) {
            declare_world();
            if (!line_.has(Key::op) && !line_.has(Key::ranks)) return;
        }
        if (recording_.world.ranks == 0)
            line_.refuse("the number of ranks is not yet known",
                         R"(start the trace with a line like {"world": 4})");
        if (line_.has(Key::ranks) && !line_.has(Key::op)) return declare_communicator();
        line_.require(Key::op);
        const int rank = rank_in(Key::rank);
        recording_.operations[rank].push_back(read_operation(rank));
    }

    void declare_world() {
        if (line_.has(Key::version) && line_.integer(Key::version, 1, largest_call_count) > newest_trace_version)
            line_.refuse("this version of the format is newer than this program", "use a newer rankcast");
        recording_.has_stopped |= line_.has(Key::stopped) && line_.boolean(Key::stopped);
        const auto ranks = static_cast<int>(line_.integer(Key::world, 1, limits::ranks_in_trace));
        if (recording_.helpers.first == ranks) return;
        if (recording_.world.ranks != 0) {
            line_.refuse(fmt::format("the world has {} ranks here and {} before", ranks, recording_.helpers.first),
                         "keep each job's trace by itself");
        }
        recording_.helpers.first = ranks;
        if (line_.has(Key::helpers)) recording_.helpers.names = line_.names(Key::helpers);
        if (std::ssize(recording_.helpers.names) > limits::ranks_in_trace - ranks)
            line_.refuse("there are too many ranks and helpers", "check a smaller job");
        recording_.world.ranks = ranks + static_cast<int>(recording_.helpers.names.size());
        recording_.operations.resize(recording_.world.ranks);
        CommGroup world{"world", std::vector<int>(ranks)};
        std::iota(world.ranks.begin(), world.ranks.end(), 0);
        communicators_["world"] = recording_.add_communicator(std::move(world));
    }

    void declare_communicator() {
        CommGroup group{line_.name(Key::comm), line_.integers(Key::ranks, 0, recording_.world.ranks - 1),
                        line_.has(Key::lazy) && line_.boolean(Key::lazy),
                        line_.has(Key::host) && line_.boolean(Key::host)};
        std::sort(group.ranks.begin(), group.ranks.end());
        if (group.ranks.empty() || std::adjacent_find(group.ranks.begin(), group.ranks.end()) != group.ranks.end())
            line_.refuse("the communicator has no ranks, or one twice", "list each of its ranks once");
        const auto [entry, is_new] = communicators_.try_emplace(group.name, recording_.completed.size());
        if (is_new) recording_.add_communicator(group);
        CommGroup& known = recording_.world.communicators[entry->second];
        // The world exists unbidden, so declaring it is how to make it lazy.
        if (entry->second == 0) known.is_lazy |= group.is_lazy;
        if (known.ranks != group.ranks || known.is_lazy != group.is_lazy ||
            known.is_by_hosts != group.is_by_hosts) {
            line_.refuse(fmt::format("communicator {} already means something else", in_quotes(group.name)),
                         "give each communicator its own name");
        }
        std::int64_t& completed = recording_.completed[entry->second];
        if (line_.has(Key::completed))
            completed = std::max(completed, line_.integer(Key::completed, 0, largest_call_count));
    }

    int origin_of_operation() {
        if (!line_.has(Key::at) || line_.name(Key::at).empty()) return line_.origin();
        const auto [source, is_new] = sources_.try_emplace(line_.name(Key::at));
        if (is_new) source->second = recording_.origins.add_entry(path_, source->first);
        recording_.has_sources = true;
        return source->second;
    }

    RecordedOp read_operation(int rank) {
        RecordedOp op{.call = {.origin = origin_of_operation()}, .stream = name_or_default(Key::stream)};
        if (line_.has(Key::thread)) op.thread = recording_.names.number_of(line_.name(Key::thread));
        const std::string word = line_.name(Key::op);
        if (const std::optional<std::size_t> kind = find_word(written_calls, word == "receive" ? "recv" : word)) {
            op.call.kind = static_cast<CallKind>(*kind);
            read_call(rank, op);
            return op;
        }
        const std::optional<std::size_t> action = find_word(action_names, word);
        if (!action) {
            std::vector<std::string> known(written_calls.begin(), written_calls.end());
            known.insert(known.end(), action_names.begin(), action_names.end());
            line_.refuse("there is no operation " + in_quotes(word),
                         suggest(word, known, fmt::format("use one of {}", fmt::join(known, ", "))));
        }
        op.action = static_cast<Action>(*action + 1);
        if (op.action == Action::sync && !line_.has(Key::stream)) op.stream = RecordedOp::every_stream;
        if (op.action == Action::capture_begin || op.action == Action::graph_launch)
            op.name = name_or_default(line_.has(Key::graph) ? Key::graph : Key::name);
        if (op.action == Action::event_record || op.action == Action::event_wait)
            op.name = name_or_default(line_.has(Key::event) ? Key::event : Key::name);
        if (op.action == Action::label || op.action == Action::signal || op.action == Action::await)
            op.name = recording_.names.number_of(line_.name(Key::name));
        if (op.action == Action::await) read_await(op);
        if (op.action == Action::choice || op.action == Action::jump) read_branch(rank, op);
        return op;
    }

    void read_call(int rank, RecordedOp& op) {
        CommCall& call = op.call;
        call.communicator = communicator_of(rank);
        call.is_by_hosts = recording_.world.communicators[call.communicator].is_by_hosts;
        if (call.is_transfer() || call.has_root()) {
            call.peer = rank_in(call.is_transfer() ? Key::peer : Key::root);
            require_member(call.peer, call.communicator);
        }
        if (line_.has(Key::seq)) op.seq = line_.integer(Key::seq, 0, largest_call_count);
        if (call.kind == CallKind::barrier) return;
        if (line_.has(Key::count)) call.count = line_.integer(Key::count, 0, largest_call_count);
        if (line_.has(Key::reduction)) call.reduction = reduction_of(call);
        if (!line_.has(Key::dtype)) return;
        const std::string name = line_.name(Key::dtype);
        const std::optional<ValueType> type = find_value_type(name);
        if (!type) {
            line_.refuse("there is no dtype " + in_quotes(name),
                         fmt::format("use one of {}", fmt::join(value_type_names, ", ")));
        }
        call.type = *type;
    }

    Reduction reduction_of(const CommCall& call) const {
        if (call.kind != CallKind::all_reduce && call.kind != CallKind::reduce_scatter &&
            call.kind != CallKind::reduce)
            line_.refuse("this call reduces nothing", "leave out \"reduction\"");
        const auto written = std::span(reduction_names).subspan<1>();
        const std::string name = line_.name(Key::reduction);
        const std::optional<std::size_t> index = find_word(written, name);
        if (!index)
            line_.refuse("there is no reduction " + in_quotes(name),
                         fmt::format("use one of {}", fmt::join(written, ", ")));
        return static_cast<Reduction>(*index + 1);
    }

    void read_await(RecordedOp& op) {
        op.targets = static_cast<int>(recording_.target_lists.size());
        std::vector<int>& targets = recording_.target_lists.emplace_back();
        targets.push_back(line_.has(Key::what) ? recording_.names.number_of(line_.name(Key::what)) : 0);
        if (line_.has(Key::peers)) append(targets, line_.integers(Key::peers, 0, recording_.world.ranks - 1));
    }

    void read_branch(int rank, RecordedOp& op) {
        op.targets = static_cast<int>(recording_.target_lists.size());
        std::vector<int>& targets = recording_.target_lists.emplace_back();
        for (const std::string& label : line_.names(Key::to)) targets.push_back(recording_.names.number_of(label));
        if (targets.empty() || (op.action == Action::jump && targets.size() > 1))
            line_.refuse("\"to\" has the wrong number of labels",
                         "give one for a jump, and one or more for a choice");
        if (op.action == Action::jump || !line_.has(Key::comm)) return;
        op.call.kind = CallKind::agree;
        op.call.communicator = communicator_of(rank);
        op.call.tag = name_or_default(Key::name);
        op.call.count = std::ssize(targets);
    }

    int communicator_of(int rank) const {
        if (!line_.has(Key::comm) && rank < recording_.helpers.first) return 0;
        const std::string name = line_.has(Key::comm) ? line_.name(Key::comm) : "world";
        const auto found = communicators_.find(name);
        if (found == communicators_.end()) {
            line_.refuse(fmt::format("communicator {} is not declared", in_quotes(name)),
                         R"(declare it on an earlier line, as in {"comm": "tp0", "ranks": [0, 1]})");
        }
        require_member(rank, found->second);
        return found->second;
    }

    void require_member(int rank, int communicator) const {
        const CommGroup& group = recording_.world.communicators[communicator];
        if (std::binary_search(group.ranks.begin(), group.ranks.end(), rank)) return;
        line_.refuse(fmt::format("rank {} is not in communicator {}, which has ranks {}", rank,
                                 in_quotes(group.name), number_ranges(group.ranks)),
                     "use global ranks, also for peers and roots");
    }

    int rank_in(Key key) const { return static_cast<int>(line_.integer(key, 0, recording_.world.ranks - 1)); }

    int name_or_default(Key key) {
        return line_.has(key) ? recording_.names.number_of(line_.name(key)) : default_name_;
    }

    Recording recording_;
    TraceLine line_;
    int default_name_;
    std::string path_;
    std::unordered_map<std::string, int> communicators_;
    std::unordered_map<std::string, int> sources_;  ///< their origins
};

}  // namespace

Recording read_json_lines(const std::vector<TextFile>& files) {
    JsonLinesReader reader;
    for (const TextFile& file : files) reader.read(file);
    return reader.finish(files.front().path);
}

}  // namespace rankcast
