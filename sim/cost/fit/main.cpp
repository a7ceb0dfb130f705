// rankcast-fit MICROBENCHMARK_FOLDER OUTPUT_FILE: fits the efficiency curves and writes them as curves.yaml.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/files.hpp"
#include "base/units.hpp"
#include "sim/cost/fit/least_squares.hpp"
#include "sim/cost/fit/microbenchmarks.hpp"

namespace rankcast {
namespace {

double predicted_s(const KernelCurve& curve, const KernelSample& sample) {
    return curve.time(sample.ideal).total_s();
}

double predicted_s(const CollectiveCurve& curve, const AllReduceSample& sample) {
    return curve.latency_s(all_reduce_hops(sample.ranks), sample.message_bytes) +
           all_reduce_wire_bytes(sample.message_bytes, sample.ranks) /
               (sample.link_bytes_per_s * curve.efficiency(sample.is_switched ? sample.ranks : 2));
}

/// Fits in the logarithm, so that a 10% miss counts the same on any kernel. Returns a line of YAML.
template <class Curve, std::size_t Count, class Sample>
std::string fitted(const std::string& key, const std::array<CurveParameter<Curve>, Count>& parameters,
                   const std::vector<Sample>& samples) {
    if (samples.size() < Count) throw std::runtime_error("too few samples for " + key);
    const Residuals log_errors = [&](const std::vector<double>& values) {
        Curve curve;
        for (std::size_t index = 0; index < Count; ++index) curve.*parameters[index].member = values[index];
        std::vector<double> errors;
        errors.reserve(samples.size());
        for (const Sample& sample : samples)
            errors.push_back(std::log(predicted_s(curve, sample) / sample.measured_s));
        return errors;
    };
    std::vector<Bounds> bounds;
    bounds.reserve(Count);
    for (const auto& parameter : parameters) bounds.push_back({parameter.lowest, parameter.highest});
    constexpr double outlier_log_error = 0.1;
    const std::vector<double> values = fit_bounded(bounds, log_errors, outlier_log_error);

    std::vector<std::string> entries;
    std::vector<double> errors = log_errors(values);
    for (std::size_t index = 0; index < Count; ++index) {
        // A parameter that these samples say nothing about is left out, and keeps its neutral default.
        std::vector<double> moved = values;
        moved[index] += (bounds[index].highest - bounds[index].lowest) / 2;
        if (log_errors(moved) != errors)
            entries.push_back(fmt::format("{}: {:.3f}", parameters[index].key, values[index]));
    }
    for (double& error : errors) error = 100 * std::abs(std::expm1(error));
    std::sort(errors.begin(), errors.end());
    return fmt::format("{}: {{{}}}  # {} rows, {:.1f}%, {:.1f}%\n", key, fmt::join(entries, ", "), errors.size(),
                       errors[errors.size() / 2], errors[errors.size() * 9 / 10]);
}

std::string kernel(const std::string& key, const std::vector<KernelSample>& samples) {
    return fitted(key, kernel_curve_parameters, samples);
}

std::string collective(const std::string& key, const std::vector<AllReduceSample>& samples) {
    return fitted(key, collective_curve_parameters, samples);
}

/// The tables do not say how their larger PCIe groups were wired, so those rows count only where latency rules.
std::vector<AllReduceSample> pcie_samples(const std::string& folder, const std::vector<MeasuredGpu>& gpus) {
    static constexpr double latency_bound_bytes = 4096;
    std::vector<AllReduceSample> samples;
    for (const MeasuredGpu& gpu : gpus) append(samples, nccl_samples(folder, gpu));
    std::erase_if(samples, [](const AllReduceSample& sample) {
        return sample.ranks > 2 && sample.message_bytes > latency_bound_bytes;
    });
    return samples;
}

std::string fit_all(const std::string& folder) {
    const MeasuredGpu a100{"A100-SXM-80GB", "a100_sxm", "NVIDIA A100-SXM4-80GB"};
    const MeasuredGpu b200{"B200", "b200_sxm", "NVIDIA B200"};
    const MeasuredGpu h100{"H100-SXM", "h100_sxm", "NVIDIA H100 80GB HBM3"};
    const MeasuredGpu h200{"H200-SXM", "h200_sxm", "NVIDIA H200"};
    const MeasuredGpu l40s{"L40S", "l40s", "NVIDIA L40S"};
    const MeasuredGpu rtx{"RTX-PRO-6000", "rtx_pro_6000_server", "NVIDIA RTX PRO 6000 Blackwell Server Edition"};

    std::string yaml =
        "# Written by `make curves`; do not edit. docs/accuracy.md explains the parameters and credits the data.\n"
        "# After each curve: the rows that it was fitted to, and its median and 90th-percentile error on them.\n";
    yaml += kernel("elementwise", elementwise_samples(folder));
    yaml += collective("pcie-nccl", pcie_samples(folder, {l40s, rtx}));
    yaml += "gpus:\n";
    for (const MeasuredGpu& gpu : {a100, b200, h100, h200, l40s, rtx}) {
        // A GPU that lacks a feature borrows its curve, for the sake of others that inherit from it and have it.
        const GpuSheetPtr sheet = sheet_of(gpu.name);
        const MeasuredGpu& with_fp8 = sheet->fp8_flops_per_s > 0 ? gpu : h100;
        const MeasuredGpu& with_fabric = sheet->fabric_links > 0 ? gpu : a100;
        yaml += fmt::format("  {}:\n", gpu.name);
        yaml += kernel("    matmul-16-bit", matmul_samples(folder, gpu, WeightDtype::bf16));
        yaml += kernel("    matmul-8-bit", matmul_samples(folder, with_fp8, WeightDtype::fp8));
        yaml += kernel("    decode-attention", decode_attention_samples(folder, gpu));
        yaml += kernel("    prefill-attention", prefill_attention_samples(folder, gpu));
        yaml += collective("    fabric-nccl", nccl_samples(folder, with_fabric));
        yaml += collective("    fabric-custom-all-reduce", custom_all_reduce_samples(folder, with_fabric));
    }
    return yaml;
}

}  // namespace
}  // namespace rankcast

int main(int argc, char** argv) {
    try {
        if (argc != 3) throw std::runtime_error("usage: rankcast-fit MICROBENCHMARK_FOLDER OUTPUT_FILE");
        rankcast::write_text_file(argv[2], rankcast::fit_all(argv[1]));
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "rankcast-fit: %s\n", error.what());
        return 2;
    }
}
