#include "check/deployments/serving_scenario.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rankcast {
namespace {

constexpr int block_tokens = 16;

/// It needs two chunks, so one batch samples nothing, and it leaves its first block behind a sliding window.
const Request long_request{0, 2 * block_tokens - 1, 3};
/// Beside the long one it outgrows the cache, so it is preempted or held back.
const Request rival_request{1, block_tokens, 2};
/// It is over with its prefill.
const Request brief_request{2, 4, 1};
/// It goes to a second replica, and cannot run until its KV has come.
const Request remote_request{3, 4, 2, PoolRole::decode};

/// Only sizes change here. Whatever else the config holds is kept, with no need to name it.
SchedulerConfig shrunk(SchedulerConfig config) {
    config.max_sequences = std::min(config.max_sequences, 2);
    config.block_tokens = block_tokens;
    config.token_budget = 3 * block_tokens / 2;
    if (config.least_split_prefill_tokens > 0) config.least_split_prefill_tokens = block_tokens;
    config.draft_tokens = std::min(config.draft_tokens, 1);
    if (config.window_tokens > 0) config.window_tokens = block_tokens / 2;
    if (config.windowed_block_ratio > 0) config.windowed_block_ratio = 1;
    if (config.state_blocks > 0) config.state_blocks = 1 + config.draft_tokens;
    if (config.checkpoints.pool_states > 0)
        config.checkpoints.pool_states = config.most_running_sequences() * (config.checkpoints.working_states + 1);
    config.checkpoints.prompt_grid_tokens = std::min(config.checkpoints.prompt_grid_tokens, block_tokens);
    config.checkpoints.answer_grid_tokens = std::min(config.checkpoints.answer_grid_tokens, block_tokens);

    // A window holds fewer blocks for a decode than for a chunk.
    SchedulerConfig decoding = config;
    decoding.token_budget = 1;
    decoding.checkpoints = {};
    config.kv_blocks = config.unused_blocks +
                       std::max(config.peak_blocks(long_request),
                                decoding.peak_blocks(long_request) + decoding.peak_blocks(rival_request) - 1);
    return config;
}

void share_a_block(Request& first, Request& second) {
    static const Prefix prefix{block_tokens, block_tokens, {1}};
    first.prefix = second.prefix = &prefix;
    second.prompt_tokens += prefix.tokens;
}

}  // namespace

ServingScenario small_scenario(const SchedulerConfig& given, const Layout& layout) {
    using enum ClientMessage::Kind;
    ServingScenario scenario{shrunk(given), {long_request, rival_request, brief_request}, {}, long_request.id};
    if (given.caches_prefixes)
        share_a_block(scenario.requests[long_request.id], scenario.requests[brief_request.id]);

    // Any replica after the second only idles.
    scenario.messages.assign(layout.dp_group_replicas(), {{close}});
    std::vector<ClientMessage>& first = scenario.messages[0];
    first = {{request, long_request.id},
             {request, rival_request.id},
             {abort, rival_request.id},
             {request, brief_request.id},
             {close}};
    // Where a pipeline may run more requests than one batch holds, all three must be there at once to show it.
    if (scenario.scheduler.most_running_sequences() > scenario.scheduler.max_sequences)
        std::swap(first[2], first[3]);
    if (layout.is_coupled()) {
        scenario.requests.push_back(remote_request);
        scenario.messages[1] = {{request, remote_request.id}, {kv, remote_request.id}, {close}};
    }
    return scenario;
}

PoolsScenario small_pools_scenario(const SchedulerConfig& prefill, const SchedulerConfig& decode,
                                   KvRelease release) {
    using enum ClientMessage::Kind;
    PoolsScenario scenario{shrunk(prefill),
                           shrunk(decode),
                           {long_request, rival_request, brief_request},
                           {{request, long_request.id},
                            {request, rival_request.id},
                            {request, brief_request.id},
                            {abort, rival_request.id}},
                           release};
    if (prefill.caches_prefixes || decode.caches_prefixes)
        share_a_block(scenario.requests[long_request.id], scenario.requests[brief_request.id]);
    scenario.prefill.kv_blocks = prefill.unused_blocks + scenario.prefill.peak_blocks(long_request.prompt_tokens);
    scenario.decode.kv_blocks = decode.unused_blocks + scenario.decode.peak_blocks(long_request);
    // Nothing here would end a load from host memory.
    scenario.prefill.host_blocks = scenario.decode.host_blocks = 0;
    return scenario;
}

std::string describe_small_scenario(const ServingScenario& scenario) {
    const SchedulerConfig& scheduler = scenario.scheduler;
    std::string features =
        "chunked prefill, decoding, streaming, a full KV cache, an abort, an early end of sequence, idle time";
    if (scheduler.caches_prefixes) features += ", a cached prefix";
    if (scheduler.window_tokens > 0) features += ", a sliding window";
    if (scheduler.state_blocks > 0 || scheduler.checkpoints.pool_states > 0) features += ", recurrent states";
    if (scenario.messages.size() > 1) features += ", dummy passes, a wait for KV from another server";
    return fmt::format(
        "Start-up, {} requests of up to {} tokens, and shutdown, with every timing of the clients and the ranks. "
        "The requests cover {}.",
        scenario.requests.size(), long_request.prompt_tokens + long_request.output_tokens, features);
}

}  // namespace rankcast
