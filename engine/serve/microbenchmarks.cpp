#include "engine/serve/microbenchmarks.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/packing.hpp"
#include "base/statistics.hpp"
#include "engine/comm/mpi_world.hpp"
#include "engine/comm/mpirun.hpp"
#include "engine/cpu/cpu_device.hpp"
#include "engine/serve/gpu_claim.hpp"
#include "engine/serve/gpu_microbenchmarks.hpp"
#include "models/synthetic.hpp"

namespace rankcast {
namespace {

constexpr const char* rank_command = "--time-hardware";
constexpr int most_cached_tokens = 1024;
constexpr int most_sequences = 32;

/// In each, the sequences' blocks together fit in `most_cached_tokens`.
constexpr auto timed_batches = std::to_array<TimedBatch>({{1, 1, 31},
                                                          {1, 1, 1000},
                                                          {2, 1, 200},
                                                          {3, 1, 60},
                                                          {4, 1, 250},
                                                          {6, 1, 100},
                                                          {8, 1, 20},
                                                          {12, 1, 70},
                                                          {16, 1, 60},
                                                          {32, 1, 25},
                                                          {1, 20, 0},
                                                          {1, 64, 900},
                                                          {4, 32, 0},
                                                          {1, 256, 0}});

/// The mean time of each kernel in one step, which runs them in their real order. The ranks of a `crowd` wait
/// for the slowest after each kernel, as their collectives would make them.
std::vector<KernelTiming> time_step(TimedModel& model, int shape, const TimedBatch& batch, Links* crowd) {
    std::vector<KernelTiming> timings;
    for (const Kernel kernel : {Kernel::embed, Kernel::attention, Kernel::mlp, Kernel::logits, Kernel::sample})
        timings.push_back({shape, kernel, batch.header(), crowd != nullptr});
    const auto run = [&](Kernel kernel, int layer, int times) {
        const double start_s = steady_s();
        model.compute(kernel, layer);
        if (crowd != nullptr) crowd->barrier(Communicator::replica);
        std::ranges::find(timings, kernel, &KernelTiming::kernel)->seconds += (steady_s() - start_s) / times;
    };
    model.begin(batch);
    run(Kernel::embed, 0, 1);
    const int layers = model.model().layers;
    for (int layer = 0; layer < layers; ++layer) {
        run(Kernel::attention, layer, layers);
        run(Kernel::mlp, layer, layers);
    }
    run(Kernel::logits, 0, 1);
    run(Kernel::sample, 0, 1);
    return timings;
}

void time_cpu_kernels(const MpiWorld& world, const CpuOptions& options, Links& everyone, HardwareTimings& timings) {
    for (int shape = 0; shape < std::ssize(cpu_timed_shapes); ++shape) {
        const std::unique_ptr<Device> device = make_cpu_device(options);
        TimedModel model(cpu_timed_shapes.at(shape).config(), *device,
                         {most_cached_tokens, most_sequences, most_cached_tokens}, most_cached_tokens);
        for (const TimedBatch& batch : timed_batches) {
            // Back to back, so that a drift in the machine's pace is not taken for the effect of crowding.
            for (const bool is_crowded : {false, true}) {
                if (is_crowded && world.size() == 1) break;
                everyone.barrier(Communicator::replica);
                if (is_crowded || world.rank() == 0)
                    append(timings.kernels, time_step(model, shape, batch, is_crowded ? &everyone : nullptr));
            }
        }
    }
}

double waited_collective_s(Links& links, const std::function<void()>& collective) {
    constexpr int repeats = 9;
    std::vector<double> seconds(repeats);
    for (double& one_s : seconds) {
        links.barrier(Communicator::tensor);
        const double start_s = steady_s();
        collective();
        one_s = steady_s() - start_s;
    }
    return median_of(seconds);
}

/// In a graph, as decodes have them, and so many that the graph's launch does not count.
double queued_collective_s(GpuDevice& gpu, const std::function<void()>& collective) {
    constexpr int repeats = 32;
    const auto all = [&] {
        for (int repeat = 0; repeat < repeats; ++repeat) collective();
    };
    return replayed_s(gpu, 0, all) / repeats;
}

/// By NCCL if `device` is `gpu`, and by MPI if there is none.
void time_collectives(const MpiWorld& world, Device& device, GpuDevice* gpu, HardwareTimings& timings) {
    const std::int64_t most_values = gpu != nullptr ? 1 << 24 : 1 << 20;
    const std::unique_ptr<Buffer> part = device.allocate(most_values);
    const std::unique_ptr<Buffer> whole = device.allocate(most_values * world.size());
    device.upload(std::vector<float>(most_values), *part, 0);
    for (int ranks = 2; ranks <= world.size(); ranks *= 2) {
        const Layout layout{ranks, 1, world.size() / ranks};
        const std::unique_ptr<Links> mpi = world.make_links(layout, device);
        const std::unique_ptr<Links> nccl =
            gpu != nullptr ? gpu->make_nccl_links(layout, world.rank() % ranks, *mpi) : nullptr;
        Links& links = nccl ? *nccl : *mpi;
        links.create(Communicator::tensor);
        for (const Collective collective : {Collective::all_reduce, Collective::all_gather}) {
            for (std::int64_t values = 256; values <= most_values; values *= 4) {
                const auto run = [&] {
                    collective == Collective::all_reduce ? links.all_reduce(*part, values)
                                                         : links.all_gather(*part, values, *whole);
                };
                timings.transfers.push_back(
                    {transfer_of(OpKind::collective, collective, values), ranks, 1,
                     gpu != nullptr ? queued_collective_s(*gpu, run) : waited_collective_s(links, run)});
            }
        }
    }
}

HardwareTimings time_cpus(const MpiWorld& world, const MpiWorld::CoreShare& share) {
    const CpuOptions options{Precision::bfloat16, share.threads, share.cores};
    const std::unique_ptr<Device> device = make_cpu_device(options);
    HardwareTimings timings;
    time_cpu_kernels(world, options, *world.make_links({world.size(), 1, 1}, *device), timings);
    time_collectives(world, *device, nullptr, timings);
    return timings;
}

HardwareTimings time_gpus(const MpiWorld& world) {
    const GpuClaim claim = claim_gpu(world, Comm::nccl);
    HardwareTimings timings;
    // GPUs share nothing while they compute, so one speaks for all.
    if (world.rank() == 0) time_gpu_kernels(*claim.gpu, timings);
    time_collectives(world, *claim.gpu, claim.gpu.get(), timings);
    return timings;
}

}  // namespace

std::optional<HardwareTimings> time_this_host(Backend backend, int ranks, int threads) {
    constexpr double longest_freeze_s = 30;
    const MpirunResult launched = start_ranks(
        ranks, {rank_command, name_in(backend_names, backend), std::to_string(threads)}, longest_freeze_s, false);
    if (!launched.report || launched.was_interrupted) return std::nullopt;
    return unpacked<HardwareTimings>(*launched.report);
}

void time_hardware_if_launched(const std::vector<std::string>& arguments) {
    if (arguments.size() != 3 || arguments.front() != rank_command || !launched_ranks()) return;
    MpiWorld world;
    const MpiWorld::CoreShare share = world.share_cores(std::stoi(arguments.back()));
    world.set_waiting({}, share.is_oversubscribed);
    const HardwareTimings timings = Field{arguments[1]}.choice<Backend>(backend_names) == Backend::cpu
                                        ? time_cpus(world, share)
                                        : time_gpus(world);
    world.finish();
    if (world.rank() == 0) hand_over_report(packed(timings));
    _exit(0);
}

}  // namespace rankcast
