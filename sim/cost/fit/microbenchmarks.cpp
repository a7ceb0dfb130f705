#include "sim/cost/fit/microbenchmarks.hpp"

#include <fmt/format.h>

#include <map>

#include "base/csv.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/units.hpp"

namespace rankcast {
namespace {

struct Row {
    const std::vector<std::string>& header;
    const CsvRow& csv;
    const std::string& path;

    Field operator[](const std::string& column) const {
        const std::string place = fmt::format("{}:{}", path, csv.line);
        return {csv.cells.at(Field{column, place}.index_in(header)), place + ": " + column};
    }
    int count(const std::string& column) const { return (*this)[column].integer(0, limits::tokens); }
    double number(const std::string& column) const { return (*this)[column].number(0, 1e15); }
    double seconds(const std::string& column = "latency_us") const { return number(column) * seconds_per_us; }
};

void for_each_row(const std::string& folder, const std::string& table,
                  const std::function<void(const Row&)>& visit) {
    const std::string path = path_from(folder, table + ".csv");
    std::vector<std::string> header;
    read_csv(read_text_file(path, limits::trace_file_bytes), ',', path, 1, [&](const CsvRow& row) {
        if (!header.empty()) visit({header, row, path});
        if (header.empty()) header = row.cells;
        return true;
    });
}

/// A benchmark that beats the memory's rate ran from the L2 cache, which a model's weights and KV never do.
void add_unless_cached(std::vector<KernelSample>& samples, const KernelSample& sample) {
    if (sample.measured_s > sample.ideal.memory_s) samples.push_back(sample);
}

AttentionShape attention_shape(const Row& row) {
    return {row.count("num_heads"), row.count("num_kv_heads"), row.count("head_dim"),
            row["kv_cache_dtype"].text == "fp8" ? KvDtype::fp8 : KvDtype::bf16};
}

AllReduceSample all_reduce_sample(const Row& row, const GpuSheet& sheet) {
    const double fabric_bytes_per_s = sheet.fabric_links * sheet.fabric_link_bytes_per_s;
    return {row.count("num_gpus"), row.number("size_bytes"), fabric_bytes_per_s > 0,
            fabric_bytes_per_s > 0 ? fabric_bytes_per_s : sheet.pcie_bytes_per_s, row.seconds()};
}

}  // namespace

GpuSheetPtr sheet_of(const std::string& name) {
    return load_gpu_sheet({name, "the fitter"});
}

std::vector<KernelSample> matmul_samples(const std::string& folder, const MeasuredGpu& gpu, WeightDtype dtype) {
    // Smaller matrices fill too few multiprocessors to follow a roofline, and a served model has few of them.
    constexpr std::int64_t fewest_weights = 8 * mebibyte;
    const GpuSheetPtr sheet = sheet_of(gpu.name);
    std::vector<KernelSample> samples;
    for_each_row(folder, "gemm." + gpu.file_suffix, [&](const Row& row) {
        const Matrix matrix{row.count("n"), row.count("k")};
        if ((row["dtype"].text == "fp8") != (dtype == WeightDtype::fp8) ||
            matrix.outputs * matrix.inputs < fewest_weights)
            return;
        add_unless_cached(samples,
                          {matmul_work(*sheet, Quantization::of(dtype), matrix, row.number("m")), row.seconds()});
    });
    return samples;
}

std::vector<KernelSample> decode_attention_samples(const std::string& folder, const MeasuredGpu& gpu) {
    const GpuSheetPtr sheet = sheet_of(gpu.name);
    std::vector<KernelSample> samples;
    for_each_row(folder, "attn_decode." + gpu.file_suffix, [&](const Row& row) {
        // Shorter contexts are mostly per-sequence overhead, and served requests do not have them.
        constexpr int shortest_context_tokens = 128;
        if (row.count("kv_len_tokens") < shortest_context_tokens) return;
        const double context_tokens = row.number("batch_size") * row.number("kv_len_tokens");
        add_unless_cached(samples, {attention_work(*sheet, attention_shape(row), context_tokens, context_tokens, 0),
                                    row.seconds()});
    });
    return samples;
}

std::vector<KernelSample> prefill_attention_samples(const std::string& folder, const MeasuredGpu& gpu) {
    const GpuSheetPtr sheet = sheet_of(gpu.name);
    std::vector<KernelSample> samples;
    for_each_row(folder, "attn_prefill." + gpu.file_suffix, [&](const Row& row) {
        const double length = row.number("seq_len_tokens");
        const double tokens = row.number("batch_size") * length;
        add_unless_cached(samples,
                          {attention_work(*sheet, attention_shape(row), tokens * (length + 1) / 2, tokens, tokens),
                           row.seconds()});
    });
    return samples;
}

std::vector<KernelSample> elementwise_samples(const std::string& folder) {
    const std::map<std::string, GpuSheetPtr> sheets{
        {"a100", sheet_of("A100-SXM-80GB")}, {"a40", sheet_of("A40")}, {"h100", sheet_of("H100-SXM")}};
    std::vector<KernelSample> samples;
    for_each_row(folder, "vidur_layer_ops", [&](const Row& row) {
        // Each of these reads two tensors and writes one.
        const auto add = [&](const std::string& column, double width) {
            const IdealTime ideal =
                elementwise_work(*sheets.at(row["gpu"].text), 3 * row.number("num_tokens") * width);
            if (!row[column].text.empty()) add_unless_cached(samples, {ideal, row.seconds(column)});
        };
        add("add_us", row.number("hidden"));
        add("mlp_act_us", row.number("ffn") / row.number("tp"));
    });
    return samples;
}

std::vector<AllReduceSample> nccl_samples(const std::string& folder, const MeasuredGpu& gpu) {
    const GpuSheetPtr sheet = sheet_of(gpu.name);
    std::vector<AllReduceSample> samples;
    for_each_row(folder, "collectives_nccl", [&](const Row& row) {
        if (row["device"].text == gpu.device && row["op"].text == "all_reduce")
            samples.push_back(all_reduce_sample(row, *sheet));
    });
    return samples;
}

std::vector<AllReduceSample> custom_all_reduce_samples(const std::string& folder, const MeasuredGpu& gpu) {
    constexpr double largest_bytes = 4 * mebibyte;  // beyond it, the entry point that was timed may call NCCL
    const GpuSheetPtr sheet = sheet_of(gpu.name);
    std::vector<AllReduceSample> samples;
    for_each_row(folder, "allreduce_custom", [&](const Row& row) {
        if (row["device"].text != gpu.device || row["kernel"].text != "vLLM_custom_graph") return;
        if (row.number("size_bytes") <= largest_bytes) samples.push_back(all_reduce_sample(row, *sheet));
    });
    return samples;
}

}  // namespace rankcast
