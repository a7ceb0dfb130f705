#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "engine/core/front_end.hpp"

namespace rankcast {

/// What the hand-over asks of its executor. The holder is a prefill replica, and the reader a decode replica.
enum class HandOverOp : std::uint8_t {
    prefill,  ///< give the holder the prompt. It keeps the KV, and its one token is answered by `finish_prefill`
    reserve,  ///< give the reader the request. Its `KvRequest` is answered by `note_room`
    read,     ///< copy the KV from the holder's blocks to the reader's, and then call `finish_read`
    release,  ///< tell the holder that it may free those blocks
    decode,   ///< tell the reader that the KV has come. Its last token is answered by `finish_decode`
    abort_holder,
    abort_reader,
};

struct HandOverOrder {
    HandOverOp op = HandOverOp::prefill;
    Request request;  ///< as the replica that gets the order is to see it
    int holder = 0;   ///< counted within its pool, as is the next
    int reader = 0;
    int blocks = 0;  ///< of a read: the last so many of the reader's, since it has the others cached

    bool is_for_holder() const {
        return op == HandOverOp::prefill || op == HandOverOp::release || op == HandOverOp::abort_holder;
    }
};

/// Takes requests from a prefill pool to a decode pool, as a value. It is told what has happened, and answers with
/// orders. News of a request that has been aborted meanwhile is ignored.
class HandOver {
public:
    using Orders = std::vector<HandOverOrder>;
    using ChooseReplica = std::function<int(const Request&)>;

    enum class Status : std::uint8_t { prefilling, reserving, reading, decoding };

    struct OpenRequest {
        Request request;
        Status status = Status::prefilling;
        int holder = 0;
        int reader = 0;
        bool is_aborted = false;  ///< during its read
    };

    explicit HandOver(KvRelease release) : release_(release) {}

    Orders begin(const Request& request, const ChooseReplica& choose_holder);
    Orders finish_prefill(RequestId id, const ChooseReplica& choose_reader);
    Orders note_room(const KvRequest& room);
    /// Also of a read that has failed, because its holder was lost.
    Orders finish_read(RequestId id);
    void finish_decode(RequestId id) { open_.erase(id); }

    /// During a read it waits for `finish_read`, or a replica could give away blocks that are being copied.
    Orders abort(RequestId id);
    Orders abort_all();
    /// A prefill replica has died. The requests that still needed it fail, as they do by default in vLLM.
    Orders lose_holder(int holder);

    const std::map<RequestId, OpenRequest>& open_requests() const { return open_; }

private:
    Orders abort_if(const std::function<bool(const OpenRequest&)>& is_chosen);
    Orders abort_on_both_sides(const OpenRequest& open) const;

    KvRelease release_;
    std::map<RequestId, OpenRequest> open_;
};

/// The orders that a replica's front end has yet to hear.
struct ReplicaNews {
    std::vector<Request> arrivals;
    std::vector<RequestId> transferred;
    std::vector<RequestId> aborts;
    bool closes = false;

    /// Any order but a read.
    void add(const HandOverOrder& order);
    bool is_empty() const { return arrivals.empty() && transferred.empty() && aborts.empty() && !closes; }
    Completion completion() const {
        return {.arrivals = arrivals, .aborts = aborts, .closes = closes, .transferred = transferred};
    }
};

/// Describes pools whose replicas all wait for news, and get none. Nothing here decides whether that is so.
Finding explain_stalled_pools(std::span<const Scheduler* const> prefill, std::span<const Scheduler* const> decode,
                              KvRelease release);

}  // namespace rankcast
