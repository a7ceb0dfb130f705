#pragma once

#include "deployment/settings/table/memory.hpp"

namespace rankcast::setting {

// clang-format off

inline const auto worker_ranks = declare(parsed_by<parse_worker_order>("LIST"), {
    .name = "worker-ranks", .section = section::hosts, .commands = commands::checking + Commands{Command::run},
    .help = "each worker's rank, in the order in which the workers start (0,1,3,2), or any to check all orders",
    .per_pool = true});
inline const auto driver_selection = declare(choice<DriverSelection>("RULE", driver_selection_names), {
    .name = "driver-selection", .section = section::hosts, .commands = commands::checking + Commands{Command::run},
    .help = "how the engine picks the worker that drives each pipeline stage", .default_text = "by-rank",
    .per_pool = true});
inline const auto stream_consumers = declare(choice<StreamConsumers>("WHO", stream_consumers_names), {
    .name = "stream-consumers", .section = section::hosts, .commands = commands::checking + Commands{Command::run},
    .help = "the ranks that iterate over a streamed result", .default_text = "all", .per_pool = true});
inline const auto dummy_passes = declare(choice<DummyPasses>("WHEN", dummy_passes_names), {
    .name = "dummy-passes", .section = section::hosts, .commands = commands::checking + Commands{Command::run},
    .help = "when an idle DP rank runs a dummy batch for the others' experts", .default_text = "always",
    .per_pool = true});
inline const auto kv_release = declare(choice<KvRelease>("WHEN", kv_release_names), {
    .name = "kv-release", .section = section::hosts,
    .commands = {Command::simulate, Command::check, Command::run, Command::serve},
    .help = "when the decode pool tells the prefill pool to free a request's KV cache", .default_text = "always"});
inline const auto node_env = declare(parsed_by<parse_node_variable>("N:K=V"), {
    .name = "node-env", .section = section::hosts, .commands = commands::checking,
    .help = "a variable on one node, counting from 0", .repeats = true});
inline const auto open_files = declare(parsed_by<parse_open_files>("N"), {
    .name = "open-files", .section = section::hosts, .commands = commands::checking,
    .help = "what `ulimit -n` prints", .per_pool = true});
inline const auto shm_size = declare(parsed_by<parse_shm_bytes>("SIZE"), {
    .name = "shm-size", .section = section::hosts, .commands = commands::checking,
    .help = "the size of /dev/shm, as given to Docker: 64m, 16g", .per_pool = true});
inline const auto container = declare(true_or_false(), {
    .name = "container", .section = section::hosts, .commands = commands::checking,
    .help = "whether the engine runs in a container: true or false", .per_pool = true});
inline const auto nccl_version = declare(parsed_by<parse_release>("VERSION"), {
    .name = "nccl-version", .section = section::hosts, .commands = commands::checking, .help = "such as 2.27.3",
    .per_pool = true});
inline const auto this_host = declare(toggle(), {
    .name = "this-host", .section = section::hosts, .commands = {Command::check},
    .help = "take the limits, shared memory and environment of this machine"});
inline const auto hazards = declare(input("PATH"), {
    .name = "hazards", .section = section::hosts, .commands = commands::checking,
    .help = "a file or folder of your own hazard rules", .repeats = true});
inline const auto max_states = declare(integer(1, 1'000'000'000), {
    .name = "max-states", .section = section::hosts, .commands = commands::checking,
    .help = "the states that a search for hangs may visit", .default_text = "1000000"});

// clang-format on

}  // namespace rankcast::setting
