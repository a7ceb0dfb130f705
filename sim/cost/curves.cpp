#include "sim/cost/curves.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/embedded.hpp"
#include "base/units.hpp"
#include "base/yaml.hpp"

namespace rankcast {

std::span<const EmbeddedFile> curve_files();

namespace {

template <class Curve, std::size_t Count>
Curve read_curve(const Yaml& values, const std::array<CurveParameter<Curve>, Count>& parameters) {
    Curve curve;
    for (const auto& parameter : parameters) {
        if (const Yaml* value = values.find(parameter.key)) {
            curve.*parameter.member = value->field().number(parameter.lowest, parameter.highest);
        }
    }
    return curve;
}

}  // namespace

Spent KernelCurve::time(IdealTime ideal) const {
    const double compute_s = ideal.compute_s / compute_efficiency;
    const double memory_s = ideal.memory_s / memory_efficiency;
    if (compute_s == 0) return {.memory_s = start_up_us * seconds_per_us + memory_s};
    const double longer_s = std::max(compute_s, memory_s);
    const double shorter_weight = std::pow(std::min(compute_s, memory_s) / longer_s, overlap);
    const double total_s = start_up_us * seconds_per_us + longer_s * std::pow(1 + shorter_weight, 1 / overlap);
    const double compute_share = (compute_s > memory_s ? 1 : shorter_weight) / (1 + shorter_weight);
    return {.compute_s = total_s * compute_share, .memory_s = total_s * (1 - compute_share)};
}

double CollectiveCurve::latency_s(int hops, double message_bytes) const {
    const double largeness = message_bytes / (message_bytes + large_message_mib * mebibyte);
    return (start_up_us + hop_us * hops + large_message_us * largeness) * seconds_per_us;
}

double CollectiveCurve::efficiency(int ranks_on_switch) const {
    const double way_to_eight = (std::log2(std::clamp(ranks_on_switch, 2, 8)) - 1) / 2;
    return std::lerp(pair_efficiency, switch_efficiency, way_to_eight);
}

GpuCurves curves_for(const GpuSheet& sheet) {
    static const Yaml file = Yaml::parse(curve_files().front().text, "curves.yaml");
    const std::vector<Yaml>& measured = file.at("gpus").entries();
    std::vector<std::string> names;
    names.reserve(measured.size());
    for (const Yaml& entry : measured) names.push_back(entry.key());
    const Yaml& gpu = measured[sheet.curves.index_in(names)];

    const auto kernel = [](const Yaml& values) { return read_curve(values, kernel_curve_parameters); };
    const auto collective = [](const Yaml& values) { return read_curve(values, collective_curve_parameters); };
    return {.is_measured = gpu.key() == sheet.name,
            .matmul_16_bit = kernel(gpu.at("matmul-16-bit")),
            .matmul_8_bit = kernel(gpu.at("matmul-8-bit")),
            .decode_attention = kernel(gpu.at("decode-attention")),
            .prefill_attention = kernel(gpu.at("prefill-attention")),
            .elementwise = kernel(file.at("elementwise")),
            .fabric_nccl = collective(gpu.at("fabric-nccl")),
            .fabric_custom_all_reduce = collective(gpu.at("fabric-custom-all-reduce")),
            .pcie_nccl = collective(file.at("pcie-nccl"))};
}

}  // namespace rankcast
