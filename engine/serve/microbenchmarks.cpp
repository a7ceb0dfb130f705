#include "engine/serve/microbenchmarks.hpp"

#include <unistd.h>

#include <numeric>

#include "base/packing.hpp"
#include "base/statistics.hpp"
#include "engine/comm/launch.hpp"
#include "engine/comm/mpi_world.hpp"
#include "engine/cpu/cpu_device.hpp"
#include "engine/model/forward_pass.hpp"
#include "models/load.hpp"
#include "models/synthetic.hpp"

namespace rankcast {
namespace {

constexpr const char* rank_command = "--time-hardware";
constexpr int cached_tokens = 1024;
constexpr int most_sequences = 32;

/// Like sequences, each of which computes `tokens` after `position`.
struct TimedBatch {
    int sequences;
    int tokens;
    int position;

    BatchHeader header() const {
        BatchHeader header{BatchHeader::Kind::serve, sequences * tokens, sequences, 0, sequences};
        const std::int64_t context_tokens = std::int64_t{sequences} * (position + tokens);
        if (tokens == 1) {
            header.decodes = sequences;
            header.full = {.decode_context_tokens = context_tokens, .growing_decodes = sequences};
        } else {
            header.full = {.prefill_context_tokens = context_tokens,
                           .prefill_pairs = std::int64_t{header.tokens} * (2 * position + tokens + 1) / 2};
        }
        return header;
    }
};

/// In each, the sequences' blocks together fit in `cached_tokens`.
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

/// One synthetic model, whole on this rank.
class TimedModel {
public:
    TimedModel(int shape, const CpuOptions& options)
        : shape_(shape), device_(make_cpu_device(options)), blocks_(cached_tokens / block_tokens) {
        const Config config = Config::parse(timed_shapes.at(shape).config_json(), "a synthetic model");
        const Model model = read_model(config);
        const RankPlace place{1, 0, assign_ranks({}, model.layers, {}).stages.front()};
        forward_.emplace(model, read_numerics(config, model), place,
                         load_rank_weights(model, place, *make_dummy_weights(0), *device_, [] {}), *device_,
                         DeviceLimits{cached_tokens, most_sequences, cached_tokens}, std::ssize(blocks_));
        std::iota(blocks_.begin(), blocks_.end(), 0);
        // Pages that were never written would all read as one page of zeros, from the cache.
        begin({1, cached_tokens, 0});
        forward_->compute(Kernel::embed, 0);
        for (int layer = 0; layer < model.layers; ++layer) forward_->compute(Kernel::attention, layer);
        time({most_sequences, 1, 0}, false);
    }

    /// The mean time of each kernel in one step, which runs them in their real order.
    std::vector<KernelTiming> time(const TimedBatch& batch, bool is_crowded) {
        std::vector<KernelTiming> timings;
        for (std::size_t kernel = 0; kernel < kernel_names.size(); ++kernel)
            timings.push_back({shape_, static_cast<Kernel>(kernel), batch.header(), is_crowded});
        const auto run = [&](Kernel kernel, int layer, int times) {
            const double start_s = steady_s();
            forward_->compute(kernel, layer);
            timings[static_cast<std::size_t>(kernel)].seconds += (steady_s() - start_s) / times;
        };
        begin(batch);
        run(Kernel::embed, 0, 1);
        const int layers = timed_shapes.at(shape_).layers;
        for (int layer = 0; layer < layers; ++layer) {
            run(Kernel::attention, layer, layers);
            run(Kernel::mlp, layer, layers);
        }
        run(Kernel::logits, 0, 1);
        run(Kernel::sample, 0, 1);
        return timings;
    }

private:
    void begin(const TimedBatch& batch) {
        const std::size_t blocks_each = blocks_.size() / batch.sequences;
        std::vector<StepSequence> sequences(batch.sequences, {batch.position, batch.tokens, true});
        for (std::size_t index = 0; index < sequences.size(); ++index)
            sequences[index].blocks = std::span(blocks_).subspan(index * blocks_each, blocks_each);
        std::vector<std::int32_t> token_ids(batch.header().tokens);
        std::iota(token_ids.begin(), token_ids.end(), 0);
        uniforms_.resize(batch.sequences);
        forward_->begin_step({token_ids, sequences}, {}, uniforms_);
    }

    int shape_;
    std::unique_ptr<Device> device_;
    std::vector<BlockId> blocks_;
    std::vector<float> uniforms_;
    std::optional<ForwardPass> forward_;
};

void time_kernels(const MpiWorld& world, const CpuOptions& options, Links& everyone, HardwareTimings& timings) {
    for (int shape = 0; shape < std::ssize(timed_shapes); ++shape) {
        TimedModel model(shape, options);
        for (const TimedBatch& batch : timed_batches) {
            // Back to back, so that a drift in the machine's pace is not taken for the effect of crowding.
            for (const bool is_crowded : {false, true}) {
                if (is_crowded && world.size() == 1) break;
                everyone.barrier(Communicator::replica);
                if (is_crowded || world.rank() == 0) append(timings.kernels, model.time(batch, is_crowded));
            }
        }
    }
}

void time_collectives(const MpiWorld& world, Device& device, HardwareTimings& timings) {
    constexpr std::int64_t most_values = 1 << 20;
    constexpr int repeats = 9;
    const std::unique_ptr<Buffer> part = device.allocate(most_values);
    const std::unique_ptr<Buffer> whole = device.allocate(most_values * world.size());
    device.upload(std::vector<float>(most_values), *part, 0);
    for (int ranks = 2; ranks <= world.size(); ranks *= 2) {
        const std::unique_ptr<Links> links = world.make_links({ranks, 1, world.size() / ranks}, device);
        for (const Collective collective : {Collective::all_reduce, Collective::all_gather}) {
            for (std::int64_t values = 256; values <= most_values; values *= 4) {
                std::vector<double> seconds;
                for (int repeat = 0; repeat < repeats; ++repeat) {
                    links->barrier(Communicator::tensor);
                    const double start_s = steady_s();
                    collective == Collective::all_reduce ? links->all_reduce(*part, values)
                                                         : links->all_gather(*part, values, *whole);
                    seconds.push_back(steady_s() - start_s);
                }
                timings.transfers.push_back(
                    {transfer_of(OpKind::collective, collective, values), ranks, 1, median_of(seconds)});
            }
        }
    }
}

}  // namespace

std::optional<HardwareTimings> time_this_host(int ranks, int threads) {
    constexpr double longest_freeze_s = 30;
    const LaunchResult launched =
        launch_ranks(ranks, {rank_command, std::to_string(threads)}, longest_freeze_s, false);
    if (!launched.report || launched.was_interrupted) return std::nullopt;
    return unpacked<HardwareTimings>(*launched.report);
}

void time_hardware_if_launched(const std::vector<std::string>& arguments) {
    if (arguments.size() != 2 || arguments.front() != rank_command || !launched_ranks()) return;
    MpiWorld world;
    const MpiWorld::CoreShare share = world.share_cores(std::stoi(arguments.back()));
    world.set_waiting({}, share.is_oversubscribed);
    const CpuOptions options{Precision::bfloat16, share.threads, share.cores};
    const std::unique_ptr<Device> device = make_cpu_device(options);
    HardwareTimings timings;
    time_kernels(world, options, *world.make_links({world.size(), 1, 1}, *device), timings);
    time_collectives(world, *device, timings);
    world.finish();
    if (world.rank() == 0) hand_over_report(packed(timings));
    _exit(0);
}

}  // namespace rankcast
