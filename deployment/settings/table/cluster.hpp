#pragma once

#include "deployment/settings/table/model.hpp"

namespace rankcast::setting {

// clang-format off

inline const auto server = declare(text("NAME"), {
    .name = "server", .section = section::model, .commands = commands::serving,
    .help = "which of the servers in --launch, by its name or number"});
inline const auto prefill_server = declare(text("NAME"), {
    .name = "prefill-server", .section = section::pools, .commands = commands::with_pools,
    .help = "which of the servers in --launch, or in --prefill-launch, is the prefill pool"});
inline const auto topology = declare(input("NAME"), {
    .name = "topology", .section = section::model,
    .commands = commands::on_a_cluster + Commands{Command::run},
    .help = "8xH100-SXM, 4xL4,3xL4+1xA10G@16GiB, or a file: YAML, `nvidia-smi topo -m`, NCCL XML or `rocm-smi "
            "--showtopo`",
    .example = "8xH100-SXM"});
inline const auto gpu = declare(input("NAME"), {
    .name = "gpu", .section = section::model, .commands = commands::on_a_cluster,
    .help = "the GPU of a topology that does not name it: a built-in name or a data-sheet file"});
inline const auto nodes = declare(integer(1, limits::gpus), {
    .name = "nodes", .section = section::model, .commands = commands::on_a_cluster,
    .help = "copies of the topology's node"});
inline const auto network_gbps = declare(text("RATE"), {
    .name = "network-gbps", .section = section::model, .commands = commands::on_a_cluster,
    .help = "a node's total network bandwidth"});
inline const auto network = declare(text("KIND"), {
    .name = "network", .section = section::model, .commands = commands::on_a_cluster, .help = "ib, roce or tcp"});
inline const auto profile = declare(input("FILE"), {
    .name = "profile", .section = section::model, .commands = commands::serving,
    .help = "your hardware's own numbers, from `rankcast calibrate`", .repeats = true});
inline const auto env = declare(parsed_by<parse_variable>("K=V"), {
    .name = "env", .section = section::model, .commands = commands::serving_or_run,
    .help = "a variable in the server's environment. Those that choose the GPUs, the layers of each stage or "
            "NCCL's transport change the prediction, and hazard rules read others",
    .repeats = true, .per_pool = true});

// clang-format on

}  // namespace rankcast::setting
