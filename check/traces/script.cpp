#include "check/traces/script.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace rankcast {
namespace {

using Action = RecordedOp::Action;
using Verb = Script::Verb;

/// What the ranks' compilers share.
using Channels = std::unordered_map<std::int64_t, int>;

/// Graphs can make a short trace expand past any memory, so this comes before they are written out.
void refuse_too_many_calls(const Recording& recording) {
    std::int64_t calls = 0;
    for (const std::vector<RecordedOp>& operations : recording.operations) {
        std::unordered_map<int, std::int64_t> graph_calls;
        std::int64_t* counter = &calls;
        for (const RecordedOp& op : operations) {
            if (op.action == Action::call) ++*counter;
            if (op.action == Action::capture_begin) counter = &(graph_calls[op.name] = 0);
            if (op.action == Action::capture_end) counter = &calls;
            if (op.action == Action::graph_launch) calls += graph_calls[op.name];
            if (calls <= limits::trace_calls) continue;
            recording.refuse(
                op,
                fmt::format("the trace passes the limit of {} calls, counting each graph launch in full",
                            with_commas(limits::trace_calls)),
                "check a shorter part of it");
        }
    }
}

class ScriptCompiler {
public:
    ScriptCompiler(const Recording& recording, int rank, Channels& channels, OperationTrace& trace)
        : recording_(recording), rank_(rank), channels_(channels), trace_(trace) {}

    Script compile() {
        refuse_branches_among_threads();
        // In the order of their first lines, so that a thread can launch a graph that an earlier one captured.
        std::vector<int> names{0};
        std::unordered_map<int, std::vector<const RecordedOp*>> by_thread;
        for (const RecordedOp& op : recording_.operations[rank_]) {
            if (op.thread != 0 && !by_thread.contains(op.thread)) names.push_back(op.thread);
            by_thread[op.thread].push_back(&op);
        }
        for (const int name : names) add_thread(name, by_thread[name]);
        for (const auto& [operand, op] : jumps_) {
            int& target = script_.operands[operand];
            if (!labels_.contains(target)) {
                recording_.refuse(
                    *op, fmt::format("rank {} has no label {}", rank_, in_quotes(recording_.names[target])),
                    "add a line whose op is label, with that name");
            }
            target = labels_.at(target);
        }
        script_.streams = static_cast<int>(gpu_streams_.size());
        return std::move(script_);
    }

private:
    enum class Lane { stream, communicator, event, host };
    using Kernel = std::vector<const RecordedOp*>;

    /// A signal is given once, and the order of threads is known only along a straight line.
    void refuse_branches_among_threads() const {
        const std::vector<RecordedOp>& operations = recording_.operations[rank_];
        const auto branch = std::ranges::find_if(operations, [](const RecordedOp& op) {
            return op.action == Action::choice || op.action == Action::jump;
        });
        if (branch == operations.end()) return;
        if (std::ranges::any_of(operations, [](const RecordedOp& op) {
                return op.thread != 0 || op.action == Action::signal || op.action == Action::await;
            })) {
            recording_.refuse(*branch, "a rank that has threads or signals cannot also branch",
                              "write one trace for each path");
        }
    }

    void add_thread(int name, const std::vector<const RecordedOp*>& operations) {
        const int thread = name == 0 ? rank_ : static_cast<int>(trace_.threads.size());
        if (name != 0) trace_.threads.emplace_back();
        script_.threads.push_back(thread);
        trace_.threads[thread] = {.rank = rank_,
                                  .name = name,
                                  .first_position = position(),
                                  .host_lane = name == 0 ? Script::host_lane : lane(Lane::host, name)};
        for (const RecordedOp* op : operations) {
            refuse_if_misplaced(*op);
            add(*op);
        }
        if (!open_groups_.empty())
            recording_.refuse(*open_groups_.back(), "this group is never closed", "add its group_end");
        if (capture_ != nullptr) recording_.refuse(*capture_, "this capture never ends", "add its capture_end");
        trace_.threads[thread].end_position = position();
    }

