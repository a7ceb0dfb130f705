#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "base/units.hpp"
#include "engine/cpu/pages.hpp"

namespace rankcast::cpu {

/// Threads that share out the tasks of one kernel after another. Each starts on its own run of consecutive tasks,
/// so that it reads memory in order, and then takes what the others have left. Nobody waits for a thread that has
/// not begun, so ranks that outnumber the cores still make progress.
class ThreadPool {
public:
    /// The caller is thread 0. `pinned_cores` is empty, or has a core for each thread.
    ThreadPool(int threads, std::span<const int> pinned_cores);
    ~ThreadPool();

    int threads() const { return static_cast<int>(shares_.size()); }

    /// Calls `action(task, thread)`, which must not throw, for each of the tasks, and returns when all are done.
    template <class Action>
    void run(int tasks, const Action& action) {
        run_job(tasks, {&action, [](const void* erased, int task, int thread) {
                            (*static_cast<const Action*>(erased))(task, thread);
                        }});
    }

    /// Calls `action(row)` for each row. A row is too little work to hand to another thread, so a task has several.
    template <class Action>
    void run_rows(int rows, const Action& action) {
        run(divide_rounding_up(rows, rows_per_task), [&](int task, int /*thread*/) {
            const int end = std::min(rows, (task + 1) * rows_per_task);
            for (int row = task * rows_per_task; row < end; ++row) action(row);
        });
    }

private:
    static constexpr int rows_per_task = 16;

    /// Unlike `std::function`, this never allocates.
    struct Job {
        const void* action = nullptr;
        void (*call)(const void* action, int task, int thread) = nullptr;
    };

    struct alignas(cache_line_bytes) Share {
        std::atomic<int> next = 0;
        int end = 0;
    };

    /// Where threads wait for a condition on atomics: they spin briefly, and then sleep.
    class WaitingRoom {
    public:
        template <class Condition>
        void wait_until(const Condition& holds);
        void wake();

    private:
        std::atomic<int> sleepers_ = 0;
        std::mutex mutex_;
        std::condition_variable changed_;
    };

    void run_job(int tasks, Job job);
    void take_tasks(int thread);
    void serve(int thread);
    void stop();

    std::vector<Share> shares_;
    Job job_;
    /// The job's number, whether workers may still join it, and how many are in it. One word holds all three so
    /// that nobody joins a job whose caller has left.
    alignas(cache_line_bytes) std::atomic<std::uint64_t> state_ = 0;
    std::atomic<bool> stopping_ = false;
    alignas(cache_line_bytes) WaitingRoom idle_workers_;
    WaitingRoom caller_;
    std::vector<std::thread> workers_;
};

}  // namespace rankcast::cpu
