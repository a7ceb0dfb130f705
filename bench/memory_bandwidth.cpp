// Prints the rate in GB/s at which some threads can read memory, which bounds decode.

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <cstring>
#include <vector>

#include "base/cores.hpp"
#include "base/units.hpp"
#include "engine/cpu/pages.hpp"
#include "engine/cpu/thread_pool.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/memory_bandwidth.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rankcast::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Sums `streams` equal parts of the words side by side, prefetching so many words ahead in each.
std::uint32_t sum_words(const std::uint32_t* words, std::int64_t count, int streams, int prefetch_words) {
    constexpr int line_words = cpu::cache_line_bytes / sizeof *words;
    const hn::CappedTag<std::uint32_t, line_words> tag;
    const std::int64_t stream_words = count / streams;
    auto sums = hn::Zero(tag);
    for (std::int64_t at = 0; at < stream_words; at += line_words) {
        for (const std::uint32_t* line = words + at; line < words + count; line += stream_words) {
            if (prefetch_words > 0) __builtin_prefetch(line + prefetch_words, 0, 2);
#pragma GCC unroll 4
            for (std::size_t lane = 0; lane < line_words; lane += hn::Lanes(tag)) {
                sums = hn::Add(sums, hn::Load(tag, line + lane));
            }
        }
    }
    return hn::GetLane(hn::SumOfLanes(tag, sums));
}

}  // namespace
}  // namespace rankcast::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankcast {
namespace {

HWY_EXPORT(sum_words);

constexpr std::int64_t buffer_bytes = 2 * gibibyte;
constexpr std::int64_t task_bytes = 4 * mebibyte;
constexpr int tasks = buffer_bytes / task_bytes;
constexpr std::int64_t task_words = task_bytes / sizeof(std::uint32_t);
/// Each timing reads the next part of the buffer: short enough that some escape other programs' interruptions, and
/// last read too long ago to be in a cache.
constexpr int timed_tasks = tasks / 8;
constexpr int rounds = 32;

/// CPUs differ in the pattern of reads that they serve fastest, so this tries several.
double best_bytes_per_second(cpu::ThreadPool& pool) {
    const auto memory = std::reinterpret_pointer_cast<std::uint32_t>(cpu::HugePageArena().take(buffer_bytes));
    // Pages that were never written are all one page of zeros, which stays in the cache.
    pool.run(tasks,
             [&](int task, int /*thread*/) { std::memset(memory.get() + task * task_words, 1, task_bytes); });

    std::atomic<std::uint32_t> sum = 0;  // so that the reads cannot be optimised away
    double best = 0;
    int first_task = 0;
    for (int round = 0; round < rounds; ++round) {
        for (const int streams : {1, 2, 4, 8}) {
            for (const int prefetch_words : {0, 1024}) {
                const auto start = std::chrono::steady_clock::now();
                pool.run(timed_tasks, [&](int task, int /*thread*/) {
                    const std::uint32_t* words = memory.get() + (first_task + task) * task_words;
                    sum += HWY_DYNAMIC_DISPATCH(sum_words)(words, task_words, streams, prefetch_words);
                });
                const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
                best = std::max(best, timed_tasks * task_bytes / elapsed.count());
                first_task = (first_task + timed_tasks) % tasks;
            }
        }
    }
    return best;
}

}  // namespace
}  // namespace rankcast

int main(int argc, char** argv) {
    const std::vector<int> cores = rankcast::allowed_cores();
    const std::string_view argument = argc == 2 ? argv[1] : "";
    int threads = 0;
    const char* const end = argument.data() + argument.size();
    if (std::from_chars(argument.data(), end, threads).ptr != end || threads < 1 || threads > std::ssize(cores)) {
        fmt::print(stderr, "usage: rankcast-bandwidth THREADS, from 1 to {}\n", cores.size());
        return 2;
    }
    rankcast::cpu::ThreadPool pool(threads, cores);
    fmt::print("{:.1f}\n", rankcast::best_bytes_per_second(pool) / rankcast::bytes_per_gigabyte);
}
#endif
