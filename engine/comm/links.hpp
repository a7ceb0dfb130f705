#pragma once

#include <functional>
#include <span>
#include <stdexcept>
#include <string>

#include "engine/core/operation.hpp"
#include "engine/device/device.hpp"

namespace rankcast {

/// A library gave up on an operation, as it does when it has lost a peer.
struct CommunicationError : std::runtime_error {
    enum class Library { mpi, nccl };

    explicit CommunicationError(const std::string& message, Library from = Library::mpi)
        : std::runtime_error(message), library(from) {}

    Library library;
};

/// A rank's communicators: what its worker's collectives, sends and receives run on. Counts are in values.
/// A call that moves a buffer may only be queued behind its device's work, and end later.
class Links {
public:
    virtual ~Links() = default;

    /// Sets up whatever the communicator still needs, and waits for its other members.
    virtual void create(Communicator communicator) { barrier(communicator); }
    virtual void barrier(Communicator communicator) = 0;
    /// From the communicator's first rank.
    virtual void broadcast(Communicator communicator, std::string& bytes) = 0;

    /// Over the tensor communicator. Every rank gets the same bits.
    virtual void all_reduce(Buffer& values, std::int64_t count) = 0;
    /// Over the tensor communicator. `whole` may be `part`.
    virtual void all_gather(const Buffer& part, std::int64_t count, Buffer& whole) = 0;

    /// Over the experts' communicator, as are the next two: each replica's tokens, which hold until the next call.
    virtual std::span<const int> agree(int tokens) = 0;
    /// An all-gather.
    virtual void dispatch(const Buffer& part, std::int64_t count, Buffer& whole) = 0;
    /// A reduce-scatter: `part` gets the sum of this rank's `count` values in every member's `whole`.
    virtual void combine(const Buffer& whole, std::int64_t count, Buffer& part) = 0;

    /// Over the experts' communicator, as is the next: tells each member how many rows it will get from this rank,
    /// and returns how many each will send. They hold until the next call.
    virtual std::span<const int> announce_rows(std::span<const int> sent_rows) = 0;
    /// In both buffers, the members' rows follow each other with no gaps.
    virtual void all_to_all(const Buffer& from, std::span<const int> sent_rows, Buffer& to,
                            std::span<const int> received_rows, int width) = 0;

    /// To the next stage.
    virtual void send(const Buffer& values, std::int64_t offset, std::int64_t count) = 0;
    virtual void receive(Buffer& values, std::int64_t count) = 0;

    /// Gives every rank of both pools the bytes that the first brought.
    using ShareBytes = std::function<void(std::string& bytes)>;
    /// Every rank of both pools must call it, before any calls the next two.
    virtual void join_pools(int /*global_rank*/, int /*global_ranks*/, const ShareBytes& /*share*/) {}
    virtual void send_kv(const Buffer& values, std::int64_t count, int global_rank) = 0;
    virtual void receive_kv(Buffer& values, std::int64_t count, int global_rank) = 0;

    /// Throws `CommunicationError` if queued work has failed.
    virtual void poll() {}
    /// Ends queued work that will never finish. Nothing may be called afterwards.
    virtual void abort() {}
};

}  // namespace rankcast
