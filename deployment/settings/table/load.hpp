#pragma once

#include "deployment/settings/table/hosts.hpp"

namespace rankcast::setting {

// clang-format off

inline const auto input_len = declare(parsed_by<read_length_range>("N|LO:HI"), {
    .name = "input-len", .section = section::load, .commands = commands::with_lengths,
    .help = "prompt tokens, fixed or uniform", .default_text = "1024"});
inline const auto output_len = declare(parsed_by<read_length_range>("N|LO:HI"), {
    .name = "output-len", .section = section::load, .commands = commands::with_lengths,
    .help = "output tokens, fixed or uniform", .default_text = "128", .alias = "max-tokens"});
inline const auto prefix_len = declare(integer(0, limits::tokens), {
    .name = "prefix-len", .section = section::load, .commands = commands::deploying + Commands{Command::run},
    .help = "shared tokens added to the front of each prompt", .default_text = "0"});
inline const auto turns = declare(parsed_by<read_turn_range>("N|LO:HI"), {
    .name = "turns", .section = section::load, .commands = {Command::simulate, Command::check, Command::run},
    .help = "make conversations: each prompt is the one before, its answer and --input-len new tokens. "
            "--request-rate and --max-concurrency then count conversations",
    .default_text = "1"});
inline const auto think_time_ms = declare(parsed_by<read_pause_range>("N|LO:HI"), {
    .name = "think-time-ms", .section = section::load, .commands = {Command::simulate, Command::check, Command::run},
    .help = "from the end of an answer to the next turn", .default_text = "0"});
inline const auto requests = declare(input("FILE"), {
    .name = "requests", .section = section::load, .commands = commands::with_a_load,
    .help = "a request log in place of the lengths: CSV, JSON Lines or a `vllm bench serve` result"});
inline const auto columns = declare(text("LIST"), {
    .name = "columns", .section = section::load, .commands = commands::with_a_load,
    .help = "the request log's own column names: input=prompt,output=answer,arrival=time,conversation=id"});
inline const auto hash_block_size = declare(parsed_by<parse_hash_block_tokens>("N"), {
    .name = "hash-block-size", .section = section::load, .commands = commands::deploying + Commands{Command::run},
    .help = "the tokens that each of a request log's hash_ids stands for (default 512)"});
inline const auto num_prompts = declare(integer(1, limits::requests), {
    .name = "num-prompts", .section = section::load, .commands = commands::with_a_load,
    .help = "requests (default 1000, or all of a request log)", .example = "8"});
inline const auto request_rate = declare(parsed_by<parse_request_rate>("RATE"), {
    .name = "request-rate", .section = section::load, .commands = commands::with_a_load + Commands{Command::calibrate},
    .help = "requests a second over all replicas, or inf; it rescales a request log's times"});
inline const auto max_concurrency = declare(integer(1, limits::requests), {
    .name = "max-concurrency", .section = section::load, .commands = commands::with_a_load + Commands{Command::calibrate},
    .help = "the most requests that the client has open at once"});
inline const auto concurrencies = declare(text("LIST"), {
    .name = "concurrencies", .section = section::load, .commands = {Command::sweep},
    .help = "the numbers of clients to try, as in 1,8,64, which --max-concurrency takes too; by default, doublings"});
inline const auto seed = declare(integer(0, most_int), {
    .name = "seed", .section = section::load, .commands = commands::with_a_load + Commands{Command::serve},
    .help = "for all that is drawn at random", .default_text = "0"});

inline const auto ttft_slo_ms = declare(number("MS", 1e-3, 1e12), {
    .name = "ttft-slo-ms", .section = section::targets, .commands = commands::with_targets,
    .help = "the target for time to first token"});
inline const auto tpot_slo_ms = declare(number("MS", 1e-3, 1e12), {
    .name = "tpot-slo-ms", .section = section::targets, .commands = commands::with_targets,
    .help = "the target for time per output token"});
inline const auto e2el_slo_ms = declare(number("MS", 1e-3, 1e12), {
    .name = "e2el-slo-ms", .section = section::targets, .commands = commands::with_targets,
    .help = "the target for a whole request"});
inline const auto slo_percentile = declare(number("P", 1, 100), {
    .name = "slo-percentile", .section = section::targets, .commands = commands::with_targets,
    .help = "the percentile of requests that must meet them", .default_text = "99"});
inline const auto metric_percentiles = declare(parsed_by<parse_percentiles>("LIST"), {
    .name = "metric-percentiles", .section = section::targets, .commands = commands::with_targets,
    .help = "further percentiles to report: 90,99.9"});

// clang-format on

}  // namespace rankcast::setting