    void refuse_if_misplaced(const RecordedOp& op) const {
        if (!open_groups_.empty() && op.action > Action::group_end) {
            recording_.refuse(op,
                              fmt::format("the group opened at {} is not closed, and can hold only calls",
                                          recording_.origins.label(open_groups_.back()->call.origin)),
                              "add its group_end before this line");
        }
        const bool is_by_hosts = op.action == Action::call && op.call.is_by_hosts;
        if (op.action == Action::call && !kernel_.empty() && is_by_hosts != kernel_.front()->call.is_by_hosts)
            recording_.refuse(op, "one group has both CPU and GPU calls", "give each kind its own group");
        if (capture_ != nullptr &&
            (is_by_hosts || op.action >= Action::signal || op.action == Action::capture_begin)) {
            recording_.refuse(op,
                              fmt::format("the capture begun at {} has not ended",
                                          recording_.origins.label(capture_->call.origin)),
                              "add its capture_end before this line");
        }
    }

    void add(const RecordedOp& op) {
        switch (op.action) {
            case Action::call:
                kernel_.push_back(&op);
                return close_kernel();
            case Action::group_start:
                return open_groups_.push_back(&op);
            case Action::group_end:
                if (open_groups_.empty()) recording_.refuse(op, "no group is open", "add its group_start");
                open_groups_.pop_back();
                return close_kernel();
            case Action::sync:
                if (capture_ != nullptr) return emit(Verb::sync_in_capture, op);
                if (op.stream != RecordedOp::every_stream)
                    script_.operands.push_back(lane(Lane::stream, op.stream));
                return emit(Verb::sync, op);
            case Action::capture_begin:
                capture_ = &op;
                return graphs_[op.name].clear();
            case Action::capture_end:
                if (capture_ == nullptr) recording_.refuse(op, "no capture has begun", "add its capture_begin");
                capture_ = nullptr;
                return;
            case Action::graph_launch:
                return launch_graph(op);
            case Action::event_record:
            case Action::event_wait:
                if (capture_ != nullptr) return;
                script_.operands.push_back(lane(Lane::event, op.name));
                script_.operands.push_back(lane(Lane::stream, op.stream));
                return emit(op.action == Action::event_record ? Verb::record_event : Verb::wait_for_event, op);
            case Action::signal:
                return give_signal(op);
            case Action::await:
                trace_.signals[op.name].awaiting_ranks.push_back(rank_);
                script_.operands.push_back(op.name);
                append(script_.operands, recording_.target_lists[op.targets]);
                return emit(Verb::await, op);
            case Action::choice:
            case Action::jump:
                return branch(op);
            case Action::label:
                if (!labels_.try_emplace(op.name, position()).second)
                    recording_.refuse(op, "this rank already has a label of this name", "rename one of them");
                return;
            case Action::exit:
                return emit(Verb::exit, op);
            case Action::cut:
                return emit(Verb::cut, op);
        }
    }

    void give_signal(const RecordedOp& op) {
        Signal& signal = trace_.signals[op.name];
        if (signal.thread != Signal::never_given)
            recording_.refuse(op, "a signal of this name is given elsewhere too", "give each signal its own name");
        signal.thread = script_.threads.back();
        signal.position = position();
        script_.operands.push_back(op.name);
        emit(Verb::signal, op);
    }

    int position() const { return static_cast<int>(script_.statements.size()); }

    void close_kernel() {
        if (!open_groups_.empty() || kernel_.empty()) return;
        for (const RecordedOp* op : kernel_) {
            if (!recording_.world.communicators[op->call.communicator].is_lazy) continue;
            script_.calls.push_back(
                {.kind = CallKind::create, .communicator = op->call.communicator, .origin = op->call.origin});
            emit(capture_ != nullptr ? Verb::use_in_capture : Verb::create, *op);
        }
        if (capture_ != nullptr) {
            graphs_[capture_->name].push_back(kernel_);
        } else {
            launch(kernel_, nullptr);
        }
        kernel_.clear();
    }

    void launch_graph(const RecordedOp& op) {
        if (capture_ != nullptr)
            recording_.refuse(op, "a graph is launched inside a capture", "list its calls here instead");
        if (!graphs_.contains(op.name)) {
            recording_.refuse(
                op, fmt::format("rank {} has captured no graph {}", rank_, in_quotes(recording_.names[op.name])),
                "put its capture_begin and capture_end on earlier lines");
        }
        for (const Kernel& kernel : graphs_.at(op.name)) launch(kernel, &op);
    }

