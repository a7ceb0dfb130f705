#include <fmt/format.h>

#include <filesystem>

#include "base/files.hpp"
#include "deployment/settings/table.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/program.hpp"

namespace rankcast::testing {
namespace {

void check_refused_and_kept(const std::string& command, const std::string& path) {
    const std::string before = read_file_bytes(path, limits::other_file_bytes);
    const Finished finished = run_shell("rankcast " + command);
    INFO(command << "\n" << finished.errors);
    CHECK(finished.status == 2);
    CHECK_THAT(finished.errors, has("would overwrite"));
    CHECK(read_file_bytes(path, limits::other_file_bytes) == before);
}

}  // namespace

TEST_CASE("no output of any command may be any of its inputs") {
    const ScratchFolder folder;
    // Whatever is read before the guard can run takes this text, and `--prefill-launch` needs the other line.
    const auto text_for = [](const SettingRow& input) {
        return input.id == setting::config ? "json: false\n" : "vllm serve Qwen/Qwen3-8B\n";
    };
    int pairs = 0;
    for (const std::string_view name : command_names) {
        const auto command = Field{std::string(name)}.choice<Command>(command_names);
        for (const SettingRow& output : setting_rows()) {
            if (output.syntax.file != ValueSyntax::File::written || !output.info.commands.contains(command))
                continue;
            for (const SettingRow& input : setting_rows()) {
                if (input.syntax.file != ValueSyntax::File::read || !input.info.commands.contains(command))
                    continue;
                const std::string path = folder.write("kept", text_for(input));
                std::string other =
                    input.id == setting::prefill_launch ? " --launch 'vllm serve Qwen/Qwen3-8B'" : "";
                // A server's settings need one, which the guard keeps from being asked anything.
                if (command == Command::validate) other += " --endpoint http://127.0.0.1:1";
                check_refused_and_kept(
                    fmt::format("{0} --{1} {3} --{2} {3}{4}", name, input.name, output.name, path, other), path);
                ++pairs;
            }
        }
    }
    CHECK(pairs > 100);
}

TEST_CASE("run keeps its request log and every file of its model") {
    const ScratchFolder folder;
    const std::string model = folder.path() + "/model";
    std::filesystem::copy(source_path("examples/tiny-model"), model);
    const std::string log = folder.write("r.csv", "input_length,output_length\n4,2\n");
    const std::string run = fmt::format("run --model {} --load-format dummy --requests {} ", model, log);
    check_refused_and_kept(run + "--trace-output " + log, log);
    for (const std::string& kept : {model + "/config.json", folder.write("model/model.safetensors", "weights")})
        check_refused_and_kept(fmt::format("{} --logits-output {}", run, kept), kept);

    // An earlier output may be replaced, even there.
    const std::string trace = folder.write("model/trace", "old");
    CHECK(result_of(run + "--trace-output " + trace).at("verdict") == "ok");
    CHECK(read_file_bytes(trace, limits::other_file_bytes) != "old");
}

TEST_CASE("check keeps each file of a folder of traces") {
    const ScratchFolder folder;
    const std::string trace =
        folder.write("rank0.jsonl",
                     read_file_bytes(source_path("examples/traces/crossed-sends.jsonl"), limits::other_file_bytes));
    check_refused_and_kept(fmt::format("check --trace {} --graph {}", folder.path(), trace), trace);
}

TEST_CASE("a file that only another file names is kept too") {
    const ScratchFolder folder;
    const std::string log = folder.write("r.csv", "input_length,output_length\n4,2\n");
    const std::string table =
        folder.write("t.csv", "model,topology,requests,metric,value\nQwen/Qwen3-8B,1xL40S,r.csv,duration,1\n");
    check_refused_and_kept(fmt::format("validate --measurements {} --csv {}", table, log), log);
}

}  // namespace rankcast::testing
