#include <fmt/format.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/program.hpp"

namespace rankcast::testing {
namespace {

using nlohmann::json;

const std::string llama = "meta-llama/Llama-3.1-8B-Instruct";
const std::string load = " --input-len 100:3000 --output-len 5:20 --num-prompts 24 ";

std::string launching(const std::string& text) {
    return " --launch " + shell_word(text) + " ";
}

/// Removes the one assumption that a launch line may add, and returns what it lists.
std::string take_ignored(json& result) {
    const std::string start = "Ignored in the launch line: ";
    json& assumptions = result.at("assumptions");
    for (std::size_t index = 0; index < assumptions.size(); ++index) {
        const std::string sentence = assumptions[index];
        if (!sentence.starts_with(start)) continue;
        assumptions.erase(index);
        return sentence.substr(start.size(), sentence.size() - start.size() - 1);
    }
    return "";
}

std::string ids_in(const json& result) {
    std::vector<std::string> ids;
    for (const json& finding : result.at("findings")) ids.push_back(finding.at("id"));
    return fmt::format("{}", fmt::join(ids, " "));
}

}  // namespace

TEST_CASE("each line of lines/ gives the JSON of its flags, but for the list of what it ignored") {
    const std::string engine = GENERATE("vllm", "sglang", "trtllm");
    const std::string all = read_text_file(source_path("tests/deployment/launch/lines/" + engine + ".txt"), 65536);
    int lines = 0;
    for (std::string_view rest = std::string_view(all).substr(all.find("flags:")); !rest.empty(); ++lines) {
        const std::string flags = fmt::format("--engine {} {}", engine, take_line(rest).substr(6));
        const std::string ignored(trimmed(take_line(rest).substr(8)));
        const std::string text(rest.substr(0, rest.find("\nflags:")));
        rest.remove_prefix(std::min(text.size() + 1, rest.size()));
        for (const std::string& command : {"simulate" + load, std::string("check ")}) {
            INFO(command << text);
            json launched = result_of(command + "--topology 8xH100-SXM" + launching(text));
            CHECK(take_ignored(launched) == ignored);
            CHECK(launched == result_of(fmt::format("{} --topology 8xH100-SXM {}", command, flags)));
        }
    }
    CHECK(lines >= 10);
}

TEST_CASE("every line that plan prints reproduces its layout's figures") {
    const ScratchFolder folder;
    const std::string renamed =
        folder.write("my org--a'b #c.json", read_text_file(source_path("examples/tiny-model/config.json"), 4096));
    const std::string every_flag =
        " --model Llama-3.2-1B --max-model-len 4096 --max-num-seqs 5 --max-num-batched-tokens 4500 "
        "--gpu-memory-utilization 0.7 --kv-cache-free-gpu-mem-fraction 0.5 --num-gpu-blocks-override 400 "
        "--max-kv-tokens 9000 "
        "--no-enable-prefix-caching --kv-cache-dtype fp8 --quantize-at-load --enforce-eager "
        "--disable-custom-all-reduce --env NCCL_P2P_DISABLE=1 --env HF_TOKEN=x ";
    std::string flags = GENERATE_COPY(
        "--engine vllm --admission no-evict --no-enable-chunked-prefill" + every_flag,
        "--engine sglang --no-enable-chunked-prefill" + every_flag,
        "--engine trtllm --admission preempt --enable-chunked-prefill" + every_flag,
        "--engine reference" + every_flag,
        std::string("--model Mixtral-8x7B-v0.1 --weight-dtype int4 --engine-version 0.6.3 --max-model-len 4096"),
        std::string("--model Llama-3.2-1B --engine sglang --engine-version 0.5 --enforce-eager "
                    "--max-num-batched-tokens 512"),
        std::string("--engine trtllm --engine-version 0.9 --max-model-len 4096 --model "));
    // Catch keeps the values of the first pass, whose folder is gone by now.
    if (flags.ends_with("--model ")) flags += shell_word(renamed);
    const std::string shared = load + "--topology 2xL40S --nodes 2 --max-concurrency 8 ";
    const json layouts = result_of("plan" + shared + flags).at("layouts");
    int reproduced = 0;
    for (const json& layout : layouts) {
        INFO(layout.at("launch"));
        const std::string line = launching(layout.at("launch"));
        const std::string by_flags =
            fmt::format(" --tp {} --pp {} --dp {} --groups {} --enable-expert-parallel={} ", layout.at("tp").dump(),
                        layout.at("pp").dump(), layout.at("dp").dump(), layout.at("groups").dump(),
                        layout.at("expert_parallel").dump());
        const json simulated = result_of(fmt::format("simulate {} {}", shared, line));
        json expected = result_of(fmt::format("simulate {} {} {}", shared, flags, by_flags));
        for (const char* key : {"assumptions", "findings"}) expected[key] = simulated.at(key);
        CHECK(simulated == expected);
        CHECK(simulated.at("verdict") == layout.at("verdict"));
        if (!layout.at("simulated_whole")) continue;
        for (const char* key : {"output_throughput", "p99_ttft_ms", "p99_tpot_ms"})
            CHECK(simulated.at(key) == layout.at(key));
        ++reproduced;
    }
    CHECK(reproduced >= 3);
}

TEST_CASE("a shell runs a printed line as one command, whatever is in its comment") {
    const ScratchFolder folder;
    const std::string model =
        folder.write("a--b\necho ran.json", read_text_file(source_path("examples/tiny-model/config.json"), 4096));
    const std::string engine = GENERATE("vllm", "sglang", "trtllm");
    const std::string line =
        result_of(
            fmt::format(
                "plan {} --topology 1xL4 --engine {} --model {} --env HF_TOKEN=x --env 'GLOO_SOCKET_IFNAME=$(y) z'",
                load, engine, shell_word(model)))
            .at("layouts")
            .at(0)
            .at("launch");
    const std::string script =
        "cd " + folder.path() +
        "; HF_TOKEN=mine; show() { printf '<%s>' \"$HF_TOKEN\" \"$GLOO_SOCKET_IFNAME\" \"$@\"; }\n"
        "vllm() { show \"$2\"; }; python() { show \"$4\"; }; trtllm-serve() { show \"$1\"; }\n" +
        line;
    CHECK(run_shell("bash -c " + shell_word(script)).output == "<mine><$(y) z><a/b\necho ran>");
}

TEST_CASE("plan keeps a line's layout flags fixed, and gives its warnings once") {
    const json planned =
        result_of("plan --topology 4xL40S" + load + launching("vllm serve " + llama + " -tp 2 --lora-modules a=b"));
    CHECK(ids_in(planned) == "lora-not-modelled");
    REQUIRE(planned.at("layouts").size() == 3);
    for (const json& layout : planned.at("layouts")) {
        CHECK(layout.at("tp") == 2);
        CHECK(ids_in(layout).empty());
    }
}

TEST_CASE("warnings reach simulate and check, also where the layout fails") {
    const std::string command = GENERATE_COPY(std::string("check "), "simulate" + load);
    const auto ids = [&](const std::string& line, const std::string& more = "") {
        return ids_in(result_of(command + "--topology 4xH100-SXM " + more + launching(line)));
    };
    CHECK(ids("vllm serve " + llama + " --lora-modules a=b") == "lora-not-modelled");
    CHECK(ids("vllm serve " + llama + " --lora-modules a=b -tp 8") == "too-few-gpus lora-not-modelled");
    CHECK(ids("vllm serve " + llama + " -tp 4 -pp 2 --nnodes 2").empty());
    CHECK(ids("vllm serve " + llama + " -tp 2 -pp 2 --nnodes 2") == "placement-not-modelled");
    CHECK(ids("vllm serve " + llama + " -tp 4 -pp 2 --nnodes 2", "--nodes 1").starts_with("too-few-gpus"));
}

TEST_CASE("a line gives way to the flags or keys beside it, and the command line overrides the file") {
    const ScratchFolder folder;
    folder.write("job/serve.yaml",
                 "\xEF\xBB\xBF# ours\r\nmodel: " + llama + "\r\ntensor-parallel-size: 2\r\npp: 2\r\n");
    folder.write("job/serve.sh", "vllm serve --config serve.yaml -tp 4\n");
    const std::string config = folder.write("job.yaml", "launch: job/serve.sh\ntopology: 8xH100-SXM\npp: 1\n");
    const auto layout = [&](const std::string& flags) {
        const json result = result_of("simulate" + load + "--config " + config + flags);
        return std::pair<int, int>(result.at("tp"), result.at("pp"));
    };
    CHECK(layout("") == std::pair(4, 1));
    CHECK(layout(" --tp 8") == std::pair(8, 1));
    CHECK(layout(" --launch " + folder.path() + "/job/serve.yaml") == std::pair(2, 2));
    CHECK(layout(launching("vllm serve $MODEL -tp $(nproc)") + "--tp 2 --model " + llama) == std::pair(2, 1));

    const std::string base = "simulate --topology 1xH100-SXM" + load;
    json other = result_of(base + launching("docker run --gpus all vllm/vllm-openai:v0.6.3 " + llama + " -q fp8") +
                           "--engine trtllm --weight-dtype int4");
    CHECK(other == result_of(base + "--engine trtllm --weight-dtype int4 --model " + llama));
}

TEST_CASE("a command without --launch ignores that key of a config file") {
    const ScratchFolder folder;
    const std::string config = folder.write("job.yaml", "launch: not a launch line\nmodel: absent\n");
    CHECK_THAT(run_shell("rankcast run --config " + config).errors, has("absent"));
}

TEST_CASE("--quantization leaves a quantised checkpoint as it is, and a server's folder stands for its namesake") {
    const ScratchFolder folder;
    json config = json::parse(read_text_file(source_path("examples/tiny-model/config.json"), 4096));
    config["quantization_config"] = {{"quant_method", "fp8"}, {"activation_scheme", "static"}};
    folder.write("fp8/config.json", config.dump());
    const std::string base = "simulate --topology 1xH100-SXM" + load;
    CHECK(result_of(base + launching("vllm serve " + folder.path() + "/fp8 -q fp8")) ==
          result_of(base + "--model " + folder.path() + "/fp8"));
    const json named = result_of(base + launching("vllm serve /absent/Llama-3.1-8B-Instruct/"));
    CHECK(named.at("model") == llama);
    CHECK_THAT(named.at("assumptions").dump(), has("assumes that it holds"));
}

TEST_CASE("the line is never run, and a value that only running it would give is refused where it matters") {
    const ScratchFolder folder;
    const std::string touch = "touch " + folder.path() + "/ran";
    const auto check = [&](const std::string& line, const std::string& flags = "") {
        return run_shell("N=2 rankcast check --topology 2xH100-SXM " + flags + launching(line));
    };
    const std::string serve = "vllm serve " + llama;
    CHECK(check(fmt::format("{0}; IP=$({0}) {1} --host `{0}` > {2}/ran", touch, serve, folder.path())).status == 0);
    CHECK_THAT(check(serve + " -tp $N").errors, has("$N is not known") && has("give --tp"));
    const std::string visible = fmt::format("CUDA_VISIBLE_DEVICES=$({}) {}", touch, serve);
    CHECK_THAT(check(visible).errors, has("give --env CUDA_VISIBLE_DEVICES=VALUE"));
    CHECK(check(visible, "--env CUDA_VISIBLE_DEVICES=1").status == 0);
    CHECK_THAT(check("GLOO_SOCKET_IFNAME=$IFACE " + serve + " -tp 4 --nnodes 2").output,
               has("gloo-on-loopback: needs --env GLOO_SOCKET_IFNAME=VALUE"));
    CHECK_FALSE(path_exists(folder.path() + "/ran"));
}

TEST_CASE("limits mean what they mean to the line's own engine") {
    const auto simulated = [](const std::string& line, const std::string& flags = load) {
        return result_of("simulate --topology 2xH100-SXM" + flags + launching(line));
    };
    const std::string sglang = "sglang serve --model-path Llama-3.1-70B --tp 2 --mem-fraction-static 0.87";
    const json uncapped = simulated(sglang);
    const json& memory = uncapped.at("memory").at(0);
    // The share is of what CUDA and NCCL leave free, which is a GiB or two less than the whole.
    CHECK(memory.at("weights").get<double>() + memory.at("kv_cache").get<double>() ==
          Approx(0.87 * (memory.at("capacity").get<double>() - 1.5 * (1 << 30))).epsilon(0.007));
    CHECK(simulated(sglang + " --max-total-tokens 8000").at("kv_cache_tokens") == 8000);
    CHECK(simulated(sglang + " --max-total-tokens 9M").at("kv_cache_tokens") == uncapped.at("kv_cache_tokens"));

    const std::string long_prompts = " --input-len 9000 --num-prompts 2";
    CHECK(ids_in(simulated("trtllm-serve " + llama, long_prompts)) == "prompt-past-budget requests-refused");
    for (const char* cure : {" --max_num_tokens 9000", " --enable_chunked_prefill"})
        CHECK(ids_in(simulated("trtllm-serve " + llama + cure, long_prompts)).empty());
}

TEST_CASE("plan goes on without a flag that the release lacks, and says so") {
    const std::string line = launching("vllm serve " + llama + " --swap-space 4 --port 9 -tp 2 -pp 2");
    CHECK(result_of("check --topology 2xL40S --nodes 2" + line).at("verdict") == "fails");
    const json planned = result_of("plan --topology 2xL40S --nodes 2 --max-concurrency 2" + load + line);
    CHECK(ids_in(planned) == "removed-launch-flag ranks-past-node");
    const std::string printed = planned.at("layouts").at(0).at("launch");
    CHECK_THAT(printed, has("--port 9") && has("--nnodes 2") && !has("--swap-space"));
    CHECK(result_of("check --topology 2xL40S --nodes 2" + launching(printed)).at("verdict") == "ok");
}

TEST_CASE("--this-host reads the limits and the variables that matter, says so, and gives way to flags") {
    const std::string check =
        "rankcast check --json --model Llama-3.1-70B --topology 8xMI300X --tp 8 "
        "--engine-version 0.6.3 --this-host";
    const auto on_host = [&](const std::string& variables, const std::string& flags) {
        return run_shell(fmt::format("ulimit -Sn 1000 && env -i PATH=\"$PATH\" {} {} {}", variables, check, flags))
            .json();
    };
    const json limited = on_host("container=podman HF_TOKEN=S3CRET EDITOR=vi NCCL_CUMEM_ENABLE=0", "");
    CHECK_THAT(ids_in(limited), has("hipblaslt-open-files"));
    const std::string shm_mebibytes(trimmed(run_shell("echo $(($(stat -f -c '%b * %S' /dev/shm) >> 20))").output));
    CHECK(limited.at("assumptions").back() == "Read from this host, for every node: --open-files 1000 --shm-size " +
                                                  shm_mebibytes + "m --container true --env NCCL_CUMEM_ENABLE=0");
    CHECK_THAT(ids_in(on_host("TORCH_BLAS_PREFER_HIPBLASLT=0", "")), !has("hipblaslt"));
    CHECK_THAT(on_host("CUDA_VISIBLE_DEVICES=GPU-1f,GPU-a0", "").dump(), has("CUDA_VISIBLE_DEVICES=0,1"));

    const json overridden =
        on_host("CUDA_VISIBLE_DEVICES=0",
                "--open-files 131072 --shm-size 8g --container false --env CUDA_VISIBLE_DEVICES=0,1,2,3,4,5,6,7");
    CHECK(ids_in(overridden).empty());
    CHECK_THAT(overridden.at("assumptions").back().dump(), has("Nothing was read"));
    const json contained = on_host("CUDA_VISIBLE_DEVICES=0", launching("docker run --ipc host vllm/vllm-openai m"));
    CHECK(contained.at("assumptions").back() ==
          "Read from this host, for every node: --shm-size " + shm_mebibytes + "m");
}

TEST_CASE("--this-host reads a variable that only the user's own rule tests, and hides a secret one") {
    const ScratchFolder folder;
    const std::string rules = folder.write(
        "rules.yaml",
        "version: 1\nrules:\n- {id: ours, severity: warning, versions: any, when: {env.SITE_TOKEN: {given: true}}, "
        "message: 'It is {env.SITE_TOKEN}', fix: unset it, source: 'https://example.com'}");
    const std::string output =
        run_shell("SITE_TOKEN=S3CRET rankcast check --this-host --model Llama-3.2-1B --topology 1xL4 --hazards " +
                  rules)
            .output;
    CHECK_THAT(output, has("It is (hidden)") && !has("S3CRET"));
}

}  // namespace rankcast::testing
