#include "sim/screen/step_table.hpp"

#include <algorithm>
#include <bit>

namespace rankcast {
namespace {

/// Its place among 2^`bits` sizes to a doubling. A power of two is the last of its size, as for a CUDA graph.
std::uint64_t size_class(std::int64_t count, int bits) {
    if (count <= 1) return count;
    constexpr int fraction_bits = 23;
    const auto as_float = [](std::int64_t value) {
        return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    };
    return 2 + ((as_float(count - 1) - as_float(1)) >> (fraction_bits - bits));
}

std::uint64_t size_of(const BatchHeader& header) {
    constexpr int fine = 5;
    constexpr int field_bits = 12;
    std::uint64_t key = size_class(header.tokens, fine);
    key = key << field_bits | size_class(header.all_tokens, fine - 1);
    if (header.is_decode_only()) return key;
    key = key << field_bits | size_class(header.decodes, 1);
    key = key << field_bits | size_class(header.samples - header.decodes, 0);
    return key << field_bits | size_class(header.full.prefill_pairs, 0);
}

std::vector<CountedOp> each_once(const std::vector<CountedOp>& operations) {
    std::vector<CountedOp> distinct;
    for (const CountedOp& counted : operations) {
        const auto same = std::ranges::find(distinct, counted.op, &CountedOp::op);
        if (same == distinct.end()) {
            distinct.push_back(counted);
        } else {
            same->times += counted.times;
        }
    }
    return distinct;
}

GraphSizes graphs_of(const Deployment& deployment) {
    return deployment.setup->graph_sizes(deployment.tightest_replica().scheduler, deployment.layout);
}

}  // namespace

StepTable::StepTable(const Deployment& deployment, const DeploymentCost& costs, int replica)
    : graphs_(graphs_of(deployment)) {
    const Setup& setup = *deployment.setup;
    const Split split = deployment.layout.split();
    const auto kernels_on = [&](const GpuSheet& gpu, const Model& model, const Split& own_split) {
        KernelCost::Options options = kernel_options(deployment, model, own_split);
        options.cache_index_bits = 2;  // a batch is priced a few times in a row, and then never again
        return KernelCost(model, gpu, setup.curves.for_gpu(gpu), setup.engine, options);
    };
    for (int stage = 0; stage < deployment.layout.pp; ++stage) {
        StageCost cost = costs.stages(replica)[stage];
        const GpuSheet& gpu =
            *setup.cluster.gpu(deployment.stage_gpus(replica, stage)[cost.slowest_position]).sheet;
        if (!kernels_by_gpu_.contains(gpu.name))
            kernels_by_gpu_.emplace(gpu.name, kernels_on(gpu, setup.model, split));
        if (const auto drafter = Drafter::of(setup.speculation, setup.model, split);
            drafter && cost.drafter != nullptr)
            cost.drafter = &draft_kernels_.emplace(kernels_on(gpu, drafter->model, drafter->split));
        cost.by_rank.clear();
        cost.distinct.clear();
        std::string links = cost.collectives.cost.signature() + cost.to_next_stage.cost.signature();
        StageKind own{std::move(cost), &kernels_by_gpu_.at(gpu.name), each_once(pass_operations(deployment, stage)),
                      std::move(links)};
        auto kind = std::ranges::find_if(kinds_, [&](const StageKind& other) {
            return other.operations == own.operations && other.links == own.links && other.kernels == own.kernels;
        });
        if (kind == kinds_.end()) kind = kinds_.insert(kind, std::move(own));
        ++kind->stages;
        stage_kinds_.push_back(static_cast<int>(kind - kinds_.begin()));
    }
    latest_.resize(kinds_.size());
}

bool StepTable::suits(const Deployment& deployment, int replica) const {
    const SchedulerConfig& limits = deployment.replicas[replica].scheduler;
    const auto decode_tokens = static_cast<int>(std::min<std::int64_t>(
        limits.token_budget, std::int64_t{limits.max_sequences} * (1 + limits.draft_tokens)));
    const auto within_limits = [&](GraphSizes graphs) {
        std::erase_if(graphs.listed_tokens, [&](int tokens) { return tokens > decode_tokens; });
        return std::tuple(std::min(graphs.decode_tokens, decode_tokens),
                          std::min(graphs.prefill_tokens, limits.token_budget), graphs.listed_tokens);
    };
    return within_limits(graphs_) == within_limits(graphs_of(deployment));
}

std::pair<Spent, double> StepTable::price(const StageKind& kind, const BatchHeader& header) {
    std::pair<Spent, double> priced;
    for (const auto& [op, times] : kind.operations) {
        const Spent spent = price_operation(op, kind.cost, *kind.kernels, header) * times;
        if (op.kind == OpKind::send) {
            priced.second += spent.total_s();
        } else {
            priced.first += spent;
        }
    }
    return priced;
}

StepTable::Line StepTable::line_through(const StageKind& kind, const BatchHeader& header) {
    const auto [work, send_s] = price(kind, header);
    Line line{{work.total_s(), send_s}};
    // Takes the part that grows with `units` out of the fixed time.
    const auto slope_s = [&, work_s = work.total_s()](std::int64_t units, const auto& double_them) {
        if (units == 0) return 0.0;
        BatchHeader doubled = header;
        double_them(doubled);
        const double grown_s = price(kind, doubled).first.total_s() - work_s;
        line.fixed.work_s -= grown_s;
        return grown_s / static_cast<double>(units);
    };
    line.context_token_s = slope_s(header.full.decode_context_tokens,
                                   [](BatchHeader& batch) { batch.full.decode_context_tokens *= 2; });
    line.windowed_token_s = slope_s(header.windowed.decode_context_tokens,
                                    [](BatchHeader& batch) { batch.windowed.decode_context_tokens *= 2; });
    line.prefill_pair_s = slope_s(header.full.prefill_pairs, [](BatchHeader& batch) {
        if (batch.windowed.prefill_pairs == batch.full.prefill_pairs) batch.windowed.prefill_pairs *= 2;
        batch.full.prefill_pairs *= 2;
    });
    return line;
}

std::span<const StageTime> StepTable::times(const BatchHeader& header) {
    const std::uint64_t size = size_of(header);
    auto& [recent_size, first_line] = recent_[random_at(size, 0) % recent_.size()];
    if (recent_size != size) {
        const auto [entry, is_new] = first_lines_.try_emplace(size, lines_.size());
        for (std::size_t kind = 0; is_new && kind < kinds_.size(); ++kind)
            lines_.push_back(line_through(kinds_[kind], header));
        recent_size = size;
        first_line = entry->second;
    }
    for (std::size_t kind = 0; kind < kinds_.size(); ++kind) {
        const Line& line = lines_[first_line + kind];
        latest_[kind] = {line.fixed.work_s +
                             line.context_token_s * static_cast<double>(header.full.decode_context_tokens) +
                             line.windowed_token_s * static_cast<double>(header.windowed.decode_context_tokens) +
                             line.prefill_pair_s * static_cast<double>(header.full.prefill_pairs),
                         line.fixed.send_s};
    }
    return latest_;
}

Spent StepTable::spent(const BatchHeader& header) const {
    Spent all;
    for (const StageKind& kind : kinds_) {
        auto [work, send_s] = price(kind, header);
        work.collective_s += 2 * send_s;
        all += work * kind.stages;
    }
    return all;
}

}  // namespace rankcast