    void launch(const Kernel& kernel, const RecordedOp* graph_launch) {
        const RecordedOp& cause = graph_launch != nullptr ? *graph_launch : *kernel.front();
        const bool takes_gpu = kernel.front()->call.takes_gpu();
        script_.operands.push_back(takes_gpu ? Script::launch_order_lane : lane(Lane::stream, cause.stream));
        for (const RecordedOp* op : kernel) {
            CommCall& call = script_.calls.emplace_back(op->call);
            if (call.is_transfer()) call.channel = channel_of(call);
            if (graph_launch != nullptr) call.tag = graph_launch->name;
            const int stream = (graph_launch != nullptr ? graph_launch : op)->stream;
            script_.operands.push_back(lane(Lane::stream, stream));
            if (takes_gpu) gpu_streams_.insert(stream);
            // NCCL makes each kernel of a communicator wait for the one before, whatever their streams.
            if (!recording_.is_dump && (takes_gpu || !call.is_transfer()))
                script_.operands.push_back(lane(Lane::communicator, call.communicator));
        }
        if (takes_gpu) trace_.threads[script_.threads.back()].last_launch = position();
        emit(Verb::launch, cause);
    }

    void branch(const RecordedOp& op) {
        const std::vector<int>& names = recording_.target_lists[op.targets];
        for (const int name : names) {
            jumps_.emplace_back(script_.operands.size(), &op);
            script_.operands.push_back(name);
        }
        append(script_.operands, names);
        if (op.call.kind == CallKind::agree) script_.calls.push_back(op.call);
        emit(op.action == Action::jump ? Verb::jump : Verb::choose, op);
    }

    /// The statement takes the calls and operands that have been added since the last.
    void emit(Verb verb, const RecordedOp& op) {
        const Script::Statement last = script_.statements.empty() ? Script::Statement{} : script_.statements.back();
        const int first_call = last.first_call + last.calls;
        const int first_operand = last.first_operand + last.operands;
        script_.statements.push_back({verb, first_call, static_cast<int>(script_.calls.size()) - first_call,
                                      first_operand, static_cast<int>(script_.operands.size()) - first_operand,
                                      op.call.origin});
    }

    int lane(Lane kind, int name) {
        const std::int64_t key = std::int64_t{name} * 4 + static_cast<int>(kind);
        return lanes_.try_emplace(key, Script::launch_order_lane + 1 + lanes_.size()).first->second;
    }

    int channel_of(const CommCall& call) {
        const auto [from, to] =
            call.kind == CallKind::send ? std::pair(rank_, call.peer) : std::pair(call.peer, rank_);
        const std::int64_t ranks = recording_.world.ranks;
        return channels_.try_emplace((call.communicator * ranks + from) * ranks + to, channels_.size())
            .first->second;
    }

    const Recording& recording_;
    int rank_;
    Channels& channels_;
    OperationTrace& trace_;
    Script script_;
    Kernel kernel_;
    std::vector<const RecordedOp*> open_groups_;
    const RecordedOp* capture_ = nullptr;
    std::map<int, std::vector<Kernel>> graphs_;
    std::unordered_map<std::int64_t, int> lanes_;
    std::set<int> gpu_streams_;
    std::unordered_map<int, int> labels_;
    std::vector<std::pair<std::size_t, const RecordedOp*>> jumps_;  ///< operands that still hold a label's name
};

}  // namespace

OperationTrace compile_trace(Recording recording) {
    OperationTrace trace;
    for (const std::vector<RecordedOp>& operations : recording.operations)
        trace.operations += std::ssize(operations);
    align_positions(recording);
    refuse_too_many_calls(recording);
    Channels channels;
    trace.threads.resize(recording.world.ranks);
    for (int rank = 0; rank < recording.world.ranks; ++rank) {
        trace.scripts.push_back(ScriptCompiler(recording, rank, channels, trace).compile());
        recording.operations[rank] = std::vector<RecordedOp>();
    }
    recording.world.channels = static_cast<int>(channels.size());
    trace.recording = std::move(recording);
    return trace;
}

}  // namespace rankcast
