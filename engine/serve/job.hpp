#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/comm/comm.hpp"
#include "engine/core/assignment.hpp"
#include "engine/core/routing.hpp"
#include "engine/core/scheduler.hpp"
#include "engine/forward/weight_store.hpp"
#include "engine/serve/timings.hpp"
#include "engine/tokenizer/tokenizer.hpp"
#include "loads/load.hpp"
#include "loads/metrics.hpp"
#include "models/load.hpp"
#include "models/numerics.hpp"

namespace rankcast {

/// The decode batches that run as graphs.
struct CapturedBatches {
    int most_sequences = 0;  ///< 0 for no graphs
    int padding = 1;

    bool cover(const BatchHeader& header) const {
        return header.is_decode_only() && header.sequences <= most_sequences;
    }
};

/// How a run computes, watches and reports, whatever it is given to do.
struct RunOptions {
    Backend backend = Backend::cpu;
    Comm comm = Comm::mpi;
    Precision precision = Precision::bfloat16;
    std::optional<int> threads;  ///< of a rank; by default its share of the host's cores
    Sampling sampling;
    KvRelease kv_release = KvRelease::always;
    std::uint64_t seed = 0;
    double watchdog_s = 30;
    std::FILE* stream = nullptr;  ///< gets the text as it is generated
    std::optional<std::string> trace_file;
    std::optional<std::string> logits_file;
    Targets targets;
    std::set<double> percentiles;
};

/// A model's config, and the folder with its weights unless they are dummies.
ModelSource find_checkpoint(const Field& name, bool has_dummy_weights);

/// Replicas that are set up alike: all of a run's, or one of its two pools.
struct PoolJob {
    Assignment assignment;
    SchedulerConfig scheduler;
    CapturedBatches graphs;
    Routing routing = Routing::round_robin;  ///< of the requests that are not dealt out beforehand
    double memory_utilization = 1;           ///< of a GPU
    bool exchanges_all_to_all = false;
    // `prepare_job` sets the rest.
    PoolRole role = PoolRole::whole;
    int first_replica = 0;  ///< among those of both pools
    /// The ranks lower `scheduler.kv_blocks` once they know what their weights leave.
    bool fits_kv_to_gpus = false;
    DeviceLimits limits;

    const Layout& layout() const { return assignment.layout; }
    int pages_in_block() const { return scheduler.block_tokens / page_tokens; }
    /// Rows that pad a batch for its graph, and that of a dummy pass, write to a block after the scheduler's.
    BlockId padding_page() const { return scheduler.kv_blocks * pages_in_block(); }
    int padding_blocks() const { return graphs.most_sequences > 0 || layout().is_coupled() ? 1 : 0; }
};

struct PoolSpec {
    PoolJob pool;  ///< with the most graphs that it may have
    /// If not, `scheduler.kv_blocks` is only a bound: the cache is sized for the load, or on GPUs by their memory.
    bool has_exact_kv_blocks = false;
    int max_model_len = 0;
};

/// A deployment that has been resolved, and what it is to do.
struct JobSpec {
    ModelSource source;
    Model model;
    bool has_dummy_weights = false;
    PoolSpec main;  ///< the decode pool, if there are two
    std::optional<PoolSpec> prefill;
    std::vector<Finding> findings;        ///< with an error among them, the ranks and the scheduler are unset
    std::vector<Field> prompts;           ///< as text
    std::vector<Field> prompt_token_ids;  ///< as lists of ids; with neither, `load` is drawn
    bool ignores_end_tokens = false;
    std::optional<LoadSpec> load;  ///< none if it serves clients
    RunOptions options;
};

/// A run that has been checked. Every rank works it out alike from the same files. With two pools it is
/// itself the decode pool, whose ranks and replicas are numbered first.
struct Job : PoolJob {
    Model model;
    Numerics numerics;
    std::shared_ptr<const WeightStore> weights;
    std::optional<Tokenizer> tokenizer;
    std::optional<PoolJob> prefill;
    bool serves_clients = false;  ///< then its load is empty
    Load load;
    std::vector<std::vector<std::int32_t>> prompts;  ///< empty when the load's prompts are random
    std::vector<int> end_tokens;
    RunOptions options;
    std::vector<Finding> findings;  ///< with an error among them, it cannot start

    int ranks() const { return static_cast<int>(layout().gpus() + (prefill ? prefill->layout().gpus() : 0)); }
    int replicas() const { return layout().dp + (prefill ? prefill->layout().dp : 0); }
    /// The places to which clients send requests: each replica, or the one proxy in front of two pools.
    int entrances() const { return prefill ? 1 : layout().dp; }
    /// In the order of their ranks.
    std::vector<const PoolJob*> pools() const;
    const PoolJob& pool_of(int global_rank) const { return global_rank < layout().gpus() ? *this : *prefill; }
    /// Among those of both pools.
    int replica_of(int global_rank) const;
    std::int64_t kv_block_bytes(const PoolJob& pool, int layers) const;
};

/// Throws `InputError` for whatever is wrong with the files or the prompts, before any rank is started.
Job prepare_job(const JobSpec& spec);

}  // namespace rankcast
