#pragma once

#include <functional>
#include <memory>

namespace boost::asio {
class io_context;
}

namespace rankcast {

/// Runs callbacks one at a time, on the thread that calls `run`.
class EventLoop {
public:
    using Callback = std::function<void()>;

    EventLoop();
    ~EventLoop();

    void run();
    void stop();

    void after(double delay_s, Callback callback);
    /// Each calls back once. The descriptor must stay open until the loop has stopped.
    void when_readable(int descriptor, Callback callback);
    void when_writable(int descriptor, Callback callback);
    /// For each SIGTERM, SIGINT or SIGHUP.
    void on_stop_signals(const Callback& callback);
    /// Does `work` on a second thread, in order, and then what that returns on the loop's.
    void in_background(std::function<Callback()> work);

    boost::asio::io_context& context();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace rankcast
