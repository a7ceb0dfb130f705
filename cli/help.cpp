#include "cli/help.hpp"

#include <fmt/format.h>

#include <array>
#include <boost/program_options.hpp>
#include <sstream>

#include "deployment/settings/table.hpp"

namespace rankcast {
namespace {

struct CommandHelp {
    std::string_view operands;
    std::string_view summary;
    std::string_view notes;
};

/// In the order of `Command`.
constexpr std::array<CommandHelp, command_names.size()> command_helps{
    {{"", "ranks the TP x PP x DP layouts of a model on a cluster, for a load and latency targets"},
     {"", "draws tokens a second for each GPU against those for each user, over layouts and concurrency"},
     {"", "predicts one deployment under one load"},
     {"", "finds hangs and start-up failures in a deployment, a script, a trace or a hung job's logs",
      "A deployment needs no load. If you give one, its longest request must fit.\n"},
     {"", "generates tokens with the real engine, a process a rank",
      "The model is a folder, or an id in the local Hugging Face cache. --engine chooses whose scheduler to "
      "follow.\n"
      "--topology is ignored, so that the flags of `simulate` can be reused.\n"},
     {"", "answers OpenAI's API with the real engine, or at the pace that the simulator predicts",
      "--backend cpu and cuda take the flags of `run`, and --backend simulated those of `simulate`.\n"},
     {" [FILE...]", "fits a profile to your nccl-tests logs and serving results, or to this host",
      "A serving result is what `vllm bench serve` or SGLang's bench_serving printed, or the file that vLLM "
      "saved.\n"
      "Describe the server with --topology and --launch; nccl-tests logs that name their GPUs need no flags. The\n"
      "flags of the load are for what a result does not say. --backend times this host.\n"},
     {"", "sets predictions beside real runs on this host, or beside a table of measurements",
      "With --backend it runs three short loads on layouts of up to four ranks, with pools and with experts. The\n"
      "models are a small MoE and the shape of SmolLM2-135M, or on GPUs of Llama-3.1-8B.\n"
      "A load of your own needs --num-prompts. --topology and --gpu describe this host's GPUs.\n"
      "It calibrates first, unless --profile is given.\n"},
     {" [TOPOLOGY]", "shows how a topology was understood, and converts it to our YAML",
      "Without a topology, it describes this machine.\n"},
     {" [KIND...]", "shows the built-in models, gpus, engines and hazards, or the settings"}}};

struct Example {
    std::string purpose;
    std::string arguments;
};

/// tests/docs runs each of these.
std::vector<Example> examples() {
    return {{"The layout of one node that serves the most requests within the targets",
             "plan --model Qwen/Qwen3-32B --topology 4xH100-SXM --ttft-slo-ms 2000 --tpot-slo-ms 60"},
            {"The fewest GPUs that carry 10 requests a second",
             "plan --model Qwen/Qwen3-8B --topology 2xL40S --max-nodes 2 --request-rate 10 --tpot-slo-ms 60"},
            {"The frontier of one node", "sweep --model Qwen/Qwen3-8B --topology 2xH100-SXM"},
            {"Two kinds of GPU, with their prices",
             "sweep --model Qwen/Qwen3-8B --compare 1xH100-SXM=3 --compare 1xL40S=1 --max-concurrency 1,8,64"},
            {"One layout at 4 requests a second",
             "simulate --model meta-llama/Llama-3.1-70B-Instruct --topology 8xH100-SXM --tp 4 --request-rate 4"},
            {"Sixteen clients, with prompts of 500 to 1,500 tokens",
             "simulate --model Qwen/Qwen3-8B --topology 1xL40S --max-concurrency 16 --input-len 500:1500 --json"},
            {"Two nodes, in every order in which their workers may start",
             "check --model Qwen/Qwen3-32B --topology 4xH100-SXM --nodes 2 --tp 4 --pp 2 --worker-ranks any"},
            {"Who waits for whom in a trace of NCCL calls", "check --trace operations.jsonl --graph waits.dot"},
            {"Your own torch.distributed script on four ranks, with its arguments",
             "check --program train.py --world 4 -- --steps 2"},
            {"Complete a prompt on two stages, with a model from the Hugging Face cache",
             "run --model HuggingFaceTB/SmolLM2-135M-Instruct --pp 2 --prompt 'The capital of France is'"},
            {"Time a load on seeded weights, which need no download",
             "run --model HuggingFaceTB/SmolLM2-135M-Instruct --load-format dummy --num-prompts 2 --input-len 16 "
             "--output-len 4"},
            {"Serve a model from the Hugging Face cache on two stages",
             "serve --model HuggingFaceTB/SmolLM2-135M-Instruct --pp 2"},
            {"Stand in for a deployment, to test a client or a router",
             "serve --backend simulated --launch 'vllm serve Qwen/Qwen3-32B -tp 2' --topology 2xH100-SXM"},
            {"Fit the links to a log of nccl-tests", "calibrate all_reduce.log --output profile.yaml"},
            {"Fit the engine to a result of `vllm bench serve`",
             "calibrate result.json --topology 8xH100-SXM --tp 8 --output profile.yaml"},
            {"Time our own engine on this host", "calibrate --backend cpu --output cpu.yaml"},
            {"Measure your running server, and set predictions beside it",
             "validate --endpoint http://localhost:8000 --launch 'vllm serve Qwen/Qwen3-32B -tp 2' --topology "
             "2xH100-SXM"},
            {"Score predictions against your own table", "validate --measurements measured.csv"},
            {"Calibrate on this host, then set predictions beside real runs", "validate --backend cpu"},
            {"What a name stands for", "topology --topology 8xH100-SXM --nodes 2"},
            {"Convert the output of `nvidia-smi topo -m`",
             "topology --topology topo.txt --gpu A100-PCIe-80GB --output node.yaml"},
            {"The names that --topology and --gpu take", "list gpus"},
            {"The hazard rules, for a script", "list hazards --json"}};
}

constexpr unsigned help_columns = 116;

std::string describe_setting(const SettingRow& row, Command command) {
    std::string text = row.info.repeats ? "repeatable; " : "";
    if (!row.syntax.choices.empty()) text += fmt::format("{}: ", fmt::join(row.syntax.choices, ", "));
    text += row.info.help;
    if (!row.info.default_text.empty()) text += fmt::format(" (default {})", row.info.default_text);
    if (!row.aliases.empty()) text += fmt::format(" (also --{})", fmt::join(row.aliases, ", --"));
    if (row.info.per_pool && row_of(row.prefill_form).info.commands.contains(command)) text += " [pool]";
    return text;
}

void add_pool_forms(boost::program_options::options_description& section) {
    const auto value = [](const char* name) {
        return boost::program_options::value<std::string>()->value_name(name);
    };
    section.add_options()("prefill-replicas", value("N"), "the prefill pool's replicas (default 1)")(
        "decode-replicas", value("N"), "the decode pool's (default 1)")(
        "prefill-X", value("VALUE"),
        "the prefill pool's own value of any flag X that is marked [pool]: --prefill-tp 4")(
        "decode-X", value("VALUE"), "the decode pool's: --decode-max-num-seqs 512, --decode-expert-parallel");
}

std::string describe_settings(Command command) {
    namespace po = boost::program_options;
    std::vector<std::string_view> titles;
    for (const SettingRow& row : setting_rows()) {
        if (row.info.commands.contains(command) && std::ranges::count(titles, row.info.section) == 0)
            titles.push_back(row.info.section);
    }
    po::options_description all(help_columns);
    for (const std::string_view title : titles) {
        po::options_description section(std::string(title), help_columns);
        if (title == setting::section::pools) add_pool_forms(section);
        for (const SettingRow& row : setting_rows()) {
            if (row.info.section != title || row.shared_form || !row.info.commands.contains(command)) continue;
            const std::string help = describe_setting(row, command);
            if (row.is_toggle()) {
                section.add_options()(row.name.c_str(), help.c_str());
            } else {
                section.add_options()(row.name.c_str(),
                                      po::value<std::string>()->value_name(std::string(row.syntax.placeholder)),
                                      help.c_str());
            }
        }
        all.add(section);
    }
    std::ostringstream text;
    text << all;
    return text.str();
}

}  // namespace

std::string overview() {
    std::string text =
        "rankcast predicts how fast a multi-GPU LLM deployment will run, and whether it will hang.\n\nUsage: "
        "rankcast COMMAND [FLAGS]\n\nCommands:\n";
    for (std::size_t index = 0; index < command_names.size(); ++index)
        text += fmt::format("  {:<11}{}\n", command_names.at(index), command_helps.at(index).summary);
    return text +
           "\n`rankcast COMMAND --help` lists a command's flags, with examples.\nExit status: 0 fine, 1 it would "
           "hang, fail or miss its targets, 2 bad input, 3 undecided.\n";
}

std::string help_for(Command command) {
    const std::string name = name_in(command_names, command);
    const CommandHelp& help = command_helps.at(static_cast<std::size_t>(command));
    std::string text = fmt::format("rankcast {0} {1}.\n{2}\nUsage: rankcast {0}{3} [FLAGS]\n{4}\nExamples:\n", name,
                                   help.summary, help.notes, help.operands, describe_settings(command));
    for (const Example& example : examples()) {
        if (example.arguments.starts_with(name + " "))
            text += fmt::format("  {}:\n    $ rankcast {}\n", example.purpose, example.arguments);
    }
    return text;
}

}  // namespace rankcast
