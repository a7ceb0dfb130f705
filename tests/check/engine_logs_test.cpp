#include <fmt/format.h>

#include <functional>

#include "base/text.hpp"
#include "check/readers/load_trace.hpp"
#include "tests/check/log_writing.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/program.hpp"

namespace rankcast::testing {
namespace {

constexpr const char* out_of_memory = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB";
constexpr const char* peer_closed = "RuntimeError: [pair.cc:534] Connection closed by peer [192.0.2.1]:4000";
const std::string server_is_up = "INFO:     Application startup complete.\n";

std::string traceback_of(const std::string& exception) {
    return "Traceback (most recent call last):\n  File \"/venv/site-packages/engine/runner.py\", line 42, in step\n"
           "    raise RuntimeError(\"No available memory for the cache blocks\")\n" +
           exception + "\n";
}

std::string behind(const std::string& prefix, const std::string& lines) {
    std::string prefixed;
    for (std::string_view rest = lines; !rest.empty();) prefixed += prefix + std::string(take_line(rest)) + "\n";
    return prefixed;
}

std::string vllm_says(const std::string& process, const char* level, const std::string& lines, int second = 0) {
    return behind(fmt::format("({}) {} 03-02 10:00:{:02} [core.py:70] ", process, level, second), lines);
}

std::string vllm_worker(int rank) {
    return fmt::format("Worker_TP{} pid={}", rank, 50 + rank);
}

std::string vllm_launch() {
    return vllm_says("APIServer pid=1", "INFO", "vLLM API server version 0.11.0");
}

std::string vllm_death() {
    return vllm_says("EngineCore_DP0 pid=9", "ERROR",
                     "EngineCore encountered a fatal error.\n" + traceback_of("RuntimeError: Executor failed."), 9);
}

std::string vllm_statistics(double tokens) {
    return vllm_says(
        "APIServer pid=1", "INFO",
        fmt::format("Engine 000: Avg prompt throughput: 0.0 tokens/s, Avg generation throughput: {:.1f} "
                    "tokens/s, Running: 4 reqs",
                    tokens));
}

/// How one engine's worker logs. Each string is written at once.
struct EngineVoice {
    std::function<std::string(int rank, const std::string& message)> says;
    std::function<std::string(int rank, const std::string& exception)> raises;
    std::string loaded;
    std::string death;
    std::string flag;  ///< that only this engine's fix for running out of memory has
};

std::vector<EngineVoice> engine_voices() {
    const auto sglang = [](int rank, const std::string& message) {
        return fmt::format("[2026-03-02 10:00:00 DP{} TP{} EP{}] {}\n", rank / 2, rank, rank, message);
    };
    const auto trtllm = [](int rank, char level, const std::string& message) {
        return fmt::format("[03/02/2026-10:00:00] [TRT-LLM] [RANK {}] [{}] {}\n", rank, level, message);
    };
    const auto vllm = [](const std::function<std::string(int)>& name) {
        return EngineVoice{
            [=](int rank, const std::string& message) { return vllm_says(name(rank), "INFO", message); },
            [=](int rank, const std::string& exception) {
                return vllm_says(name(rank), "ERROR", "WorkerProc hit an exception.\n" + traceback_of(exception));
            },
            "Model loading took 15.0 GiB memory and 9.0 seconds", vllm_death(), "--max-num-seqs"};
    };
    return {
        vllm(vllm_worker),
        vllm([](int rank) { return fmt::format("VllmWorker rank={} pid={}", rank, 50 + rank); }),
        {sglang,
         [=](int rank, const std::string& exception) {
             return sglang(rank, "Scheduler hit an exception: " + traceback_of(exception));
         },
         "Load weight end. type=Llama", "[2026-03-02 10:00:09] Received sigquit from a child process.\n",
         "--chunked-prefill-size"},
        {[=](int rank, const std::string& message) { return trtllm(rank, 'I', message); },
         [=](int rank, const std::string& exception) { return trtllm(rank, 'E', traceback_of(exception)); },
         "Use 15.00 GB for model weights.", "RuntimeError: Executor worker returned error\n", "max_num_tokens"}};
}

/// The ways in which a log gets to its reader.
std::string as_collected(const std::string& log, std::size_t way) {
    const std::vector<std::string> prefixes{"",
                                            "[pod/llm-0/main] 2026-03-02T10:00:00.123456789Z ",
                                            "\x1b[36mllm-1  | \x1b[0m",
                                            " 3: ",
                                            "Mar 02 10:00:00 node0 python[812]: ",
                                            "2026-03-02T10:00:00.123456789Z stderr F ",
                                            "#033[1;36m#033[0;0m"};
    if (way < prefixes.size()) return behind(prefixes[way], log);
    if (way == prefixes.size()) return with_replaced(log, "\n", "\r\n");
    std::string wrapped;
    for (std::string_view rest = log; !rest.empty();)
        wrapped += nlohmann::json{{"log", std::string(take_line(rest)) + "\n"}, {"stream", "stderr"}}.dump() + "\n";
    return wrapped;
}
constexpr int ways_to_collect = 9;

RecordCheck check_server_text(const std::string& log) {
    const ScratchFolder folder;
    return check_records(folder.write("server.log", log), {}, {});
}

/// The outcome, and the ids of all findings.
std::string summary_of(const RecordCheck& check) {
    std::string summary = outcome_of(check) + ":";
    for (const Finding& finding : check.exploration.findings) summary += " " + finding.id;
    return summary;
}

std::string summary_for(const std::string& log) {
    return summary_of(check_server_text(log));
}

}  // namespace

TEST_CASE("one rank's error is found among the cascade, for every engine and however the log was collected") {
    const EngineVoice voice = engine_voices().at(GENERATE(0, 1, 2, 3));
    const int way = GENERATE(range(0, ways_to_collect));
    const bool is_known = GENERATE(true, false);
    const int odd = way % 4;
    std::string log;
    for (int rank = 0; rank < 4; ++rank) log += voice.says(rank, voice.loaded);
    // A peer's error can come out before the one that caused it.
    log += voice.raises((odd + 1) % 4, peer_closed) +
           voice.raises(odd, is_known ? out_of_memory : "KeyError: 'gate'") +
           voice.raises((odd + 2) % 4, peer_closed) + voice.death;
    log = as_collected(log, way);
    CAPTURE(log);
    const RecordCheck check = check_server_text(log);
    CHECK(summary_of(check) == fmt::format("fails {}: {}", odd, is_known ? "out-of-memory" : "exception"));
    CHECK_THAT(findings_of(check), has("Raised at engine/runner.py:42") && has(is_known ? voice.flag : "'gate'"));
    CHECK(check.progress.value().first_error.value().rank == odd);
    REQUIRE(check.progress.value().processes.size() == 4);
    for (const ProcessProgress& process : check.progress.value().processes)
        CHECK(process.stage == "weights-loaded");
}

TEST_CASE("wherever a failed server's log is cut, no other rank is blamed and no other cause is given") {
    const EngineVoice voice = engine_voices().at(GENERATE(0, 2, 3));
    const std::string log =
        voice.says(0, voice.loaded) + voice.raises(1, out_of_memory) + voice.raises(0, peer_closed) + voice.death;
    for (std::size_t at = 1; at < log.size(); ++at) {
        for (const std::string& part : {log.substr(0, at), log.substr(log.find('\n', at))}) {
            CAPTURE(part);
            const RecordCheck check = check_log_text(part);
            const std::string outcome = outcome_of(check);
            CHECK((outcome == "unknown" || outcome == "fails" || outcome == "fails 1"));
            CHECK_THAT(findings_of(check), !has("no-memory-for-kv-cache"));
        }
    }
}

TEST_CASE("tracebacks that interleave line by line keep their own ranks and frames") {
    std::mt19937 random(GENERATE(range(0, 40)));
    std::vector<std::string> by_rank;
    by_rank.reserve(3);
    for (int rank = 0; rank < 3; ++rank) {
        by_rank.push_back(vllm_says(vllm_worker(rank), "ERROR",
                                    rank == 2 ? traceback_of(out_of_memory)
                                              : with_replaced(traceback_of(peer_closed), "runner.py", "gloo.py")));
    }
    const std::string log = as_launched(by_rank, random);
    CAPTURE(log);
    const RecordCheck check = check_log_text(log);
    CHECK(summary_of(check) == "fails 2: out-of-memory");
    CHECK_THAT(findings_of(check), has("runner.py:42"));
}

TEST_CASE("an error that every rank would meet has no culprit, and neither has one of the host or the network") {
    const EngineVoice voice = engine_voices().front();
    const RecordCheck all = check_log_text(voice.raises(1, out_of_memory) + voice.raises(0, out_of_memory));
    CHECK(summary_of(all) == "fails: out-of-memory");
    CHECK(all.exploration.findings.at(0).ranks == std::vector{0, 1});
    CHECK(summary_for(voice.raises(1, out_of_memory) + voice.death) == "fails: out-of-memory");
    CHECK(summary_for(voice.raises(1, out_of_memory) + voice.says(0, voice.loaded)) == "fails 1: out-of-memory");
    CHECK(summary_for(voice.raises(1, std::string(out_of_memory) + " [repeated 2x across cluster]") +
                      voice.raises(0, peer_closed)) == "fails: out-of-memory");
    CHECK(summary_for(voice.says(1, "Starting to load model m") + voice.says(0, voice.loaded) +
                      voice.raises(1, out_of_memory)) == "fails: weights-out-of-memory");
    CHECK(summary_for(voice.raises(1, "RuntimeError: Gloo connectFullMesh failed") +
                      voice.raises(0, peer_closed)) == "fails: gloo-hostname");
}

TEST_CASE("a worker's rank follows from its place and the layout, or is left unknown") {
    const auto rank_in = [](const std::string& log) {
        return check_log_text(log).progress->first_error.value().rank;
    };
    const std::string layout = vllm_says("EngineCore_DP0 pid=9", "INFO",
                                         "Initializing a V1 LLM engine (v0.11.0) with config: "
                                         "tensor_parallel_size=4, pipeline_parallel_size=2");
    CHECK(rank_in(layout + vllm_says("Worker_PP1_TP2 pid=5", "ERROR", out_of_memory)) == 6);
    CHECK(rank_in(layout + vllm_says("Worker_DP1_PP1_TP2_EP6 pid=5", "ERROR", out_of_memory)) == 14);
    CHECK(rank_in(vllm_says("Worker_PP1_TP2 pid=5", "ERROR", out_of_memory)) == std::nullopt);
    CHECK(rank_in(vllm_says("Worker_PP3 pid=5", "ERROR", out_of_memory)) == 3);
    CHECK(rank_in(std::string("[2026-03-02 10:00:00] server_args=ServerArgs(tp_size=8, pp_size=2)\n"
                              "[2026-03-02 10:00:01 PP1 TP3] ") +
                  out_of_memory) == 11);
    // Two hosts give their workers the same id.
    const auto on_ray = [](int host, const char* level, const std::string& lines) {
        return behind("(EngineCore_DP0 pid=9) ",
                      vllm_says(fmt::format("RayWorkerWrapper pid=5, ip=192.0.2.{}", host), level, lines));
    };
    CHECK(rank_in(on_ray(1, "INFO", "rank 2 in world size 4 is assigned as TP rank 2") +
                  on_ray(2, "INFO", "rank 3 in world size 4 is assigned as TP rank 3") +
                  on_ray(1, "ERROR", out_of_memory)) == 2);
    CHECK(rank_in(vllm_says("EngineCore_DP0 pid=9", "ERROR", "Worker proc VllmWorker-3 died unexpectedly")) == 3);
    CHECK(rank_in(vllm_says("EngineCore_DP1 pid=9", "ERROR", "Worker proc VllmWorker-3 died unexpectedly")) ==
          std::nullopt);
}

TEST_CASE("a healthy server has one finding, whatever it or its clients said on the way") {
    const std::string starting = GENERATE(
        as<std::string>{}, "", vllm_says("APIServer pid=1", "ERROR", traceback_of("ImportError: no plugin")),
        vllm_says(vllm_worker(0), "WARNING", traceback_of("ImportError: no plugin")),
        vllm_says("EngineCore pid=9", "INFO", "No available shared memory broadcast block found in 60 seconds."),
        "n0:7:9 [0] graph/topo.cc:9 NCCL WARN Could not find real path of /sys/class/pci_bus\n",
        "n0:7:9 [0] NCCL INFO NET/Plugin : dlerror=libnccl-net.so: cannot open shared object file\n",
        "[2026-03-02 10:00:00 TP0] Ignore import error when loading m: ImportError: x.so: undefined symbol: y\n");
    const std::string serving = GENERATE(
        as<std::string>{}, "", vllm_statistics(0) + vllm_statistics(0),
        vllm_statistics(0) + vllm_statistics(0) + vllm_statistics(1) + vllm_statistics(0) + vllm_statistics(0),
        vllm_says("APIServer pid=1", "INFO", "[shutdown] API server: shutdown triggered") + vllm_death(),
        vllm_says("APIServer pid=1", "INFO",
                  "Received request cmpl-1: prompt: 'EngineDeadError CUDA out of memory'"),
        "[2026-03-02 10:00:00] Receive: obj=GenerateReqInput(text='RuntimeError: CUDA out of memory')\n",
        "ERROR:    Exception in ASGI application\n" + traceback_of("ValueError: bad") +
            "\nDuring handling of the above exception, another exception occurred:\n\n" +
            traceback_of("KeyError: 3"),
        traceback_of("asyncio.exceptions.CancelledError"),
        "ConnectionResetError: [Errno 104] Connection reset by peer\n",
        "Exception ignored in: <function Queue.__del__>\n" + traceback_of("TypeError: 'NoneType'"),
        "INFO:     Waiting for application shutdown.\n" + vllm_death() + "llm-1 exited with code 137\n");
    const std::string log = vllm_launch() + starting + server_is_up + vllm_statistics(80) + serving;
    CAPTURE(log);
    CHECK(summary_for(log) == "unknown: log-shows-no-fault");
}

TEST_CASE("an error that a server outlived, or a request's, is only a warning") {
    const std::string up = vllm_launch() + server_is_up;
    const std::string error = vllm_says(vllm_worker(1), "ERROR", out_of_memory);
    // The first statistics may count tokens from before the error.
    CHECK(summary_for(up + error + vllm_statistics(80)) == "fails: out-of-memory");
    CHECK(summary_for(up + error + vllm_statistics(80) + vllm_statistics(80)) ==
          "unknown: log-shows-no-fault out-of-memory");
    const std::string request = vllm_says("APIServer pid=1", "ERROR", traceback_of("ValueError: bad image"));
    CHECK(summary_for(up + request) == "unknown: log-shows-no-fault exception");
    const RecordCheck crashed = check_log_text(
        up + request + vllm_says("EngineCore pid=9", "ERROR", traceback_of("KeyError: 'req-7'")) + vllm_death());
    CHECK(crashed.progress.value().first_error.value().text == "KeyError: 'req-7'");
}

TEST_CASE("an exception is explained by the one that wraps it, or by its next line") {
    const std::string chained =
        "[2026-03-02 10:00:00 TP1] Scheduler hit an exception: " + traceback_of("KeyError: 'new_model'") +
        "\nDuring handling of the above exception, another exception occurred:\n\n" +
        traceback_of(
            "ValueError: It has model type `new_model` but Transformers does not recognize this architecture");
    const RecordCheck check = check_log_text(chained);
    CHECK(summary_of(check) == "fails: model-not-supported");
    CHECK(check.exploration.findings.at(0).ranks == std::vector{1});
    CHECK(summary_for(traceback_of("HTTPError: 403 Client Error: Forbidden for url: https://huggingface.co/a/b") +
                      traceback_of("OSError: We couldn't connect to 'https://huggingface.co'")) ==
          "fails: model-gated");
    const auto first_text = [](const std::string& log) {
        return check_log_text(log).progress->first_error.value().text;
    };
    CHECK(first_text(traceback_of("pydantic_core.ValidationError: 1 validation error for VllmConfig\n"
                                  "  Value error, these two flags conflict")) ==
          "Value error, these two flags conflict");
    CHECK(first_text(traceback_of("torch._dynamo.exc.Unsupported: no graph")) ==
          "torch._dynamo.exc.Unsupported: no graph");
}

TEST_CASE("a death with no error says so, and NCCL's warning comes with the error that it led to") {
    CHECK(summary_for(vllm_launch() + vllm_death()) == "fails: log-lacks-first-error");
    CHECK(summary_for(vllm_says("APIServer pid=1", "INFO", "Something else")) == "unknown: log-lacks-first-error");
    CHECK(summary_for(vllm_launch() + "Killed\n") == "fails: log-lacks-first-error");
    CHECK(summary_for(vllm_says(vllm_worker(0), "ERROR", peer_closed)) == "unknown: log-lacks-first-error");
    CHECK(summary_for("n0:7:9 [0] init.cc:9 NCCL WARN Something new\n"
                      "RuntimeError: NCCL error: internal error - please report this issue\n") ==
          "fails: nccl-error nccl-warning");
}

TEST_CASE("of a crash loop, the last failure counts until a later start gets past it") {
    const std::string loaded = vllm_says(vllm_worker(0), "INFO", "Model loading took 9 GiB");
    const std::string crash =
        vllm_launch() + loaded + vllm_says(vllm_worker(0), "ERROR", out_of_memory) + vllm_death();
    CHECK(summary_for(crash + crash + vllm_launch() + loaded) == "fails: out-of-memory");
    CHECK(summary_for(crash + vllm_launch() + loaded + server_is_up) ==
          "unknown: log-shows-no-fault out-of-memory");
    CHECK(summary_for(crash + server_is_up) == "unknown: log-shows-no-fault out-of-memory");
    CHECK(summary_for(crash + vllm_launch() + traceback_of("OSError: [Errno 98] Address already in use")) ==
          "fails: port-in-use out-of-memory");
    CHECK(summary_for(vllm_launch() + server_is_up + crash) == "fails: out-of-memory");
    CHECK(summary_for(behind("[pod/a/main] ", crash) + behind("[pod/b/main] ", vllm_launch() + server_is_up)) ==
          "fails: out-of-memory");
}

TEST_CASE("a stall is told with the step at which it came, and what ends it is not taken for its cause") {
    const std::string waiting =
        vllm_says("EngineCore pid=9", "INFO", "No available shared memory broadcast block found in 60 seconds.");
    const RecordCheck capturing = check_log_text(
        "(Worker_TP0 pid=50) \rCapturing CUDA graphs (decode, FULL):   3%|▎  | 1/35 [00:00<00:04,  8.1it/s]" +
        waiting + waiting);
    CHECK(summary_of(capturing) == "unknown: worker-stalled");
    CHECK_THAT(findings_of(capturing), has("2 times") && has("capture CUDA graphs") && has("--enforce-eager"));
    const std::string up = server_is_up + vllm_statistics(80);
    CHECK(summary_for(up + vllm_statistics(0) + vllm_statistics(0) + vllm_statistics(0)) == "unknown: no-tokens");
    CHECK(summary_for(up + waiting +
                      vllm_says("EngineCore pid=9", "ERROR", "TimeoutError: RPC call to sample timed out.") +
                      vllm_death() + vllm_says(vllm_worker(1), "ERROR", traceback_of("ValueError: closed"))) ==
          "unknown: step-timed-out worker-stalled");
    CHECK(summary_for(waiting + traceback_of("KeyboardInterrupt") + vllm_death()) == "unknown: worker-stalled");
}

TEST_CASE("a log that ends in start-up gives the last step of each process, and advice for the furthest") {
    const RecordCheck check = check_server_text(
        "[2026-03-02 10:00:00 TP0] Init parallel begin.\n[2026-03-02 10:00:00 TP1] Init parallel begin.\n"
        "[2026-03-02 10:00:01 TP0] sglang is using nccl==2.27.5\n");
    CHECK(summary_of(check) == "unknown: log-ends-in-start-up");
    CHECK_THAT(findings_of(check), has("NCCL_P2P_DISABLE=1") && has("NCCL_SOCKET_IFNAME"));
    CHECK(check.progress.value().processes.at(0).stage == "creating-communicators");
    CHECK(check.progress.value().processes.at(1).stage == "joining");
    CHECK(check.progress.value().processes.at(1).rank == 1);
}

TEST_CASE("a rank's error explains the timeouts that follow it, but not those before it") {
    const std::string error = behind("[rank1]: ", traceback_of(out_of_memory));
    const std::string waiting = time_out_lines({0}, 120) + time_out_lines({2}, 120);
    CHECK(summary_for(error + waiting) == "fails 1: out-of-memory");
    CHECK(summary_for(error + waiting + dump_signal_line(1, 119, 119)) == "fails 1: out-of-memory");
    const std::string aborted = "[rank0]: RuntimeError: CUDA error: unspecified launch failure\n";
    CHECK(outcome_for(waiting + aborted) == "unknown");
    CHECK(summary_for(waiting + dump_signal_line(1, 119, 119) + aborted + traceback_of("ChildFailedError: ")) ==
          "deadlock 1: deadlock illegal-memory-access");
}

TEST_CASE("across a folder's files the earliest error comes first, and scripts beside them are not logs") {
    const ScratchFolder folder;
    folder.write("serve.sh", "grep 'CUDA out of memory' *.log\n");
    folder.write("a.log",
                 vllm_says(vllm_worker(0), "ERROR", "RuntimeError: an illegal memory access was encountered", 7));
    folder.write("b.log",
                 vllm_says(vllm_worker(9), "ERROR", "RuntimeError: uncorrectable ECC error encountered", 5));
    CHECK(summary_of(check_records(folder.path(), {}, {})) == "fails: gpu-hardware-error illegal-memory-access");

    const ScratchFolder hung;
    hung.write("a.log", "E0312 09:31:00.1 77 api.py:9] failed (exitcode: -9) local_rank: 0 (pid: 7)\n");
    hung.write("b.log", time_out_lines({0}, 120) + dump_signal_line(1, 119, 119));
    CHECK(outcome_of(check_records(hung.path(), {}, {})) == "deadlock 1");
}

TEST_CASE("a healthy server's files are read in any order when only one has a harmless error") {
    const std::string quiet = vllm_launch() + server_is_up;
    const std::string with_lost_client = quiet + vllm_says("APIServer pid=1", "ERROR", peer_closed);
    for (const bool is_quiet_first : {true, false}) {
        const ScratchFolder folder;
        folder.write("a.log", is_quiet_first ? quiet : with_lost_client);
        folder.write("b.log", is_quiet_first ? with_lost_client : quiet);
        CHECK(summary_of(check_records(folder.path(), {}, {})) == "unknown: log-shows-no-fault");
    }
}

TEST_CASE("the text, the JSON and the page give the first error and the steps, and the log's words stay text") {
    const ScratchFolder folder;
    const std::string log = folder.write(
        "job.log", vllm_says(vllm_worker(1), "INFO", "Starting to load model m") +
                       vllm_says(vllm_worker(1), "ERROR", "OSError: <b>\a\xFF https://me:secret@hub.example/m") +
                       vllm_death());
    const Finished text =
        run_shell(fmt::format("rankcast check --trace {} --report {}/page.html", log, folder.path()));
    const std::string page = run_shell(fmt::format("cat {}/page.html", folder.path())).output;
    const nlohmann::json progress = run_shell("rankcast check --json --trace " + log).json().at("progress");
    CHECK(text.status == 1);
    for (const std::string& shown : {text.output, page, progress.dump()})
        CHECK_THAT(shown, has("loading-weights") && has("OSError") && !has("secret") && !has("\a"));
    CHECK_THAT(page, has("OSError: &lt;b&gt;"));
    CHECK(progress.at("start_up") ==
          R"([{"process": "Worker_TP1", "rank": 1, "stage": "loading-weights", "at": "line 1"}])"_json);
    CHECK(progress.at("first_error").at("id") == "exception");
    CHECK(progress.at("first_error").at("at") == log + ":2");
}

}  // namespace rankcast::testing
