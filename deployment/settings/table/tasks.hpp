#pragma once

#include "deployment/settings/table/load.hpp"

namespace rankcast::setting {

// clang-format off

inline const auto max_nodes = declare(integer(1, limits::gpus), {
    .name = "max-nodes", .section = section::search, .commands = commands::searching,
    .help = "let the cluster grow to this many copies of the node"});
inline const auto gpu_hour_cost = declare(number("PRICE", 0, 1e9), {
    .name = "gpu-hour-cost", .section = section::search, .commands = commands::searching,
    .help = "the price of one GPU for an hour, to give the cost of an hour, a month and a million output tokens"});
inline const auto spare_replicas = declare(integer(0, limits::gpus), {
    .name = "spare-replicas", .section = section::search, .commands = {Command::plan},
    .help = "meet the targets even when so many replicas are down", .default_text = "0"});
inline const auto compare = declare(parsed_by<parse_priced_topology>("TOPOLOGY=PRICE"), {
    .name = "compare", .section = section::search, .commands = commands::searching,
    .help = "search this cluster too, at this price a GPU-hour; plan chooses the cheapest", .repeats = true});
inline const auto no_disaggregation = declare(toggle(), {
    .name = "no-disaggregation", .section = section::search, .commands = {Command::plan},
    .help = "do not try separate prefill and decode pools"});
inline const auto max_seconds = declare(number("SECONDS", 0.1, 1e6), {
    .name = "max-seconds", .section = section::search,
    .commands = {Command::plan, Command::sweep, Command::check, Command::calibrate, Command::validate},
    .help = "stop after so long: plan with the best so far, and --endpoint (600) with the loads that have ended. "
            "For check --program it limits one run (300)"});

inline const auto window_seconds = declare(number("S", 1e-3, 1e9), {
    .name = "window-seconds", .section = section::simulation, .commands = {Command::simulate, Command::plan},
    .help = "simulate gives the load and the latencies of each window of this length, and plan sizes for the worst"});
inline const auto fidelity = declare(choice<Fidelity>("LEVEL", fidelity_names), {
    .name = "fidelity", .section = section::simulation, .commands = {Command::simulate},
    .help = "simulate each pipeline stage as one, or each rank and every transfer", .default_text = "stage"});
inline const auto no_merge_steps = declare(toggle(), {
    .name = "no-merge-steps", .section = section::simulation, .commands = {Command::simulate},
    .help = "simulate every decode step by itself"});
inline const auto no_check = declare(toggle(), {
    .name = "no-check", .section = section::simulation, .commands = {Command::simulate},
    .help = "skip the search for hangs and the engine's start-up checks, and see what this load meets"});

inline const auto trace = declare(input("PATH"), {
    .name = "trace", .section = section::records, .commands = {Command::check},
    .help = "in place of a deployment: an operation trace, a hung job's log, or a folder of those or of PyTorch "
            "flight-recorder dumps. NCCL_BUFFSIZE, NCCL_LAUNCH_ORDER_IMPLICIT and CUDA_LAUNCH_BLOCKING in --env "
            "apply to it"});

inline const auto program = declare(input("FILE"), {
    .name = "program", .section = section::script, .commands = {Command::check},
    .help = "in place of a deployment: run this torch.distributed script on the CPU"});
inline const auto run_engine = declare(toggle(), {
    .name = "run-engine", .section = section::script, .commands = {Command::check},
    .help = "run the vLLM in --python with the flags of --launch, on the CPU and a shrunken model"});
inline const auto world = declare(integer(1, limits::ranks_in_run), {
    .name = "world", .section = section::script, .commands = {Command::check}, .help = "the number of ranks",
    .example = "2"});
inline const auto argument = declare(input("WORD"), {
    .name = "argument", .section = section::script, .commands = {Command::check},
    .help = "an argument of the script, as is each word after a lone --", .repeats = true});
inline const auto python = declare(input("PATH"), {
    .name = "python", .section = section::script, .commands = {Command::check},
    .help = "the Python that has PyTorch, or its virtual environment", .default_text = "python3"});
inline const auto max_runs = declare(integer(1, most_int), {
    .name = "max-runs", .section = section::script, .commands = {Command::check},
    .help = "how often the script may be run, once for each path through rankcast.choose", .default_text = "256"});

inline const auto prompt = declare(text("TEXT"), {
    .name = "prompt", .section = section::generation, .commands = {Command::run},
    .help = "without prompts, the load is run on random tokens", .repeats = true});
inline const auto prompt_token_ids = declare(text("LIST"), {
    .name = "prompt-token-ids", .section = section::generation, .commands = {Command::run},
    .help = "a prompt as ids: 1,15,7", .repeats = true});
inline const auto temperature = declare(number("T", 0, 100), {
    .name = "temperature", .section = section::generation, .commands = {Command::run}, .help = "0 is greedy",
    .default_text = "0"});
inline const auto top_k = declare(integer(-1, limits::tokens), {
    .name = "top-k", .section = section::generation, .commands = {Command::run},
    .help = "sample from this many of the likeliest tokens; 0 for all", .default_text = "0"});
inline const auto top_p = declare(number("P", 1e-6, 1), {
    .name = "top-p", .section = section::generation, .commands = {Command::run},
    .help = "sample from the likeliest tokens that make up this probability", .default_text = "1"});
inline const auto ignore_eos = declare(toggle(), {
    .name = "ignore-eos", .section = section::generation, .commands = {Command::run},
    .help = "go on past an end-of-sequence token"});
inline const auto stream = declare(toggle(), {
    .name = "stream", .section = section::generation, .commands = {Command::run},
    .help = "print text as it is generated"});

inline const auto endpoint = declare(text("URL"), {
    .name = "endpoint", .section = section::endpoint, .commands = commands::timing,
    .help = "an OpenAI-compatible server to measure, which --launch describes; its key is read from OPENAI_API_KEY"});
inline const auto served_model_name = declare(text("NAME"), {
    .name = "served-model-name", .section = section::endpoint, .commands = commands::timing + Commands{Command::serve},
    .help = "the model's name in requests; by default the launch line's, or the only one that a server lists"});

inline const auto host = declare(text("ADDRESS"), {
    .name = "host", .section = section::http, .commands = {Command::serve},
    .help = "where to listen; any address but loopback needs --api-key", .default_text = "127.0.0.1"});
inline const auto port = declare(integer(0, 65535), {
    .name = "port", .section = section::http, .commands = {Command::serve}, .help = "0 takes any that is free",
    .default_text = "8000"});
inline const auto api_key = declare(text("KEY"), {
    .name = "api-key", .section = section::http, .commands = {Command::serve},
    .help = "clients must send it as a bearer token. VLLM_API_KEY also gives it, and does not show in ps"});
inline const auto tokenizer = declare(input("FOLDER"), {
    .name = "tokenizer", .section = section::http, .commands = {Command::serve},
    .help = "where tokenizer.json and the chat template are, or an id in the Hugging Face cache; by default the model's"});
inline const auto max_body_mb = declare(integer(1, 256), {
    .name = "max-body-mb", .section = section::http, .commands = {Command::serve},
    .help = "a longer request gets 413", .default_text = "8"});
inline const auto max_connections = declare(integer(1, 1'000'000), {
    .name = "max-connections", .section = section::http, .commands = {Command::serve},
    .help = "a further one gets 429", .default_text = "8192"});
inline const auto max_open_requests = declare(integer(1, 1'000'000), {
    .name = "max-open-requests", .section = section::http, .commands = {Command::serve},
    .help = "running and waiting together; a further one gets 429", .default_text = "4096"});
inline const auto shutdown_timeout = declare(number("SECONDS", 0, 1e6), {
    .name = "shutdown-timeout", .section = section::http, .commands = {Command::serve},
    .help = "how long open requests have to end, after SIGTERM or Ctrl-C", .default_text = "30"});

inline const auto backend = declare(choice<Backend>("NAME", backend_names), {
    .name = "backend", .section = section::execution, .commands = commands::timing + commands::generating,
    .help = "where it computes. On cuda each rank takes a GPU, and only `serve` can be simulated", .example = "cpu"});
inline const auto comm = declare(choice<Comm>("NAME", comm_names), {
    .name = "comm", .section = section::execution, .commands = commands::generating,
    .help = "GPUs use nccl by default; mpi is slow, but lets ranks share a GPU"});
inline const auto load_format = declare(choice<LoadFormat>("FORMAT", load_format_names), {
    .name = "load-format", .section = section::execution, .commands = commands::generating + Commands{Command::validate},
    .help = "dummy makes seeded weights from the config alone"});
inline const auto threads = declare(integer(1, 1024), {
    .name = "threads", .section = section::execution, .commands = commands::timing + commands::generating,
    .help = "of each rank; by default its share of the cores in `run` and `serve`, and otherwise 1"});
inline const auto watchdog = declare(number("SECONDS", 0.2, 1e6), {
    .name = "watchdog", .section = section::execution, .commands = commands::generating,
    .help = "stop and explain after this long without progress", .default_text = "30"});
inline const auto rounds = declare(integer(1, 1000), {
    .name = "rounds", .section = section::execution, .commands = commands::timing,
    .help = "times that everything is measured (default 5, or 3 on GPUs)"});
inline const auto measurements = declare(input("FILE"), {
    .name = "measurements", .section = section::execution, .commands = {Command::validate},
    .help = "in place of real runs: a CSV table of your measured figures, with a column for any flag of `simulate`"});

inline const auto json = declare(toggle(), {
    .name = "json", .section = section::output, .commands = commands::all, .help = "print one JSON object"});
inline const auto report = declare(output("FILE.html", ".html"), {
    .name = "report", .section = section::output, .commands = commands::with_reports,
    .help = "write one offline page with the answer and its charts"});
inline const auto manifest = declare(output("FILE.yaml", ".yaml"), {
    .name = "manifest", .section = section::output, .commands = {Command::plan, Command::simulate},
    .help = "write the layout as Kubernetes objects"});
inline const auto csv = declare(output("FILE", ".csv"), {
    .name = "csv", .section = section::output, .commands = commands::with_reports,
    .help = "write the result's table"});
inline const auto timeline = declare(output("FILE", ".json"), {
    .name = "timeline", .section = section::output, .commands = {Command::simulate},
    .help = "write a timeline that Perfetto opens"});
inline const auto graph = declare(output("FILE", ".dot .gv"), {
    .name = "graph", .section = section::output, .commands = {Command::check},
    .help = "write who waits for whom, for Graphviz"});
inline const auto trace_output = declare(output("FILE", ".jsonl"), {
    .name = "trace-output", .section = section::output, .commands = {Command::check, Command::run},
    .help = "write the ranks' communication calls as an operation trace"});
inline const auto logits_output = declare(output("FILE", ".bin .f32 .raw"), {
    .name = "logits-output", .section = section::output, .commands = {Command::run},
    .help = "write every sampled row of logits, as raw float32"});
inline const auto output_file = declare(output("FILE", ".yaml .yml"), {
    .name = "output", .section = section::output, .commands = commands::timing + Commands{Command::topology},
    .help = "write the calibrated profile, or with `topology` the topology as YAML", .example = "profile.yaml"});

// clang-format on

}  // namespace rankcast::setting
