#include "base/text.hpp"
#include "tests/deployment/launch/described.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/program.hpp"

namespace rankcast::testing {
namespace {

/// `container` and `rest` are keys in YAML's flow style.
std::string pod_spec(const std::string& container, const std::string& rest = "hostIPC: true") {
    return fmt::format("{{containers: [{{name: main, image: vllm/vllm-openai, {}}}], {}}}", container, rest);
}

std::string object(const std::string& kind, const std::string& name, const std::string& spec) {
    return fmt::format("---\napiVersion: v1\nkind: {}\nmetadata: {{name: {}}}\nspec: {}\n", kind, name, spec);
}

std::string workload(const std::string& kind, const std::string& name, int replicas, const std::string& arguments,
                     int gpus) {
    const std::string container =
        fmt::format("command: [sh, -c, {}], resources: {{limits: {{nvidia.com/gpu: {}}}}}",
                    nlohmann::json("vllm serve " + arguments).dump(), gpus);
    const std::string pod = fmt::format("{{spec: {}}}", pod_spec(container));
    if (kind != "LeaderWorkerSet")
        return object(kind, name, fmt::format("{{replicas: {}, template: {}}}", replicas, pod));
    return object(
        kind, name,
        fmt::format("{{replicas: {}, leaderWorkerTemplate: {{size: 2, workerTemplate: {}}}}}", replicas, pod));
}

Finished checked(const std::string& text, const std::string& flags = "") {
    const ScratchFolder folder;
    return run_shell(fmt::format("rankcast check --json --topology 8xH100-SXM --launch {} {}",
                                 folder.write("file", text), flags));
}

/// The verdict, the findings, and then TP x PP x DP and the GPUs.
std::string outline(const std::string& text, const std::string& flags = "") {
    const Finished run = checked(text, flags);
    if (run.status == 2) return run.errors;
    const nlohmann::json result = run.json();
    std::string words = result.at("verdict");
    for (const nlohmann::json& finding : result.at("findings")) words += " " + finding.at("id").get<std::string>();
    if (result.at("verdict") == "fails") return words;
    return fmt::format("{} {}x{}x{} {}", words, result.at("tp").dump(), result.at("pp").dump(),
                       result.at("dp").dump(), result.at("gpus").dump());
}

const std::string config_map =
    "---\nkind: ConfigMap\nmetadata: {name: ours}\ndata: {TP: '4', c.yaml: 'max-num-seqs: 9', go.sh: 'vllm serve m "
    "-pp 2'}\n";

}  // namespace

TEST_CASE("a pod's command, variables and files are the server's") {
    const std::string mounted = "hostIPC: true, volumes: [{name: v, configMap: {name: ours}}]";
    const auto [container, settings] = GENERATE(table<std::string, std::string>({
        {"args: [m, -tp, 2]", "tp=2"},
        {"args:\u00A0[m, -tp, 2]", "tp=2"},
        {"command: [vllm, serve], args: [m, -tp, $(B)], env: [{name: A, value: '2'}, {name: B, value: $(A)}]",
         "tp=2 A=2 B=2"},
        {"args: [m], env: [{name: A, value: $$(B)}, {name: NVIDIA_VISIBLE_DEVICES, value: '1'}]", "A=$(B)"},
        {"command: [bash, -c], args: ['vllm serve m -tp $((N * 2)) --host $(hostname)'], env: [{name: N, value: "
         "'2'}]",
         "tp=4 N=2"},
        {"args: [m, -tp, $(X_TP)], envFrom: [{prefix: X_, configMapRef: {name: ours}}, {secretRef: {name: s}}]",
         "tp=4 X_TP=4"},
        {"args: [m, -tp, $(T)], env: [{name: T, valueFrom: {configMapKeyRef: {name: ours, key: TP}}}]", "tp=4 T=4"},
        {"args: [m, -tp, $(T)], env: [{name: T, valueFrom: {secretKeyRef: {name: s, key: TP}}}]", "tp?$T T?$T"},
        {"args: [m, --config, /etc/v/c.yaml], volumeMounts: [{name: v, mountPath: /etc/v}]", "max-num-seqs=9"},
        {"command: [/go.sh], volumeMounts: [{name: v, mountPath: /go.sh, subPath: go.sh}]", "pp=2"},
    }));
    INFO(container);
    CHECK(settings_on(machine_with(), object("Pod", "p", pod_spec(container, mounted)) + config_map) ==
          "container=true " + settings);
}

TEST_CASE("a pod's /dev/shm is 64 MiB, its volume's size, or not known") {
    const std::string mounts = "args: [m], volumeMounts: [{name: v, mountPath: /dev/shm}]";
    const auto shm_of = [](const std::string& container, const std::string& volume) {
        return settings_on(machine_with(),
                           object("Pod", "p", pod_spec(container, "volumes: [{name: v, " + volume + "}]")));
    };
    CHECK(shm_of("args: [m]", "emptyDir: {medium: Memory}") == "container=true shm-size=64m");
    CHECK(shm_of(mounts, "emptyDir: {medium: Memory, sizeLimit: 2Gi}") == "container=true shm-size=2147483648");
    CHECK(shm_of(mounts + ", resources: {limits: {memory: 1G}}", "emptyDir: {medium: Memory, sizeLimit: 2Gi}") ==
          "container=true shm-size=1000000000");
    CHECK(shm_of(mounts, "emptyDir: {medium: Memory}") == "container=true");
    CHECK(shm_of(mounts, "hostPath: {path: /dev/shm}") == "container=true");
    CHECK(outline(object("Pod", "p", pod_spec("args: [Qwen/Qwen3-8B, -tp, 2]", "volumes: []"))) ==
          "fails shm-refused");
}

TEST_CASE("replicas, groups and GPU limits make the layout") {
    const std::string on_nodes = " --nnodes 2 --node-rank ${LWS_WORKER_INDEX:-${HOSTNAME##*-}}";
    const auto [text, expected] = GENERATE_COPY(table<std::string, std::string>({
        {workload("Deployment", "a", 3, "Qwen/Qwen3-8B -tp 2", 2), "ok 2x1x3 6"},
        {workload("Deployment", "a", 1, "Qwen/Qwen3-8B -tp 4", 2), "fails gpu-limit"},
        {workload("Job", "a", 1, "Qwen/Qwen3-8B", 16), "fails gpu-limit"},
        {workload("Deployment", "a", 2, "Qwen/Qwen3-30B-A3B -tp 2 -ep", 2), "ok 2x1x1 4"},
        {workload("StatefulSet", "a", 2, "Qwen/Qwen3-8B -tp 8 -pp 2" + on_nodes, 8), "ok 8x2x1 16"},
        {workload("LeaderWorkerSet", "a", 2, "Qwen/Qwen3-8B -tp 4 -pp 2" + on_nodes, 4), "ok 4x2x2 16"},
        {workload("LeaderWorkerSet", "a", 1, "Qwen/Qwen3-8B -tp 8 -pp 2", 8), "fails ranks-past-node"},
        {"#SBATCH --nodes=1\n#SBATCH --gpus=2\nvllm serve Qwen/Qwen3-8B -tp 4", "fails gpu-limit"},
        {"#SBATCH -N2 --gpus-per-node 4\nvllm serve Qwen/Qwen3-8B -tp 4 -pp 2 --distributed-executor-backend ray",
         "ok 4x2x1 8"},
        {"docker run --ipc host vllm/vllm-openai Qwen/Qwen3-8B", "unknown container-without-gpus 1x1x1 1"},
        {"apptainer exec i.sif vllm serve Qwen/Qwen3-8B", "unknown container-without-gpus 1x1x1 1"},
        {"docker run --ipc host --runtime nvidia vllm/vllm-openai Qwen/Qwen3-8B", "ok 1x1x1 1"},
    }));
    INFO(text);
    CHECK(outline(text) == expected);
}

TEST_CASE("a pod holds its whole limit of GPUs, and numbers them itself") {
    const auto seeing = [](const std::string& list, int gpus) {
        return with_replaced(workload("Deployment", "a", 2, "Qwen/Qwen3-8B -tp 2", gpus), "vllm serve",
                             "CUDA_VISIBLE_DEVICES=" + list + " vllm serve");
    };
    CHECK(outline(seeing("0,1", 2)) == "ok 2x1x2 4");
    CHECK(outline(seeing("2,3", 4)) == "ok 2x1x2 4");
    CHECK(outline(seeing("2,3", 2)) == "fails gpu-limit");
    CHECK(outline(seeing("0", 2)) == "fails gpu-limit");
    const std::string idle = workload("Deployment", "a", 4, "Qwen/Qwen3-8B -tp 2", 4);
    CHECK(outline(idle) == "fails gpu-limit");
    CHECK(outline(idle, "--nodes 2") == "ok 2x1x4 8");
    CHECK_THAT(outline(workload("Deployment", "a", 5, "Qwen/Qwen3-8B -pp 3", 3), "--nodes 2"),
               has("fails gpu-limit"));
    CHECK(outline(workload("Deployment", "a", 4, "Qwen/Qwen3-8B -pp 3", 3), "--nodes 2") == "ok 1x3x4 12");
    const std::string pools =
        workload("Deployment", "p", 1, "Qwen/Qwen3-8B", 8) + workload("Deployment", "d", 1, "Qwen/Qwen3-8B", 1);
    CHECK_THAT(outline(pools, "--prefill-server p --server d"), has("fails") && has("gpu-limit"));
}

TEST_CASE("a slice of a GPU leaves the verdict unknown") {
    const std::string pod = workload("Deployment", "a", 1, "Qwen/Qwen3-8B", 1);
    const std::string text = GENERATE_COPY(
        with_replaced(pod, "nvidia.com/gpu", "nvidia.com/mig-1g.10gb"),
        with_replaced(pod, "nvidia.com/gpu", "nvidia.com/gpumem: 3000, nvidia.com/gpu"),
        with_replaced(pod, "hostIPC", "nodeSelector: {nvidia.com/gpu.product: A100-SXM4-40GB-MIG-1g.5gb}, hostIPC"),
        std::string("#SBATCH --gres=gpu:a100_3g.20gb:1\nvllm serve Qwen/Qwen3-8B"),
        std::string("#SBATCH --gres=shard:1\nvllm serve Qwen/Qwen3-8B"),
        std::string("CUDA_VISIBLE_DEVICES=MIG-3a2b vllm serve Qwen/Qwen3-8B"),
        std::string("docker run --gpus device=0:1 --ipc host vllm/vllm-openai Qwen/Qwen3-8B"));
    INFO(text);
    const nlohmann::json result = checked(text).json();
    CHECK(result.at("verdict") == "unknown");
    CHECK_THAT(result.at("findings").dump(), has("MIG"));
}

TEST_CASE("a GPU that is named by its UUID is counted") {
    const std::string server = " --ipc host vllm/vllm-openai Qwen/Qwen3-8B -tp 2";
    CHECK_THAT(outline("docker run --gpus device=GPU-a" + server), has("fails"));
    CHECK_THAT(outline("CUDA_VISIBLE_DEVICES=GPU-a vllm serve Qwen/Qwen3-8B -tp 2"), has("fails"));
    CHECK(outline("podman run --device nvidia.com/gpu=GPU-a --device nvidia.com/gpu=0" + server) ==
          "ok placement-not-modelled 2x1x1 2");
}

TEST_CASE("a file reads the same when it is pasted, or applied by a script") {
    const std::string pods = workload("Deployment", "a", 2, "m -tp 2", 2);
    const std::string expected = settings_on(machine_with(), pods);
    const std::string predictor =
        with_replaced(pod_spec("args: [m, -tp, 2], resources: {limits: {nvidia.com/gpu: 2}}"), "hostIPC",
                      "minReplicas: 2, hostIPC");
    for (const std::string& text :
         {"$ kubectl get deploy a -o yaml\n" + pods, "(env) [me@box k8s]$ cat a.yaml\n" + pods + "me@box:~$ ",
          "```yaml\n" + pods + "```\n", "kubectl apply -f - <<EOF\n" + pods + "EOF",
          "$ cat <<EOF | kubectl -n x create -f -\n" + pods + "EOF", std::string("kubectl apply -f a.yaml"),
          object("InferenceService", "a", "{predictor: " + predictor + "}")}) {
        INFO(text);
        CHECK(settings_on(machine_with({{"a.yaml", pods}}), text) == expected);
    }
    CHECK(settings_on(machine_with(), "$ systemctl cat v\n[Service]\nExecStart=vllm serve m -tp 4") == "tp=4");
    CHECK(settings_on(machine_with(), "$ vllm serve m -tp 4\nINFO: started") == "tp=4");
}

TEST_CASE("an encoder is left out if a prompt may have nothing for it") {
    const auto tokens = [](const std::string& flags, const std::string& version) {
        return checked("vllm serve google/gemma-3-27b-it --max-model-len 8192 " + flags,
                       "--engine-version " + version)
            .json()
            .at("kv_cache_tokens");
    };
    const nlohmann::json without = tokens("--language-model-only", "0.17.0");
    CHECK(tokens("--limit-mm-per-prompt.image 0", "0.17.0") == without);
    CHECK(tokens(R"(--limit-mm-per-prompt '{"image": {"count": 0}}')", "0.17.0") == without);
    CHECK(tokens(R"(--limit-mm-per-prompt '{"image": 1, "video": 0}')", "0.17.0") < without);
    CHECK(tokens("--limit-mm-per-prompt.image 0", "0.14.0") == tokens("", "0.14.0"));
}

TEST_CASE("several servers are named, and one is chosen by its name or number") {
    const std::string both = workload("Deployment", "chat", 1, "Qwen/Qwen3-8B -tp 2", 2) +
                             object("Service", "chat", "{}") +
                             workload("Deployment", "code", 1, "Qwen/Qwen3-8B -tp 4", 4);
    CHECK_THAT(outline(both), has("2 servers: 1 (chat, ") && has("2 (code, ") && has("--server"));
    CHECK(outline(both, "--server code") == "ok 4x1x1 4");
    CHECK(outline(both, "--server 1") == "ok 2x1x1 2");
    CHECK_THAT(outline(both, "--server 3"), has("does not name one server"));
    CHECK(checked(both, "--prefill-server chat --server code").json().at("gpus") == 6);
}

TEST_CASE("prefill and decode servers in one file are the two pools") {
    const std::string transfer =
        R"( --kv-transfer-config '{"kv_connector": "NixlConnector", "kv_role": "kv_both"}')";
    const auto worker = [](const std::string& flags) {
        return "'python3 -m dynamo.vllm --model Qwen/Qwen3-8B " + flags + "'";
    };
    const auto alpha = [&](const std::string& flags) {
        return "extraPodSpec: {mainContainer: {command: [sh, -c], args: [" + worker(flags) + "]}}";
    };
    const auto beta = [&](const std::string& flags) {
        return "podTemplate: {spec: {containers: [{command: [sh, -c, " + worker(flags) + "]}]}}";
    };
    const std::string text =
        GENERATE_COPY(workload("Deployment", "x-prefill", 2, "Qwen/Qwen3-8B" + transfer, 1) +
                          workload("Deployment", "x-decode", 1, "Qwen/Qwen3-8B -tp 4" + transfer, 4),
                      object("DynamoGraphDeployment", "g",
                             "{services: {F: {}, P: {replicas: 2, " + alpha("--is-prefill-worker") + "}, D: {" +
                                 alpha("-tp 4") + "}}}"),
                      object("DynamoGraphDeployment", "g",
                             "{components: [{name: P, type: prefill, replicas: 2, " + beta("") +
                                 "}, {name: D, type: decode, " + beta("-tp 4") + "}]}"),
                      std::string("for i in 0 1; do CUDA_VISIBLE_DEVICES=$i python -m dynamo.vllm --model "
                                  "Qwen/Qwen3-8B --disaggregation-mode prefill & done\n"
                                  "python -m dynamo.frontend & python -m dynamo.vllm --model Qwen/Qwen3-8B -tp 4 "
                                  "--disaggregation-mode decode"));
    INFO(text);
    const nlohmann::json expected =
        result_of("check --topology 8xH100-SXM --model Qwen/Qwen3-8B --prefill-replicas 2 --decode-tp 4");
    const nlohmann::json result = checked(text).json();
    for (const char* key : {"verdict", "gpus", "tp", "kv_cache_tokens"}) CHECK(result.at(key) == expected.at(key));
}

TEST_CASE("SGLang's servers that start at other GPUs are one pool") {
    const std::string server = "sglang serve Qwen/Qwen3-8B --tp 2 --disaggregation-mode ";
    const std::string text =
        "for i in 0 2; do " + server + "prefill --base-gpu-id $i & done\n" + server + "decode --base-gpu-id 4";
    CHECK(checked(text).json().at("gpus") == 6);
}

TEST_CASE("a compose service is read as the docker run that it stands for") {
    const Texts files{{".env", "TAG=v0.11.0\nTP=2 # two\n"}, {"more.env", "A='x y'\nB=1\n"}};
    const std::string start =
        "x-base: &base\n  image: vllm/vllm-openai:${TAG}\n  gpus: all\nservices:\n  db: {image: redis}\n  llm:\n   "
        " <<: *base\n";
    const auto [keys, line] = GENERATE(table<std::string, std::string>({
        {"command: m -tp $TP --max-num-seqs ${N:-${M:-8}}", "I m -tp 2 --max-num-seqs 8"},
        {"command: [m]\n    shm_size: 2gb\n    ulimits: {nofile: {soft: 9, hard: 10}}",
         "--shm-size 2gb --ulimit nofile=9 I m"},
        {"command: m\n    ipc: host\n    env_file: more.env\n    environment: {B: 2, C: }",
         "--ipc host -e 'A=x y' -e B=2 -e C I m"},
        {"entrypoint: [sh, -c]\n    command: ['vllm serve m -tp $$N']\n    environment: [N=4]", "-e N=4 I m -tp 4"},
        {"command: m\n    gpus: [{device_ids: ['2', '3']}]", "--gpus device=2,3 I m"},
        {"command: >\n      m\n      --hf-overrides '{\"a\": 1}'", "I m --hf-overrides '{\"a\": 1}'"},
    }));
    INFO(keys);
    CHECK(settings_on(machine_with(files), start + "    " + keys) ==
          settings_on(machine_with(), "docker run " + with_replaced(line, "I m", "vllm/vllm-openai:v0.11.0 m")));
    CHECK(settings_on(machine_with(files, {{"TP", "8"}}), start + "    command: m -tp $TP\n    ipc: host") ==
          "container=true engine-version=0.11.0 tp=8");
}

TEST_CASE("no secret in a manifest is printed") {
    const std::string secret = "---\nkind: Secret\nmetadata: {name: s}\nstringData: {k: S3CRET}\n";
    const std::string variables =
        "env: [{name: HF_TOKEN, value: S3CRET}, {name: K, valueFrom: {secretKeyRef: {name: s, key: k}}}]";
    const std::string arguments = GENERATE("--api-key, S3CRET, --served-model-name, $(HF_TOKEN), --root-path, $(K)",
                                           "S3CRET", "--port, S3CRET");
    const ScratchFolder folder;
    const std::string file = folder.write(
        "pod.yaml", secret + object("Pod", "p", pod_spec("args: [Llama-3.2-1B, " + arguments + "], " + variables)));
    for (const char* command : {"check", "plan --num-prompts 2 --max-concurrency 1"}) {
        const Finished run =
            run_shell(fmt::format("rankcast {} --json --topology 1xL4 --launch {}", command, file));
        CHECK_THAT(run.output + run.errors, !has("S3CRET") && (has("verdict") || has("belongs to no flag")));
    }
}

TEST_CASE("a manifest that cannot be read is refused with its cause and line") {
    const auto [text, message] = GENERATE(table<std::string, std::string>({
        {"kind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n", "line:3: this is a Helm template"},
        {"kind: Pod\nspec:\n  containers:\n  - args: --model m\n", "line:4: a list is expected"},
        {"kind: Pod\nspec:\n  containers:\n  - args: [m]\n    args: [n]\n", "line:5: 'args' is given twice"},
        {object("RayCluster", "r", "{headGroupSpec: {}}"), "servers of this RayCluster"},
        {object("InferenceService", "i", "{predictor: {model: {}}}"), "servers of this InferenceService"},
        {"[Container]\nImage=vllm/vllm-openai\nExec=m", "Quadlet"},
        {"screen -S v -X stuff 'vllm serve m'", "typed into screen"},
        {object("Service", "s", "{}"), "no command in it starts"},
        {object("Pod", "p",
                pod_spec("args: [m], volumeMounts: [{name: v, mountPath: /dev/shm}]",
                         "volumes: [{name: v, emptyDir: {medium: Memory, sizeLimit: 2GB}}]")),
         "as in 16Gi"},
        {"services:\n  a: {extends: {file: b.yml, service: b}}", "docker compose config"},
        {"services:\n  a: {extends: a}", "past the limit"},
        {"services: &s\n  <<: *s", "past the limit"},
        {"--- &l\nkind: List\nitems: [*l, *l]", "past the limit"},
        {repeated("---\nkind: A\n", 2001), "past the limit of 2,000 documents"},
    }));
    const std::string manifest = text;
    CHECK_THAT(refusal_of([&] { settings_on(machine_with(), manifest); }), has(message));
}

}  // namespace rankcast::testing
