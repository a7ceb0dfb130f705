#include "server/http/event_loop.hpp"

#include <unistd.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <csignal>
#include <map>

namespace rankcast {

namespace asio = boost::asio;

struct EventLoop::State {
    using Descriptor = asio::posix::stream_descriptor;

    void wait_for(int descriptor, Descriptor::wait_type readiness, Callback callback) {
        // Asio closes what it is given.
        if (!descriptors.contains(descriptor)) descriptors.try_emplace(descriptor, context, dup(descriptor));
        descriptors.at(descriptor)
            .async_wait(readiness, [then = std::move(callback)](boost::system::error_code error) {
                if (!error) then();
            });
    }

    void wait_for_signal(const Callback& callback) {
        signals.async_wait([this, callback](boost::system::error_code error, int /*signal*/) {
            if (error) return;
            wait_for_signal(callback);
            callback();
        });
    }

    asio::io_context context{1};
    asio::signal_set signals{context};
    std::map<int, Descriptor> descriptors;
    asio::thread_pool background{1};
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}

EventLoop::~EventLoop() = default;

void EventLoop::run() {
    state_->context.run();
    state_->background.stop();
    state_->background.join();
}

void EventLoop::stop() {
    state_->context.stop();
}

void EventLoop::after(double delay_s, Callback callback) {
    const auto delay = duration_cast<std::chrono::nanoseconds>(std::chrono::duration<double>(delay_s));
    const auto timer = std::make_shared<asio::steady_timer>(state_->context, delay);
    timer->async_wait([timer, then = std::move(callback)](boost::system::error_code error) {
        if (!error) then();
    });
}

void EventLoop::when_readable(int descriptor, Callback callback) {
    state_->wait_for(descriptor, State::Descriptor::wait_read, std::move(callback));
}

void EventLoop::when_writable(int descriptor, Callback callback) {
    state_->wait_for(descriptor, State::Descriptor::wait_write, std::move(callback));
}

void EventLoop::on_stop_signals(const Callback& callback) {
    for (const int signal : {SIGTERM, SIGINT, SIGHUP}) {
        struct sigaction earlier {};
        sigaction(signal, nullptr, &earlier);
        if (signal != SIGHUP || earlier.sa_handler != SIG_IGN) state_->signals.add(signal);  // as under nohup
    }
    state_->wait_for_signal(callback);
}

void EventLoop::in_background(std::function<Callback()> work) {
    asio::post(state_->background, [this, own = std::move(work)] { asio::post(state_->context, own()); });
}

asio::io_context& EventLoop::context() {
    return state_->context;
}

}  // namespace rankcast
