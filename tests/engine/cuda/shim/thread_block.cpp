// Runs a kernel's blocks one after another, with a fiber for each thread. The order is as unkind as CUDA allows: a
// warp runs alone until a barrier stops it, shared memory starts as NaN, and an asynchronous copy spoils its target
// at once but lands only when it is awaited.
#include <array>
#include <boost/context/fiber.hpp>
#include <deque>
#include <gpu_intrinsics.cuh>
#include <span>

#include "tests/engine/cuda/doubles/doubles.hpp"

uint3 threadIdx;
uint3 blockIdx;
dim3 blockDim;
dim3 gridDim;

namespace rankcast::cuda {
namespace {

using boost::context::fiber;
using doubles::require;

constexpr int lanes = 32;
constexpr std::size_t copy_bytes = 16;

struct Thread;
using Warp = std::span<Thread, lanes>;

struct Copy {
    Bf16* to;
    const Bf16* from;  ///< null for zeros
    int group;
};

struct Thread {
    enum class State { ready, at_warp_call, at_barrier, ended };

    fiber own;
    fiber scheduler;
    State state = State::ended;
    bool has_followed = false;
    int barrier_line = 0;
    void (*warp_call)(Warp) = nullptr;
    void* operands = nullptr;
    std::deque<Copy> copies;
    int closed_groups = 0;
};

/// Never freed: the fibers are reused, and stay suspended when the process ends.
std::array<Thread, 1024>& threads = *new std::array<Thread, 1024>;
const std::function<void()>* running_kernel = nullptr;
std::size_t running_granted_bytes = 0;
std::vector<uint4> shared;

Thread& own_thread() {
    return threads[threadIdx.x];
}

void suspend(Thread::State state) {
    Thread& thread = own_thread();
    thread.state = state;
    thread.scheduler = std::move(thread.scheduler).resume();
}

void resume(Thread& thread) {
    if (!thread.own) {
        thread.own = fiber([&thread](fiber&& scheduler) -> fiber {
            thread.scheduler = std::move(scheduler);
            while (true) {
                (*running_kernel)();
                suspend(Thread::State::ended);
            }
        });
    }
    threadIdx = {static_cast<unsigned>(&thread - threads.data()), 0, 0};
    thread.own = std::move(thread.own).resume();
}

void call_as_warp(void (*call)(Warp), void* operands) {
    own_thread().warp_call = call;
    own_thread().operands = operands;
    suspend(Thread::State::at_warp_call);
}

template <class Operands>
Operands& operands_of(Warp warp, int lane) {
    return *static_cast<Operands*>(warp[lane].operands);
}

void run_to_barrier(Warp warp, bool is_reversed) {
    while (true) {
        int callers = 0;
        for (int turn = 0; turn < lanes; ++turn) {
            Thread& thread = warp[is_reversed ? lanes - 1 - turn : turn];
            if (thread.state == Thread::State::ready) resume(thread);
            if (thread.state == Thread::State::at_warp_call) ++callers;
        }
        if (callers == 0) return;
        const auto agrees = [&](const Thread& thread) { return thread.warp_call == warp[0].warp_call; };
        if (callers != lanes || !std::all_of(warp.begin(), warp.end(), agrees))
            require(false, "all lanes make a warp's calls together");
        warp[0].warp_call(warp);
        for (Thread& thread : warp) thread.state = Thread::State::ready;
    }
}

void run_block(std::span<Thread> block, bool is_reversed) {
    shared = std::vector<uint4>();
    for (Thread& thread : block) {
        thread.state = Thread::State::ready;
        thread.has_followed = false;
    }
    const std::size_t warps = block.size() / lanes;
    while (true) {
        for (std::size_t turn = 0; turn < warps; ++turn)
            run_to_barrier(block.subspan((is_reversed ? warps - 1 - turn : turn) * lanes).first<lanes>(),
                           is_reversed);
        const auto has_ended = [](const Thread& thread) { return thread.state == Thread::State::ended; };
        if (std::all_of(block.begin(), block.end(), has_ended)) break;
        for (Thread& thread : block) {
            if (has_ended(thread) || thread.barrier_line != block[0].barrier_line)
                require(false, "all threads come to the same barrier");
            thread.state = Thread::State::ready;
        }
    }
    const auto is_tidy = [](const Thread& thread) { return thread.has_followed && thread.copies.empty(); };
    require(std::all_of(block.begin(), block.end(), is_tidy),
            "a thread follows the previous kernel, and awaits its copies");
}

void require_shared_vector(const Bf16* address) {
    const auto* vector = reinterpret_cast<const uint4*>(address);
    if (reinterpret_cast<std::uintptr_t>(address) % copy_bytes != 0 || vector < shared.data() ||
        vector >= shared.data() + shared.size())
        require(false, "the address is of 16 aligned bytes of shared memory");
}

struct MatrixLoad {
    std::uint32_t* pairs;
    const Bf16* row;
};

template <bool is_transposed>
void load_as_warp(Warp warp) {
    for (int lane = 0; lane < lanes; ++lane) {
        require_shared_vector(operands_of<MatrixLoad>(warp, lane).row);
        for (int matrix = 0; matrix < 4; ++matrix) {
            const auto at = [&](int row, int column) -> std::uint32_t {
                if (is_transposed) std::swap(row, column);
                return operands_of<MatrixLoad>(warp, 8 * matrix + row).row[column].bits;
            };
            operands_of<MatrixLoad>(warp, lane).pairs[matrix] =
                at(lane / 4, lane % 4 * 2) | at(lane / 4, lane % 4 * 2 + 1) << 16;
        }
    }
}

struct Fragments {
    float* sums;
    const std::uint32_t* a;
    std::array<std::uint32_t, 2> b;
};

/// The layouts are those of "Matrix Fragments for mma.m16n8k16 with floating point type" in the PTX manual.
__attribute__((no_sanitize("address", "undefined"))) void multiply_as_warp(Warp warp) {
    float a[16][16];
    float b[8][16];
    for (int lane = 0; lane < lanes; ++lane) {
        const Fragments& own = operands_of<Fragments>(warp, lane);
        for (int index = 0; index < 8; ++index) {
            const int inner = lane % 4 * 2 + index % 2;
            a[lane / 4 + index / 2 % 2 * 8][inner + index / 4 * 8] =
                float_from_bf16(own.a[index / 2] >> index % 2 * 16);
            if (index < 4) b[lane / 4][inner + index / 2 * 8] = float_from_bf16(own.b[index / 2] >> index % 2 * 16);
        }
    }
    for (int lane = 0; lane < lanes; ++lane) {
        for (int index = 0; index < 4; ++index) {
            float sum = 0;
            for (int inner = 0; inner < 16; ++inner)
                sum += a[lane / 4 + index / 2 * 8][inner] * b[lane % 4 * 2 + index % 2][inner];
            operands_of<Fragments>(warp, lane).sums[index] += sum;
        }
    }
}

}  // namespace

std::uint64_t exchange_bits(std::uint64_t bits, int lane_mask) {
    struct Shuffle {
        std::uint64_t given;
        int lane_mask;
        std::uint64_t taken;
    } own{bits, lane_mask, 0};
    const auto shuffle = [](Warp warp) {
        for (int lane = 0; lane < lanes; ++lane) {
            auto& of_lane = operands_of<Shuffle>(warp, lane);
            of_lane.taken = operands_of<Shuffle>(warp, lane ^ of_lane.lane_mask).given;
        }
    };
    call_as_warp(shuffle, &own);
    return own.taken;
}

void* shared_bytes(std::size_t size, bool is_granted) {
    constexpr std::size_t most_declared_bytes = 48 * 1024;
    if (shared.empty()) shared.assign(size / sizeof(uint4), {~0U, ~0U, ~0U, ~0U});
    if (shared.size() * sizeof(uint4) != size || size > (is_granted ? running_granted_bytes : most_declared_bytes))
        require(false, "a kernel has one shared object, of up to 48 KiB or what its launch grants");
    return shared.data();
}

void follow_previous_kernel() {
    own_thread().has_followed = true;
}

void start_copy(Bf16* to, const Bf16* from, bool is_real) {
    require_shared_vector(to);
    if (reinterpret_cast<std::uintptr_t>(from) % copy_bytes != 0)
        require(false, "a copy's source is aligned to 16 bytes");
    std::memset(to, 0xFF, copy_bytes);
    own_thread().copies.push_back({to, is_real ? from : nullptr, own_thread().closed_groups});
}

void close_copy_group() {
    ++own_thread().closed_groups;
}

void finish_copy_groups(int unfinished) {
    Thread& thread = own_thread();
    for (; !thread.copies.empty() && thread.copies.front().group < thread.closed_groups - unfinished;
         thread.copies.pop_front()) {
        const Copy& copy = thread.copies.front();
        copy.from != nullptr ? std::memcpy(copy.to, copy.from, copy_bytes) : std::memset(copy.to, 0, copy_bytes);
    }
}

void load_matrices(std::uint32_t (&pairs)[4], const Bf16* row) {
    MatrixLoad own{pairs, row};
    call_as_warp(load_as_warp<false>, &own);
}

void load_transposed_matrices(std::uint32_t (&pairs)[4], const Bf16* row) {
    MatrixLoad own{pairs, row};
    call_as_warp(load_as_warp<true>, &own);
}

void multiply_add(float (&sums)[4], const std::uint32_t (&a)[4], std::uint32_t b_top, std::uint32_t b_bottom) {
    Fragments own{sums, a, {b_top, b_bottom}};
    call_as_warp(multiply_as_warp, &own);
}

cudaError_t launch_blocks(const void* entry, const Queue& queue, dim3 grid, int block_threads, int granted_bytes,
                          const std::function<void()>& kernel) {
    constexpr unsigned most_y_or_z = 65535;
    constexpr int most_granted_bytes = 99 * 1024;  // on sm_89, which has least
    if (grid.x * grid.y * grid.z == 0 || std::max(grid.y, grid.z) > most_y_or_z || block_threads < 1 ||
        block_threads > std::ssize(threads) || granted_bytes > most_granted_bytes)
        return cudaErrorInvalidConfiguration;
    if (granted_bytes > doubles::allowed_shared_bytes(entry)) return cudaErrorInvalidValue;
    require(block_threads % lanes == 0, "this shim has only whole warps");
    return doubles::enqueue(queue.stream, [=] {
        static bool is_reversed = false;
        running_kernel = &kernel;
        running_granted_bytes = granted_bytes;
        gridDim = grid;
        blockDim = dim3(block_threads);
        for (unsigned block = 0; block < grid.x * grid.y * grid.z; ++block) {
            blockIdx = {block % grid.x, block / grid.x % grid.y, block / grid.x / grid.y};
            run_block(std::span(threads).first(block_threads), is_reversed = !is_reversed);
        }
        return true;
    });
}

}  // namespace rankcast::cuda

void __syncthreads(const char* file, int line) {
    using namespace rankcast::cuda;
    if (rankcast::doubles::is_planted(std::string("no-barrier-") + (std::strrchr(file, '/') + 1) + ":" +
                                      std::to_string(line)))
        return;
    own_thread().barrier_line = line;
    suspend(Thread::State::at_barrier);
}

void __syncwarp() {
    rankcast::cuda::call_as_warp([](rankcast::cuda::Warp /*warp*/) {}, nullptr);
}
