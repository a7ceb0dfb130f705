// rankcast-bandwidth THREADS: prints the best rate, in GB/s, at which that many threads read main memory.

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <vector>

#include "base/field.hpp"
#include "base/units.hpp"
#include "engine/cpu/thread_pool.hpp"

namespace {

using rankcast::gibibyte;

/// Several streams at once can keep more reads in flight than one. The caller takes the best count.
#if defined(__x86_64__)
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
std::uint64_t
read_all(const std::uint64_t* words, std::size_t count, std::size_t streams) {
    constexpr std::size_t burst_words = 32;
    constexpr std::size_t ahead_words = 512;
    const std::size_t stream_words = count / streams;
    std::uint64_t sums[burst_words] = {};
    for (std::size_t at = 0; at + burst_words <= stream_words; at += burst_words) {
        for (std::size_t stream = 0; stream < streams; ++stream) {
            const std::uint64_t* burst = words + stream * stream_words + at;
            for (std::size_t line = 0; line < burst_words; line += 8)
                __builtin_prefetch(burst + ahead_words + line, 0, 2);
            for (std::size_t word = 0; word < burst_words; ++word) sums[word] += burst[word];
        }
    }
    return *std::max_element(std::begin(sums), std::end(sums));
}

}  // namespace

int main(int argc, char** argv) {
    const auto threads = static_cast<int>(argc == 2 ? rankcast::parse_integer(argv[1]).value_or(0) : 0);
    if (threads < 1 || threads > 1024) {
        std::fputs("usage: rankcast-bandwidth THREADS\n", stderr);
        return 2;
    }
    const std::shared_ptr<std::byte> memory = rankcast::cpu::HugePageArena().take(gibibyte);
    std::memset(memory.get(), 1, gibibyte);
    const auto* words = reinterpret_cast<const std::uint64_t*>(memory.get());
    constexpr int parts = 256;
    constexpr std::size_t part_words = gibibyte / sizeof(std::uint64_t) / parts;

    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    std::vector<int> cores;
    for (int core = 0; core < CPU_SETSIZE; ++core) {
        if (CPU_ISSET(core, &allowed)) cores.push_back(core);
    }
    rankcast::cpu::ThreadPool pool(threads, std::ssize(cores) >= threads ? cores : std::vector<int>());

    std::vector<std::uint64_t> results(parts);
    double best_gb_per_s = 0;
    for (int trial = 0; trial < 15; ++trial) {
        const auto start = std::chrono::steady_clock::now();
        pool.run(parts, [&](int part, int /*thread*/) {
            results[part] = read_all(words + part * part_words, part_words, 1 << trial % 3);
        });
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
        best_gb_per_s = std::max(best_gb_per_s, gibibyte / rankcast::bytes_per_gigabyte / elapsed.count());
    }
    fmt::print("{:.1f}\n", best_gb_per_s);
}
