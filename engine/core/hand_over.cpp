#include "engine/core/hand_over.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "base/text.hpp"

namespace rankcast {
namespace {

Request prefill_part(Request request) {
    request.pool_role = PoolRole::prefill;
    request.output_tokens = 1;
    return request;
}

Request decode_part(Request request) {
    request.pool_role = PoolRole::decode;
    return request;
}

HandOverOrder order_to(HandOverOp op, const HandOver::OpenRequest& open, int blocks = 0) {
    HandOverOrder order{op, {}, open.holder, open.reader, blocks};
    order.request = order.is_for_holder() ? prefill_part(open.request) : decode_part(open.request);
    return order;
}

std::string describe_stalled_pool(PoolRole pool, std::span<const Scheduler* const> schedulers) {
    constexpr int most_lines = 8;
    const bool prefills = pool == PoolRole::prefill;
    const char* name = prefills ? "prefill" : "decode";
    std::string text;
    for (int replica = 0, lines = 0; replica < std::ssize(schedulers); ++replica) {
        const Scheduler& scheduler = *schedulers[replica];
        if (!scheduler.has_requests()) continue;
        if (++lines > most_lines) return text + fmt::format("\n  and more {} replicas", name);
        text +=
            fmt::format("\n  {} replica {}: waiting {} the KV cache of {}", name, replica,
                        prefills ? "to be told to free" : "for", counted(scheduler.transfer_count(), "request"));
        if (scheduler.has_waiting()) text += fmt::format(", with no room for {} more", scheduler.waiting_count());
    }
    return text.empty() ? fmt::format("\n  {} pool: has no requests", name) : text;
}

}  // namespace

HandOver::Orders HandOver::begin(const Request& request, const ChooseReplica& choose_holder) {
    const OpenRequest& open =
        open_[request.id] = {.request = request, .holder = choose_holder(prefill_part(request))};
    return {order_to(HandOverOp::prefill, open)};
}

HandOver::Orders HandOver::finish_prefill(RequestId id, const ChooseReplica& choose_reader) {
    const auto entry = open_.find(id);
    if (entry == open_.end()) return {};
    OpenRequest& open = entry->second;
    open.status = Status::reserving;
    open.reader = choose_reader(decode_part(open.request));
    return {order_to(HandOverOp::reserve, open)};
}

HandOver::Orders HandOver::note_room(const KvRequest& room) {
    const auto entry = open_.find(room.request);
    if (entry == open_.end()) return {};
    entry->second.status = Status::reading;
    return {order_to(HandOverOp::read, entry->second, room.blocks)};
}

HandOver::Orders HandOver::finish_read(RequestId id) {
    OpenRequest& open = open_.at(id);
    if (open.is_aborted) return abort_on_both_sides(open_.extract(id).mapped());
    open.status = Status::decoding;
    Orders orders;
    if (release_ != KvRelease::never) orders.push_back(order_to(HandOverOp::release, open));
    orders.push_back(order_to(HandOverOp::decode, open));
    return orders;
}

HandOver::Orders HandOver::abort(RequestId id) {
    const auto entry = open_.find(id);
    if (entry == open_.end()) return {};
    if (entry->second.status == Status::reading) {
        entry->second.is_aborted = true;
        return {};
    }
    const OpenRequest open = std::move(open_.extract(entry).mapped());
    if (open.status == Status::reserving) return abort_on_both_sides(open);
    return {
        order_to(open.status == Status::prefilling ? HandOverOp::abort_holder : HandOverOp::abort_reader, open)};
}

/// The client is with the reader by now, so for the holder the abort is a release.
HandOver::Orders HandOver::abort_on_both_sides(const OpenRequest& open) const {
    Orders orders{order_to(HandOverOp::abort_reader, open)};
    if (release_ == KvRelease::always) orders.push_back(order_to(HandOverOp::abort_holder, open));
    return orders;
}

HandOver::Orders HandOver::abort_if(const std::function<bool(const OpenRequest&)>& is_chosen) {
    std::vector<RequestId> chosen;
    for (const auto& [id, open] : open_) {
        if (is_chosen(open)) chosen.push_back(id);
    }
    Orders orders;
    for (const RequestId id : chosen) append(orders, abort(id));
    return orders;
}

HandOver::Orders HandOver::abort_all() {
    return abort_if([](const OpenRequest& /*open*/) { return true; });
}

HandOver::Orders HandOver::lose_holder(int holder) {
    return abort_if(
        [&](const OpenRequest& open) { return open.holder == holder && open.status != Status::decoding; });
}

void ReplicaNews::add(const HandOverOrder& order) {
    switch (order.op) {
        case HandOverOp::prefill:
        case HandOverOp::reserve:
            return arrivals.push_back(order.request);
        case HandOverOp::release:
        case HandOverOp::decode:
            return transferred.push_back(order.request.id);
        case HandOverOp::abort_holder:
        case HandOverOp::abort_reader:
            return aborts.push_back(order.request.id);
        case HandOverOp::read:
            throw std::logic_error("a read was given to a front end");
    }
}

Finding explain_stalled_pools(std::span<const Scheduler* const> prefill, std::span<const Scheduler* const> decode,
                              KvRelease release) {
    Finding finding{"deadlock", Severity::error,
                    "No replica can go on, because the hand-over of KV cache has stopped.",
                    "make every hand-over end on both sides, with a release or an abort"};
    finding.details =
        describe_stalled_pool(PoolRole::prefill, prefill) + describe_stalled_pool(PoolRole::decode, decode);
    if (release == KvRelease::always) return finding;
    finding.details += release == KvRelease::never
                           ? "\n  The decode pool never tells the prefill pool to free a request's KV cache."
                           : "\n  The prefill pool is not told when a request is aborted in the decode pool.";
    finding.fix = "release the KV cache after every read and every abort (--kv-release always)";
    return finding;
}

}  // namespace rankcast
