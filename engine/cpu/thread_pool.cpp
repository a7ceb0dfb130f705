#include "engine/cpu/thread_pool.hpp"

#include <hwy/cache_control.h>
#include <pthread.h>
#include <sched.h>

#include <chrono>
#include <stdexcept>
#include <string>
#include <system_error>

namespace rankcast::cpu {
namespace {

constexpr std::uint64_t one_job = std::uint64_t{1} << 32;
constexpr std::uint64_t open_flag = one_job >> 1;
constexpr std::uint64_t joined_mask = open_flag - 1;

/// Longer than the gaps between the kernels of a step, and far shorter than a time slice.
constexpr std::chrono::microseconds spin_time{200};

void pin(pthread_t thread, int core) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(core, &cores);
    if (const int error = pthread_setaffinity_np(thread, sizeof cores, &cores)) {
        throw std::system_error(error, std::generic_category(), "pinning a thread to core " + std::to_string(core));
    }
}

}  // namespace

template <class Condition>
void ThreadPool::WaitingRoom::wait_until(const Condition& holds) {
    if (holds()) return;
    const auto deadline = std::chrono::steady_clock::now() + spin_time;
    do {
        hwy::Pause();
        if (holds()) return;
    } while (std::chrono::steady_clock::now() < deadline);

    std::unique_lock lock(mutex_);
    ++sleepers_;
    changed_.wait(lock, holds);
    --sleepers_;
}

void ThreadPool::WaitingRoom::wake() {
    if (sleepers_ == 0) return;
    const std::lock_guard lock(mutex_);  // a sleeper may have seen the old state and not yet begun to wait
    changed_.notify_all();
}

ThreadPool::ThreadPool(int threads, std::span<const int> pinned_cores) : shares_(std::max(threads, 0)) {
    if (threads < 1) throw std::logic_error("a pool needs a thread");
    const bool pinned = !pinned_cores.empty();
    if (pinned && std::ssize(pinned_cores) < threads) throw std::logic_error("fewer cores to pin than threads");
    try {
        for (int thread = 1; thread < threads; ++thread) {
            workers_.emplace_back([this, thread] { serve(thread); });
            if (pinned) pin(workers_.back().native_handle(), pinned_cores[thread]);
        }
        if (pinned) pin(pthread_self(), pinned_cores[0]);
    } catch (...) {
        stop();
        throw;
    }
}

ThreadPool::~ThreadPool() {
    stop();
}

void ThreadPool::stop() {
    stopping_ = true;
    idle_workers_.wake();
    for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run_job(int tasks, Job job) {
    if (tasks <= 1 || workers_.empty()) {
        for (int task = 0; task < tasks; ++task) job.call(job.action, task, 0);
        return;
    }
    job_ = job;
    for (int thread = 0; thread < threads(); ++thread) {
        shares_[thread].next.store(std::int64_t{tasks} * thread / threads(), std::memory_order_relaxed);
        shares_[thread].end = std::int64_t{tasks} * (thread + 1) / threads();
    }
    state_ += one_job + open_flag;
    idle_workers_.wake();
    take_tasks(0);
    state_ -= open_flag;
    caller_.wait_until([this] { return (state_ & joined_mask) == 0; });
}

void ThreadPool::take_tasks(int thread) {
    for (int distance = 0; distance < threads(); ++distance) {
        Share& share = shares_[(thread + distance) % threads()];
        while (share.next.load(std::memory_order_relaxed) < share.end) {
            const int task = share.next.fetch_add(1, std::memory_order_relaxed);
            if (task < share.end) job_.call(job_.action, task, thread);
        }
    }
}

void ThreadPool::serve(int thread) {
    std::uint64_t last_job = 0;
    while (true) {
        idle_workers_.wait_until([&] { return state_ / one_job != last_job || stopping_; });
        if (stopping_) return;
        std::uint64_t state = state_;
        bool joined = false;
        while (!joined && (state & open_flag) != 0) joined = state_.compare_exchange_weak(state, state + 1);
        last_job = state / one_job;
        if (!joined) continue;
        take_tasks(thread);
        --state_;
        caller_.wake();
    }
}

}  // namespace rankcast::cpu
