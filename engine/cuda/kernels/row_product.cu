#include "engine/cuda/kernels/values.cuh"

namespace rankcast::cuda {
namespace {

constexpr int product_warps = 4;
constexpr int sweep_values = warp_lanes * vector_values;
/// The vectors that a lane has on their way at a time.
constexpr int lane_vectors = 8;

/// A lane's share of the next columns of some rows of a weight.
template <int rows>
class WeightChunk {
public:
    static constexpr int sweeps = lane_vectors / rows;

    __device__ __forceinline__ void read(const RowProduct& job, int output, int first_column) {
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            const Bf16* weights = job.weight + std::int64_t{row * job.outputs + output} * job.inputs;
#pragma unroll
            for (int sweep = 0; sweep < sweeps; ++sweep) {
                const int column = first_column + sweep * sweep_values;
                vectors_[row][sweep] = column < job.inputs ? read_once(weights + column) : uint4{};
            }
        }
    }

    __device__ __forceinline__ void add_products(const RowProduct& job, int first_column,
                                                 Floats<rows>& sums) const {
#pragma unroll
        for (int sweep = 0; sweep < sweeps; ++sweep) {
            const int column = first_column + sweep * sweep_values;
            const auto in = column < job.inputs ? load<vector_values>(job.in + column) : Floats<vector_values>{};
#pragma unroll
            for (int row = 0; row < rows; ++row) {
                const Floats<vector_values> weights = widened(vectors_[row][sweep]);
#pragma unroll
                for (int index = 0; index < vector_values; ++index) sums[row] += weights[index] * in[index];
            }
        }
    }

private:
    uint4 vectors_[rows][sweeps];
};

/// A warp an output. It asks for its first weights before it waits for its input, which keeps the memory busy
/// through the small kernels between two products.
template <int rows>
__global__ void __launch_bounds__(product_warps* warp_lanes, 8) row_product(const RowProduct job) {
    admit_next_kernel();
    const int output = static_cast<int>(blockIdx.x) * product_warps + warp_index();
    const int read_output = min(output, job.outputs - 1);
    WeightChunk<rows> chunk;
    int column = lane_index() * vector_values;
    chunk.read(job, read_output, column);
    await_previous_kernel();
    Floats<rows> sums{};
    while (true) {
        chunk.add_products(job, column, sums);
        column += WeightChunk<rows>::sweeps * sweep_values;
        if (column >= job.inputs) break;
        chunk.read(job, read_output, column);
    }
#pragma unroll
    for (float& sum : sums.values) sum = reduce_lanes<warp_lanes>(sum, Add{});
    if (lane_index() != 0 || output != read_output) return;
    if (job.bias != nullptr) sums[0] += load<1>(job.bias + output)[0];
    store<1>(job.out + output, {{rows == 1 ? sums[0] : silu(sums[0]) * sums[rows - 1]}});
}

}  // namespace

cudaError_t launch_row_product(const Queue& queue, int outputs, const RowProduct& job) {
    const dim3 grid(parts_of(outputs, product_warps));
    return job.is_gated ? launch<row_product<2>>(queue, grid, product_warps * warp_lanes, job)
                        : launch<row_product<1>>(queue, grid, product_warps * warp_lanes, job);
}

}  // namespace rankcast::cuda
