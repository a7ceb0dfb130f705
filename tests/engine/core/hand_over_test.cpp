#include "engine/core/hand_over.hpp"

#include <set>

#include "engine/core/kv_pieces.hpp"
#include "tests/support/catch.hpp"

namespace rankcast::testing {
namespace {

using HandOverOps = std::vector<HandOverOp>;
using Status = HandOver::Status;

HandOverOps ops_of(const HandOver::Orders& orders) {
    HandOverOps ops;
    for (const HandOverOrder& order : orders) ops.push_back(order.op);
    return ops;
}

HandOver::ChooseReplica choosing(int replica) {
    return [replica](const Request& /*request*/) { return replica; };
}

void bring_to(Status status, RequestId id, int holder, HandOver& hand_over) {
    hand_over.begin({id, 40, 9}, choosing(holder));
    if (status >= Status::reserving) hand_over.finish_prefill(id, choosing(0));
    if (status >= Status::reading) hand_over.note_room({id, 3});
    if (status >= Status::decoding) hand_over.finish_read(id);
}

TEST_CASE("a request is prefilled, given room, read, released and decoded") {
    using enum HandOverOp;
    HandOver hand_over(KvRelease::always);
    const HandOver::Orders first = hand_over.begin({7, 40, 9}, choosing(2));
    REQUIRE(ops_of(first) == HandOverOps{prefill});
    CHECK(first.front().request == Request{7, 40, 1, PoolRole::prefill});
    const HandOver::Orders second = hand_over.finish_prefill(7, choosing(1));
    REQUIRE(ops_of(second) == HandOverOps{reserve});
    CHECK(second.front().request == Request{7, 40, 9, PoolRole::decode});
    const HandOver::Orders third = hand_over.note_room({7, 3});
    REQUIRE(ops_of(third) == HandOverOps{read});
    CHECK(std::tuple(third.front().holder, third.front().reader, third.front().blocks) == std::tuple(2, 1, 3));
    CHECK(ops_of(hand_over.finish_read(7)) == HandOverOps{release, decode});
    hand_over.finish_decode(7);
    CHECK(hand_over.open_requests().empty());
}

TEST_CASE("an abort reaches each replica that has the request, but not while its KV is being copied") {
    using enum HandOverOp;
    const auto [status, expected] = GENERATE(table<Status, HandOverOps>({
        {Status::prefilling, {abort_holder}},
        {Status::reserving, {abort_reader, abort_holder}},
        {Status::reading, {}},
        {Status::decoding, {abort_reader}},
    }));
    HandOver hand_over(KvRelease::always);
    bring_to(status, 7, 0, hand_over);
    CHECK(ops_of(hand_over.abort(7)) == expected);
    if (status == Status::reading)
        CHECK(ops_of(hand_over.finish_read(7)) == HandOverOps{abort_reader, abort_holder});
    CHECK(hand_over.open_requests().empty());
    // The replicas go on until they hear of it.
    CHECK(hand_over.finish_prefill(7, choosing(0)).empty());
    CHECK(hand_over.note_room({7, 3}).empty());
}

TEST_CASE("a dead prefill replica takes only the requests that still need it") {
    HandOver hand_over(KvRelease::always);
    bring_to(Status::prefilling, 0, 0, hand_over);
    bring_to(Status::reserving, 1, 0, hand_over);
    bring_to(Status::reading, 2, 0, hand_over);
    bring_to(Status::decoding, 3, 0, hand_over);
    bring_to(Status::reserving, 4, 1, hand_over);
    HandOver::Orders orders = hand_over.lose_holder(0);
    append(orders, hand_over.finish_read(2));
    std::vector<RequestId> failed;
    for (const HandOverOrder& order : orders) {
        if (order.op == HandOverOp::abort_reader) failed.push_back(order.request.id);
    }
    CHECK(failed == std::vector{1, 2});
    CHECK(hand_over.open_requests().size() == 2);
    CHECK(hand_over.open_requests().contains(3));
    CHECK(hand_over.open_requests().contains(4));
}

TEST_CASE("every decode rank gets each of its KV heads of each of its layers once, from a rank that has it") {
    constexpr int layers = 7;
    const int kv_heads = GENERATE(1, 2, 8);
    const Assignment holder = assign_ranks({GENERATE(1, 2, 4, 16), GENERATE(1, 3)}, layers, {});
    const Assignment reader = assign_ranks({GENERATE(1, 4, 16), GENERATE(1, 2)}, layers, {});
    const auto head_at = [&](const Assignment& pool, int rank, int layer, int own_head) {
        const Stage& stage = pool.stages[pool.roles.at(rank).stage];
        const bool has_it = layer >= stage.first_layer && layer < stage.first_layer + stage.layers &&
                            own_head >= 0 && own_head < std::max(1, kv_heads / pool.layout.tp);
        if (!has_it) FAIL("rank " << rank << " has no head " << own_head << " in layer " << layer);
        return rank % pool.layout.tp * kv_heads / pool.layout.tp + own_head;
    };
    std::set<std::tuple<int, int, int>> received;
    for (const KvPiece& piece : kv_pieces(kv_heads, holder, reader)) {
        for (int layer = piece.first_layer; piece.has_layer(layer); ++layer) {
            for (int head = 0; head < piece.heads; ++head) {
                const int sent = head_at(holder, piece.holder, layer, piece.holder_first_head + head);
                REQUIRE(sent == head_at(reader, piece.reader, layer, piece.reader_first_head + head));
                REQUIRE(received.emplace(piece.reader, layer, sent).second);
            }
        }
    }
    CHECK(std::ssize(received) == layers * std::max(kv_heads, reader.layout.tp));
}

}  // namespace
}  // namespace rankcast::testing
