// rankcast-gpu-bench [dense|experts] times whole steps of Llama-3.1-8B's or Qwen3-30B-A3B's shapes on the first
// GPU, beside that GPU's measured ceilings.
#include <fmt/format.h>

#include <algorithm>

#include "base/units.hpp"
#include "engine/serve/gpu_microbenchmarks.hpp"

namespace rankcast {
namespace {

constexpr double ceiling_least_s = 0.1;

struct Ceilings {
    double bytes_per_s;
    double flops_per_s;
};

/// Each is the better of two ways to measure it. The products are too short to meet the power limit.
Ceilings measure_ceilings(GpuDevice& gpu) {
    constexpr std::int64_t values = gibibyte / plain_value_bytes;
    const std::unique_ptr<Buffer> from = gpu.allocate(values);
    const std::unique_ptr<Buffer> to = gpu.allocate(values);
    const double copying =
        2.0 * gibibyte / replayed_s(gpu, ceiling_least_s, [&] { gpu.copy(*from, 0, values, *to, 0); });
    const double reading = gibibyte / product_seconds(gpu, {values / 4096, 4096}, {1}, ceiling_least_s).front();
    fmt::print("Memory: {:.0f} GB/s copying, counting reads and writes; {:.0f} GB/s reading a 1 GiB matrix\n",
               copying / bytes_per_gigabyte, reading / bytes_per_gigabyte);
    Ceilings ceilings{std::max(copying, reading), 0};
    for (const int side : {4096, 8192}) {
        const double rate = 2.0 * side * side * side / product_seconds(gpu, {side, side}, {side}, 0).front();
        fmt::print("cuBLASLt: {:.0f} TFLOP/s on random square matrices of {}\n", rate / 1e12, side);
        ceilings.flops_per_s = std::max(ceilings.flops_per_s, rate);
    }
    return ceilings;
}

/// Of one layer.
double attention_weights(const Model& model) {
    return 2.0 * model.hidden * (model.heads + model.kv_heads) * model.head_size;
}

/// Of one expert, or of a dense MLP.
double mlp_weights(const Model& model) {
    return 3.0 * model.hidden * (model.experts > 0 ? model.expert_width : model.mlp_width);
}

/// What every token passes through in a layer, but for the MLPs.
double common_weights(const Model& model) {
    return attention_weights(model) + 1.0 * model.hidden * model.experts;
}

/// A step must read each cached key and value, and each weight but the embedding and the experts that none chose.
double least_bytes(const Model& model, const BatchHeader& batch, int chosen_experts) {
    const double cached_values =
        2.0 * static_cast<double>(batch.full.decode_context_tokens) * model.kv_heads * model.head_size;
    return plain_value_bytes * (model.layers * (common_weights(model) + cached_values) +
                                (model.experts > 0 ? chosen_experts : model.layers) * mlp_weights(model) +
                                1.0 * model.hidden * model.vocabulary);
}

double least_flops(const Model& model, const BatchHeader& batch) {
    const double token_weights = common_weights(model) + std::max(model.experts_per_token, 1) * mlp_weights(model);
    const auto pairs = static_cast<double>(batch.full.prefill_pairs);
    return model.layers * (2 * token_weights * batch.tokens + 4 * pairs * model.heads * model.head_size) +
           2.0 * model.hidden * model.vocabulary * batch.samples;
}

struct Trial {
    const char* model;
    std::vector<TimedBatch> prefills;
};

void run(const Trial& trial) {
    fmt::print("{} on {}\n", trial.model, cuda_module().visible_gpus().front().name);
    const std::unique_ptr<GpuDevice> gpu = cuda_module().open(0, [](const std::function<bool()>& is_done) {
        while (!is_done()) {
        }
    });
    const Ceilings ceilings = measure_ceilings(*gpu);
    TimedModel model(find_model({trial.model}).config, *gpu, {8192, 64, 8192}, 32'768);

    fmt::print("\n{:>12}{:>9}{:>11}{:>10}  share of the memory's rate\n", "decode batch", "context", "ms a step",
               "tokens/s");
    for (const TimedBatch batch :
         {TimedBatch{1, 1, 127}, {1, 1, 1023}, {1, 1, 8191}, {8, 1, 4095}, {32, 1, 1023}, {64, 1, 511}}) {
        const double seconds = step_s(*gpu, model, batch, 51);
        const int chosen_experts = model.count_chosen_experts(batch);
        fmt::print(
            "{:>12}{:>9}{:>11.2f}{:>10.0f}  {:.1f}%", batch.sequences, batch.position + 1, seconds * ms_per_second,
            batch.sequences / seconds,
            100 * least_bytes(model.model(), batch.header(), chosen_experts) / seconds / ceilings.bytes_per_s);
        if (chosen_experts > 0)
            fmt::print(", reading {:.1f} experts a layer", 1.0 * chosen_experts / model.model().layers);
        fmt::print("\n");
    }
    fmt::print("\n{:>12}{:>9}{:>11}{:>10}  share of cuBLAS's peak\n", "prefill", "after", "ms a step", "tokens/s");
    for (const TimedBatch& batch : trial.prefills) {
        const double seconds = step_s(*gpu, model, batch, 21);
        fmt::print("{:>12}{:>9}{:>11.2f}{:>10.0f}  {:.1f}%\n", batch.tokens, batch.position,
                   seconds * ms_per_second, batch.tokens / seconds,
                   100 * least_flops(model.model(), batch.header()) / seconds / ceilings.flops_per_s);
    }
}

}  // namespace
}  // namespace rankcast

int main(int argc, char** argv) {
    const std::string_view kind = argc > 1 ? argv[1] : "dense";
    if (argc > 2 || (kind != "dense" && kind != "experts")) {
        fmt::print(stderr, "usage: rankcast-gpu-bench [dense|experts]\n");
        return 2;
    }
    try {
        if (kind == "dense") {
            rankcast::run({"meta-llama/Llama-3.1-8B", {{1, 512, 0}, {1, 1024, 0}, {1, 2048, 0}, {1, 2048, 6144}}});
        } else {
            rankcast::run({"Qwen/Qwen3-30B-A3B", {{1, 2048, 0}, {1, 4096, 0}, {1, 8192, 0}, {1, 2048, 6144}}});
        }
    } catch (const rankcast::GpuFault& fault) {
        fmt::print(stderr, "{}\n  fix: {}\n", fault.finding.message, fault.finding.fix);
        return 1;
    }
}
