#include <fmt/format.h>

#include "tests/deployment/launch/described.hpp"
#include "tests/support/catch.hpp"

namespace rankcast::testing {
namespace {

LaunchDescription described(const std::string& text, const std::string& config = "") {
    return describe_launch({text, "line"}, config.empty() ? machine_with() : machine_with({{"*", config}}));
}

std::string settings_in(const std::string& text, const std::string& config = "") {
    return settings_of(described(text, config));
}

}  // namespace

TEST_CASE("a line reads the same however it was pasted") {
    const std::string text = GENERATE(
        "$ A=1 vllm serve m -tp 2", "(env) me@box:~/work$ A=1 vllm serve m -tp 2",
        "root@box:/# A=1 vllm serve m -tp 2", "A=1 vllm serve m \\\r\n  -tp 2\r\n", "A=1 vllm serve m \\\r  -tp 2",
        "A=1 vllm serve m \\  \n  -tp 2", "$ A=1 vllm serve m \\\n> -tp 2", "A=1 vllm serve m \\ -tp 2",
        "A=1 vllm serve m\xC2\xA0-tp 2", "```bash\nA=1 vllm serve m -tp 2\n```",
        "A=1 nohup vllm serve m -tp 2 > log 2>&1 &", "A=1 vllm serve m -tp 2 &>log",
        "A=1 vllm serve m -tp 2 |& tee log", "export A=1 && vllm serve m -tp=2",
        "A=1; export A; N=2; exec /opt/bin/vllm serve m -tp $N", "set -a\nA=1\nvllm serve m -tp ${N:-2}",
        "B=1 env -u B A=1 uv run vllm serve m -tp 2", "B=1 sudo -u vllm A=1 vllm serve m -tp 2",
        "A=1 sudo -E vllm serve m -tp 2", "export A=1 B=1; unset B; bash -lc 'vllm serve m -tp 2'",
        "F='-tp 2'; A=1 vllm serve m $F", "A=1 vllm serve -tp 4 --trust-remote-code m --tensor-parallel 2",
        "A=1 vllm serve m -tp 2 &\nuntil curl localhost:8000; do sleep 1; done");
    INFO(text);
    CHECK(settings_in(text) == "tp=2 A=1");
    CHECK(described(text).settings.known.at("model").text == "m");
}

TEST_CASE("each engine's own counting is translated") {
    const auto [text, settings] = GENERATE(table<std::string, std::string>({
        {"vllm serve m --max-model-len 32k --max-num-batched-tokens 2K",
         "max-model-len=32000 max-num-batched-tokens=2048"},
        {"vllm serve m --max-model-len 25.6k", "max-model-len=25600"},
        {"vllm serve m --max-model-len 1.5K",
         "max-model-len=1.5K"},  // for the setting's reader to refuse, as vLLM does
        {"vllm serve m -dp 4 --data-parallel-rank 1", "dp=1"},
        {"python -m sglang_router.launch_server --model-path m --dp-size 2", "dp=2 routing=cache-aware"},
        {R"(echo -e "max_batch_size: 4\nmax_seq_len: 99" > c.yml; trtllm-serve m --config c.yml)",
         "max-model-len=99 max-num-seqs=4"},
        {"cat > c.yml <<E\nmax_batch_size: 4\nE\ndocker run --ipc host -v $PWD:/w i trtllm-serve m --config "
         "/w/c.yml",
         "container=true max-num-seqs=4"},
        {"podman run --ipc host --device nvidia.com/gpu=1 --device nvidia.com/gpu=3 my-vllm-openai:local m",
         "container=true CUDA_VISIBLE_DEVICES=1,3"},
        {"vllm serve m --block-size 32 --num-gpu-blocks-override 100", "block-size=32 num-gpu-blocks-override=100"},
        {"vllm serve m --kv-cache-memory-bytes 2G --dtype half --kv-cache-dtype auto --max-model-len -1",
         "dtype=float16 kv-cache-memory-bytes=2147483648 max-model-len=-1"},
        {"vllm serve m --hf-overrides.rope_scaling.factor 4 --hf-overrides.name x",
         R"(hf-overrides={"name": "x", "rope_scaling": {"factor": 4}})"},
        {R"(vllm serve m --rope-scaling '{"factor": 4}' --hf-overrides '{"a": 1}')",
         R"(hf-overrides={"rope_scaling": {"factor": 4}, "a": 1})"},
        {"trtllm-serve m --set model_kwargs.num_hidden_layers=2", R"(hf-overrides={"num_hidden_layers": 2})"},
        {"vllm serve m --eplb-config.num_redundant_experts 8 -dcp 2",
         "decode-context-parallel-size=2 num-redundant-experts=8"},
        {R"(vllm serve m -cc '{"cudagraph_capture_sizes": [1, 8]}')", "cudagraph-capture-sizes=1,8"},
        {"vllm serve m --cuda-graph-sizes 64", "max-cudagraph-capture-size=64"},
        {"sglang serve m --lora-paths a b --max-loras-per-batch 2 --page-size 64",
         "block-size=64 enable-lora=true max-loras=2"},
        {"vllm serve m -dp 4", "dp=4 routing=least-loaded"},
        {"VLLM_ALL2ALL_BACKEND=pplx vllm serve m", ""},
        {"vllm serve m --disable-prefix-caching --enable-chunked-prefill False --no-enforce-eager",
         "enable-chunked-prefill=false enable-prefix-caching=false enforce-eager=false"},
        {"sglang serve m --context-length 32Ki --max-total-tokens 16k", "max-kv-tokens=16000 max-model-len=32768"},
        {"sglang serve m --tp 8 --dp 2", "dp=2 tp=8"},
        {"sglang serve m --tp 8 --dp 2 --enable-dp-attention --max-running-requests 64 --chunked-prefill-size 8192",
         "dp=2 max-num-batched-tokens=4096 max-num-seqs=32 tp=4"},
        {"sglang serve m --tp 8 --attn-dp-size 4", "dp=4 tp=2"},
        {"sglang serve m --tp 2 --attn-dp-size 2 --chunked-prefill-size -1 --max-prefill-tokens 900",
         "dp=2 enable-chunked-prefill=false max-num-batched-tokens=900 tp=1"},
        {"vllm serve moe -dp 4 --data-parallel-rank 1", "couple-replicas=true dp=4"},
        {"vllm serve moe # rankcast: --dp 4", "dp=4"},
        {"VLLM_ALL2ALL_BACKEND=deepep_high_throughput vllm serve m --all2all-backend pplx",
         "expert-exchange=all-to-all"},
        {"sglang serve moe --tp 4 --dp 2 --ep 4", "dp=2 tp=4"},
        {"sglang serve moe --tp 4 --moe-a2a-backend deepep",
         "enable-expert-parallel=true expert-exchange=all-to-all tp=4"},
        {"sglang serve m --tp 4 --ep 4 --moe-a2a-backend deepep", "tp=4"},
        {"sglang serve m --speculative-num-steps 3", ""},
        {"sglang serve m --speculative-algo DFLASH --speculative-num-steps 3 --speculative-draft-model d", ""},
        {"vllm serve m -sc.model org/EAGLE-head -sc.num_speculative_tokens 2",
         "num-speculative-tokens=2 speculative-method=eagle speculative-model=org/EAGLE-head"},
        {R"(vllm serve m -sc "{\"method\": \"ngram\", \"num_speculative_tokens\": \"$N\"}")",
         "speculative-method=ngram num-speculative-tokens?$N"},
        {"trtllm-serve m --tp_size 4 --enable_attention_dp --max_batch_size 64", "dp=4 max-num-seqs=64 tp=1"},
        {"vllm serve m -tp $N --kv-cache-dtype \"$(cat kind)\" --port $PORT", "kv-cache-dtype?$(...) tp?$N"},
    }));
    CHECK(settings_in(text) == settings);
}

TEST_CASE("a container's limits, variables and GPUs are the server's, and the host's are not") {
    const auto [flags, settings] = GENERATE(table<std::string, std::string>({
        {"", "container=true shm-size=64m"},
        {"--shm-size 1g --ipc host", "container=true"},
        {"-v /dev/shm:/dev/shm", "container=true"},
        {"-dit -p8000:8000 --shm-size=8g --ulimit nofile=1024:4096 --ulimit memlock=-1",
         "container=true open-files=1024 shm-size=8g"},
        {"--ipc=host -e A -eB=2 --env=C=3 --env D", "container=true A=1 B=2 C=3 D?$D"},
        {"--ipc=host --gpus 2", "container=true CUDA_VISIBLE_DEVICES=0,1"},
        {"--ipc=host --gpus device=2", "container=true CUDA_VISIBLE_DEVICES=2"},
        {"--ipc=host --gpus '\"device=6,4,5\"' -e CUDA_VISIBLE_DEVICES=2,0",
         "container=true CUDA_VISIBLE_DEVICES=6,4"},
        {"--ipc=host -e NVIDIA_VISIBLE_DEVICES=3", "container=true CUDA_VISIBLE_DEVICES=3"},
    }));
    CHECK(settings_in("ulimit -n 99; A=1 Z=1 docker run " + flags + " vllm/vllm-openai:latest --model m") ==
          settings);
}

TEST_CASE("a path in a container is found through its mounts") {
    const auto model_of = [](const std::string& flags, const std::string& path) {
        return described("docker run " + flags + " vllm/vllm-openai " + path).settings.known.at("model").text;
    };
    CHECK(model_of("-v ~/all:/models -v /big/:/models/big/:ro", "/models/small") == "/home/me/all/small");
    CHECK(model_of("-v ~/all:/models -v /big:/models/big/:ro", "/models/big/x") == "/big/x");
    CHECK(model_of("--mount type=bind,src=/a,dst=/b -w /b", "./x") == "/a/x");
    CHECK(model_of("-v /a:/model", "/models/x") == "/models/x");
}

TEST_CASE("a flag that would change the answer gives its feature's warning, and one that is off gives none") {
    const auto [text, id] = GENERATE(table<std::string, std::string>({
        {"vllm serve moe -ep --enable-eplb --eplb-config.window_size 5", "expert-placement-not-modelled"},
        {"python -m sglang.launch_server --model-path moe --enable-single-batch-overlap",
         "batch-overlap-not-modelled"},
        {"vllm serve moe -ep --all2all-backend deepep_v2", "expert-exchange-not-modelled"},
        {"vllm serve m --no-enable-expert-parallel --cpu-offload-gb 0 --dtype half", ""},
        {"vllm serve m --speculative-config '{\"method\": \"suffix\", \"other\": 1}'", "speculation-not-modelled"},
        {"vllm serve m --speculative_config.method ngram -sc.quantization fp8", "draft-options-not-modelled"},
        {"vllm serve m --kv-transfer-config.kv_connector OffloadingConnector", "prefix-cache-tiers-not-modelled"},
        {"vllm serve m --async-scheduling-depth 3", "scheduling-not-modelled"},
        {"vllm serve m -O3 -cc.mode=0", "kernels-not-modelled"},
        {"vllm serve m -q lut_b_moe", "quantization-not-modelled"},
        {"vllm serve m --lora-modules a=b", "lora-not-modelled"},
        {"sglang serve m --enable-mis", "unknown-launch-flag"},
        {"VLLM_ALL2ALL_BACKEND=pplx vllm serve m", "removed-launch-flag"},
        {"sglang serve moe --tp 8 --ep 4", "expert-parallel-not-modelled"},
        {"sglang serve moe --tp 4 --dp 2 --ep 4", "expert-parallel-not-modelled"},
        {"sglang serve moe --tp 4 --dp 2 --enable-dp-attention --ep 4", ""},
        {"sglang serve moe --tp 8 --dp 2 --attn-dp-size 4", "replicas-of-attention-groups"},
        {"sglang serve m --ep 1 --enable-dp-attention", ""},
        {"sglang serve m --tp 2 --dp 2 --enable-dp-attention", "attention-replicas-not-modelled"},
        {"sglang serve m --enable-hierarchical-cache --hicache-storage-backend file",
         "prefix-cache-tiers-not-modelled"},
        {"sglang serve m --speculative-algo EAGLE --speculative-eagle-topk 4", "draft-options-not-modelled"},
        {"sglang serve m --speculative-algo NGRAM", "draft-options-not-modelled"},
        {"sglang serve m --load-balance-method total_tokens", "routing-not-modelled"},
        {"sglang serve m --encoder-only", "disaggregation-not-modelled"},
        {"trtllm-serve moe --tp_size 8 --ep_size 4", "expert-parallel-not-modelled"},
        {"trtllm-serve m --set speculative_config.decoding_type=PARD", "speculation-not-modelled"},
        {"docker run --gpus all --env-file vars vllm/vllm-openai m", "container-not-modelled"},
        {"docker run --gpus device=GPU-3a2b vllm/vllm-openai m", "placement-not-modelled"},
    }));
    INFO(text);
    std::string ids;
    for (const Finding& warning : described(text).warnings) ids += warning.id;
    CHECK(ids == id);
}

TEST_CASE("a line overrides its config file, with a warning where releases differ in that") {
    CHECK(settings_in("vllm serve m -tp 4 --config c.yaml", "tensor_parallel_size: 2\nmax-num-seqs: 9\nhost:") ==
          "max-num-seqs=9 tp=4");
    const std::string line = "trtllm-serve m --tp_size 4 --config c.yaml";
    CHECK(settings_in(line, "tensor_parallel_size: 2") == "tp=4");
    CHECK(described(line, "tensor_parallel_size: 2").warnings.at(0).id == "config-precedence-not-modelled");
    CHECK(described(line, "tensor_parallel_size: 4").warnings.empty());
}

TEST_CASE("what is ignored is listed, with variables that never reach the server") {
    const std::vector<std::string> ignored =
        described("nvidia-smi\nNCCL_P2P_DISABLE=1\nP=80\nvllm serve m --port $P --api-key a b").ignored;
    CHECK(ignored == std::vector<std::string>{"--port", "--api-key",
                                              "NCCL_P2P_DISABLE (it does not reach the server)",
                                              "1 other command"});
}

TEST_CASE("what could be misread is refused, with its cause and line") {
    const auto [text, message] = GENERATE(table<std::string, std::string>({
        {"vllm serve m\n  -tp 2", "line:2: a command starts with the flag '-tp'"},
        {"vllm serve m \\ # two\n  -tp 2", "line:2: a command starts with the flag"},
        {"vllm serve m --port 1 $MORE", "the value of $MORE is not known"},
        {"vllm serve m --served-model-name a \"$@\"", "the value of $@ is not known"},
        {"vllm serve m `cat flags`", "the value of $(...) is not known"},
        {"docker run $OPTIONS vllm/vllm-openai m", "the value of $OPTIONS is not known"},
        {"vllm serve m -tp", "-tp has no value"},
        {"vllm serve m --port -tp 2", "--port has no value"},
        {"vllm serve m tp 2", "belongs to no flag"},
        {"vllm serve m '-tp 2'", "joined to what follows it"},
        {"vllm serve m --enforce-eager=maybe", "neither true nor false"},
        {"vllm serve m -tp 2 <more flags>", "placeholder"},
        {"true\nvllm serve 'm\n", "line:2: a quote is never closed"},
        {"cat > c <<EOF\na: 1\nvllm serve m", "a here-document is never closed"},
        {"vllm serve a & vllm serve b", "it has 2 servers"},
        {"echo vllm serve m", "no command in it starts"},
        {"vllm bench serve --model m", "no command in it starts"},
        {"trtllm-serve disaggregated -c d.yaml", "proxy"},
        {"sglang serve m --tp 4 --dp 3 --enable-dp-attention", "3 groups cannot share 4 GPUs"},
        {"sglang serve moe --tp 4 --ep 3", "does not divide the 4 ranks"},
        {"vllm serve m --speculative-config $DRAFTS", "the value of $DRAFTS is not known"},
        {R"(vllm serve m -sc "{\"method\": \"ngram\", $N}")", "the value of $N is not known"},
        {"vllm serve m --speculative-config ngram", "keys and values are expected"},
        {"vllm serve m --config absent.yaml", "there is no file 'absent.yaml'"},
        {"jobs:\n  llm: {image: vllm}", "no key in this YAML"},
        {"model: a\nmodel: b", "line:2: 'model' is given twice"},
        {"model: a\n---\nport: 1", "2 YAML documents"},
        {"sglang serve $MORE --model-path m", "the value of $MORE is not known"},
        {"vllm serve a --model b", "name the model once"},
        {"model: [a", "not valid YAML"},
    }));
    const std::string line = text;
    CHECK_THAT(refusal_of([&] { described(line); }), has(message));
}

TEST_CASE("input past a limit is refused") {
    const std::string text =
        GENERATE(as<std::string>(), "vllm serve " + repeated("m", 70'000), "vllm serve m" + repeated(" -ep", 2100),
                 "A=xx;" + repeated("A=$A$A;", 60), repeated("docker run i ", 12) + "vllm serve m",
                 "A='bash -c \"$A\"'; export A; bash -c \"$A\"", "model: m\na: &a {b: *a}",
                 "model: m\na: &a " + repeated("x", 40'000) + "\nb: {c: *a, d: *a}");
    CHECK_THAT(refusal_of([&] { described(text); }), has("past the limit"));
}

TEST_CASE("a typographic dash is refused, even where it could pass for a value") {
    for (const char* flag : {"--served-model-name", "--api-key", "--port", "--unheard-of"})
        CHECK_THAT(refusal_of([&] { described(fmt::format("vllm serve m {} a \u2013tp 4", flag)); }), has("dash"));
}

}  // namespace rankcast::testing
