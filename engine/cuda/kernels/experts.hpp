#pragma once

#include "engine/cuda/kernels/kernels.hpp"

/// The kernels around the experts' products. Only the GPU knows how many rows chose each expert, but a graph fixes
/// every shape. So each expert's rows fill tiles of one size, and a table gives each tile its expert's weights.
namespace rankcast::cuda {

/// A warp's lanes hold a row's choices, and a choice has 16 bits for its expert.
inline constexpr int most_experts_per_token = 32;
inline constexpr int most_experts = 1 << 16;

struct Tiling {
    int tiles = 0;  ///< enough for any choices. Those left over multiply stale rows.
    int tile_rows = 0;

    /// Each choice is then a tile, which reads its row where it lies.
    __host__ __device__ bool is_by_choice() const { return tile_rows == 1; }
    bool operator==(const Tiling&) const = default;
};

struct ExpertChoice {
    std::int32_t own_expert;  ///< negative if another rank has it
    std::int32_t slot;        ///< its row among all the tiles'. At first, among those of its expert.
    float share;
};

/// One of the two products: where the weights and rows lie, and the tables of each tile's that cuBLASLt reads.
struct TileTables {
    const Bf16* first_weight;
    const Bf16* first_in;
    Bf16* first_out;
    int outputs;
    int inputs;
    const Bf16** weights;
    const Bf16** ins;
    Bf16** outs;
};

struct MixExperts {
    Mixture mixture;
    Tiling tiling;
    int rows;
    const Bf16* in;
    const Bf16* router_logits;
    ExpertChoice* choices;      ///< [row][choice]
    std::int32_t* row_counts;   ///< by own expert. They are zero between two mixtures.
    std::int32_t* first_tiles;  ///< likewise by expert
    TileTables up;              ///< with the gate
    TileTables down;            ///< its outputs take the place of `up`'s inputs
    Bf16* out;
};

/// In this order. With a tiling by choice, the second and third have nothing to do.
cudaError_t launch_choose_experts(const Queue& queue, int rows, const MixExperts& job);
cudaError_t launch_lay_out_tiles(const Queue& queue, int own_experts, const MixExperts& job);
cudaError_t launch_spread_rows(const Queue& queue, int rows, const MixExperts& job);
cudaError_t launch_sum_experts(const Queue& queue, int rows, const MixExperts& job);

}  // namespace rankcast::cuda
