#include "engine/cuda/gpu_experts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/units.hpp"
#include "engine/cuda/kernels/experts.hpp"

namespace rankcast::cuda {
namespace {

/// One expert after another. Each has its gate's rows and then those of its up-projection.
struct GpuExperts final : ExpertWeights {
    Array<Bf16> ups;
    Array<Bf16> downs;
};

Tiling tiling_for(int rows, const Mixture& mixture) {
    constexpr int most_rows_by_choice = 2;
    constexpr int usual_tile_rows = 64;
    if (rows <= most_rows_by_choice) return {rows * mixture.experts_per_token, 1};
    const int own_choices = rows * std::min(mixture.experts_per_token, mixture.own_experts);
    const int chosen_experts = std::min(own_choices, mixture.own_experts);
    // Reading the weights takes the time, so each expert has one tile that could hold every row.
    if (rows <= usual_tile_rows) return {chosen_experts, divide_rounding_up(rows, 8) * 8};
    // Larger tiles multiply faster, but each expert leaves more of its last one empty.
    const int mean_rows = rows * mixture.experts_per_token / mixture.experts;
    const int tile_rows = mean_rows >= 2 * largest_expert_tile_rows ? largest_expert_tile_rows : usual_tile_rows;
    return {(own_choices + chosen_experts * (tile_rows - 1)) / tile_rows, tile_rows};
}

struct TileTableMemory {
    explicit TileTableMemory(int tiles) : weights(tiles), ins(tiles), outs(tiles) {}

    TileTables view(const Array<Bf16>& weight, const Array<Bf16>& in, const Array<Bf16>& out, int outputs,
                    int inputs) const {
        return {weight.data(), in.data(), out.data(), outputs, inputs, weights.data(), ins.data(), outs.data()};
    }

    Array<const Bf16*> weights;
    Array<const Bf16*> ins;
    Array<Bf16*> outs;
};

TiledProduct product_of(const TileTables& tables, const Tiling& tiling) {
    return {tiling.tiles, tiling.tile_rows, tables.outputs, tables.inputs, tables.ins, tables.weights, tables.outs};
}

struct TileRoom {
    explicit TileRoom(const Mixture& mixture) {
        for (int rows = 1; rows <= mixture.most_rows; ++rows) {
            const Tiling tiling = tiling_for(rows, mixture);
            tiles = std::max(tiles, tiling.tiles);
            slots = std::max(slots, std::int64_t{tiling.tiles} * tiling.tile_rows);
        }
    }

    int tiles = 0;
    std::int64_t slots = 0;
};

class GpuMixer final : public ExpertMixer {
public:
    GpuMixer(const Mixture& mixture, const TileRoom& room, const Stream& stream, Products& products)
        : mixture_(mixture),
          stream_(stream),
          products_(products),
          choices_(std::int64_t{mixture.most_rows} * mixture.experts_per_token),
          row_counts_(mixture.own_experts),
          first_tiles_(mixture.own_experts),
          up_tables_(room.tiles),
          down_tables_(room.tiles),
          slots_(room.slots * mixture.hidden),
          gates_and_ups_(room.slots * 2 * mixture.width),
          activations_(room.slots * mixture.width) {
        stream.clear(row_counts_);
    }

    void mix(const ExpertWeights& weights, const Buffer& in, const Buffer& router_logits,
             std::span<const int> replica_rows, Buffer& out) override {
        const auto& experts = static_cast<const GpuExperts&>(weights);
        const int rows = std::ranges::max(replica_rows) * static_cast<int>(replica_rows.size());
        if (rows > mixture_.most_rows) throw std::logic_error("a mixture is past the device's limits");
        const std::int64_t values = std::int64_t{rows} * mixture_.hidden;
        const MixExperts job{
            mixture_,
            tiling_for(rows, mixture_),
            rows,
            values_of(in, values),
            values_of(router_logits, std::int64_t{rows} * mixture_.experts),
            choices_.data(),
            row_counts_.data(),
            first_tiles_.data(),
            up_tables_.view(experts.ups, slots_, gates_and_ups_, 2 * mixture_.width, mixture_.hidden),
            down_tables_.view(experts.downs, activations_, slots_, mixture_.hidden, mixture_.width),
            values_of(out, values)};
        if (!std::exchange(has_planned_, true)) plan_every_tiling(job);
        stream_.run(launch_choose_experts, rows, job);
        if (!job.tiling.is_by_choice()) {
            stream_.run(launch_lay_out_tiles, mixture_.own_experts, job);
            stream_.run(launch_spread_rows, rows, job);
        }
        products_.multiply(product_of(job.up, job.tiling));
        stream_.run(launch_swiglu, job.tiling.tiles * job.tiling.tile_rows,
                    {gates_and_ups_.data(), mixture_.width, activations_.data()});
        products_.multiply(product_of(job.down, job.tiling));
        stream_.run(launch_sum_experts, rows, job);
    }

private:
    /// Planning may run a product, so the tables must first be valid. With no rows counted, all name one expert.
    void plan_every_tiling(MixExperts job) {
        job.tiling = {};
        for (int rows = 1; rows <= mixture_.most_rows; ++rows) {
            const Tiling tiling = tiling_for(rows, mixture_);
            if (std::exchange(job.tiling, tiling) == tiling) continue;
            stream_.run(launch_lay_out_tiles, mixture_.own_experts, job);
            for (const TileTables* tables : {&job.up, &job.down}) {
                stream_.wait_until_idle();
                products_.plan(product_of(*tables, tiling));
            }
        }
    }

    Mixture mixture_;
    const Stream& stream_;
    Products& products_;
    bool has_planned_ = false;
    Array<ExpertChoice> choices_;
    Array<std::int32_t> row_counts_;
    Array<std::int32_t> first_tiles_;
    TileTableMemory up_tables_;
    TileTableMemory down_tables_;
    Array<Bf16> slots_;
    Array<Bf16> gates_and_ups_;
    Array<Bf16> activations_;
};

}  // namespace

std::unique_ptr<ExpertWeights> upload_experts(std::span<const ExpertSource> experts, Staging& staging) {
    const std::int64_t matrix_values = std::int64_t{experts.front().gate.rows} * experts.front().gate.columns;
    auto weights = std::make_unique<GpuExperts>();
    weights->ups = Array<Bf16>(2 * std::ssize(experts) * matrix_values);
    weights->downs = Array<Bf16>(std::ssize(experts) * matrix_values);
    for (int index = 0; index < std::ssize(experts); ++index) {
        Bf16* gate = weights->ups.data() + matrix_values * 2 * index;
        staging.upload(experts[index].gate, gate);
        staging.upload(experts[index].up, gate + matrix_values);
        staging.upload(experts[index].down, weights->downs.data() + matrix_values * index);
    }
    return weights;
}

std::unique_ptr<ExpertMixer> make_gpu_mixer(const Mixture& mixture, const Stream& stream, Products& products) {
    const auto refuse = [](const std::string& message, const std::string& fix) {
        throw GpuFault("experts-unsupported", message, fix);
    };
    if (mixture.hidden % vector_values != 0 || mixture.width % vector_values != 0) {
        refuse(fmt::format("A rank's part of an expert is {} by {}, and the GPU kernels take multiples of {}.",
                           mixture.width, mixture.hidden, vector_values),
               "keep experts whole with --enable-expert-parallel, or use --backend cpu");
    }
    if (mixture.experts_per_token > most_experts_per_token || mixture.experts > most_experts) {
        refuse(fmt::format("A token chooses {} of {} experts, and the GPU kernels take up to {} of {}.",
                           mixture.experts_per_token, mixture.experts, most_experts_per_token, most_experts),
               "use --backend cpu");
    }
    return std::make_unique<GpuMixer>(mixture, TileRoom(mixture), stream, products);
}

}  // namespace rankcast::cuda
