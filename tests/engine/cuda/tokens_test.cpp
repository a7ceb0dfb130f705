// Holds the GPU engine's tokens against the CPU engine's, on whichever CUDA module lies beside the program.
#include <fmt/format.h>

#include "engine/device/gpu.hpp"
#include "tests/engine/cuda/fp8_checkpoint.hpp"
#include "tests/engine/cuda/runs.hpp"
#include "tests/support/catch.hpp"

namespace rankcast::testing {
namespace {

/// Five sequences, which end at different steps, pass through padded graphs of three sizes. The budget cuts
/// prompts.
const std::string load = "--num-prompts 5 --input-len 3:80 --output-len 4:12 --max-num-batched-tokens 72 ";
/// Ranks that share a GPU, or sanitizers, make everything slow.
const std::string patient = "--watchdog 120 --num-gpu-blocks-override 40 ";

/// The GPU keeps activations in BF16 and the CPU in float32, so logits near 3 differ by a few of BF16's steps. A
/// token can differ only where two logits are that close.
void check_agreement(const std::string& name, const TinyRuns::Agreement& agreement, double most_error = 0.1) {
    fmt::print("{}: {} of {} tokens are the CPU's, and logits differ by at most {:.3f}\n", name,
               agreement.equal_tokens, agreement.tokens, agreement.largest_logit_error);
    CAPTURE(name);
    CHECK(agreement.largest_logit_error < most_error);
    CHECK(2 * agreement.equal_tokens > agreement.tokens);
}

/// Where tokens choose among experts, a near tie can send a row another way, and change all its logits. The doubles
/// always round alike, and meet no such tie in these runs.
void check_routed_agreement(const std::string& name, const TinyRuns::Agreement& agreement) {
    if (cuda_module().visible_gpus().front().name == "Double") return check_agreement(name, agreement);
    fmt::print("{}: {} of {} tokens are the CPU's, and the median row's logits differ by {:.3f}\n", name,
               agreement.equal_tokens, agreement.tokens, agreement.median_logit_error);
    CAPTURE(name);
    CHECK(agreement.median_logit_error < 0.1);
    CHECK(2 * agreement.equal_tokens > agreement.tokens);
}

/// With too few GPUs, NCCL is told that each rank is on a host of its own, and connects them through loopback.
std::string nccl_launcher(int ranks) {
    if (std::ssize(cuda_module().visible_gpus()) >= ranks) return "";
    return fmt::format(
        "NCCL_NET=Socket NCCL_SOCKET_IFNAME=lo mpirun --allow-run-as-root --oversubscribe --bind-to none -n {} "
        R"(sh -c 'NCCL_HOSTID=host$OMPI_COMM_WORLD_RANK exec "$@"' sh)",
        ranks);
}

TEST_CASE("one GPU gives the CPU's tokens, with graphs and without", "[tokens]") {
    check_agreement("graphs", TinyRuns().compare_with_cpu(load, ""));
    check_agreement(
        "eager",
        TinyRuns(R"("attention_bias": true, "head_dim": 8)").compare_with_cpu(load, patient + "--enforce-eager"));
    check_agreement(
        "heads of 256",
        TinyRuns(R"("num_hidden_layers": 1, "head_dim": 256)")
            .compare_with_cpu("--num-prompts 2 --input-len 3:20 --output-len 4 --max-num-seqs 2 ", patient));
    check_agreement(
        "preempting",
        TinyRuns(R"("model_type": "qwen3", "head_dim": 32)").compare_with_cpu(load, "--num-gpu-blocks-override 7"));
}

TEST_CASE("experts give the CPU's tokens, however they are split", "[experts][expert-tokens]") {
    // With every expert chosen, no near tie can send a row another way, and the shares still weigh them.
    const std::string experts =
        R"("model_type": "qwen3_moe", "head_dim": 16, "moe_intermediate_size": 32, "num_experts": 3, )";
    const TinyRuns all_chosen(experts + R"("num_experts_per_tok": 3)");
    const std::string few = "--num-prompts 4 --input-len 3:40 --output-len 3:7 --max-num-batched-tokens 66 ";
    check_agreement("experts in graphs", all_chosen.compare_with_cpu(few, patient));
    check_agreement("sliced experts over NCCL",
                    all_chosen.compare_with_cpu(few, patient + "--tp 2", nccl_launcher(2)));
    check_agreement(
        "DP2 with EP over NCCL",
        all_chosen.compare_with_cpu(few, patient + "--dp 2 --enable-expert-parallel", nccl_launcher(2)));
    check_agreement("TP2 x DP2, coupled, over MPI",
                    all_chosen.compare_with_cpu(few, patient + "--tp 2 --dp 2 --couple-replicas --comm mpi"));

    check_routed_agreement(
        "2 of 3 experts",
        TinyRuns(experts + R"("num_experts_per_tok": 2, "norm_topk_prob": true)").compare_with_cpu(few, patient));
}

TEST_CASE("the all-to-all exchange gives the CPU's tokens", "[exchange]") {
    const std::string experts =
        R"("model_type": "qwen3_moe", "num_hidden_layers": 2, "head_dim": 16, "moe_intermediate_size": 32, "num_experts": 4, )";
    const std::string few = "--num-prompts 4 --input-len 3:30 --output-len 3:6 ";
    const std::string exchange = patient + "--enable-expert-parallel --expert-exchange all-to-all ";
    check_agreement("TP2 x DP2, all-to-all over NCCL",
                    TinyRuns(experts + R"("num_experts_per_tok": 4)")
                        .compare_with_cpu(few, exchange + "--tp 2 --dp 2", nccl_launcher(4)));
    // Now the ranks get unequal numbers of rows, and often none.
    check_routed_agreement("1 of 4 experts, all-to-all over NCCL",
                           TinyRuns(experts + R"("num_experts_per_tok": 1)")
                               .compare_with_cpu(few, exchange + "--dp 3", nccl_launcher(3)));
}

TEST_CASE("two pools give the CPU's tokens", "[pools]") {
    const TinyRuns runs(R"("num_hidden_layers": 2, "head_dim": 16)");
    const std::string few = "--num-prompts 5 --input-len 3:50 --output-len 3:6 ";
    check_agreement("prefill at TP2 and decode at PP2, over NCCL",
                    runs.compare_with_cpu(few, patient + "--prefill-tp 2 --decode-pp 2", nccl_launcher(4)));
    check_agreement("prefill at TP1 and decode at TP2, over MPI",
                    runs.compare_with_cpu(few, "--watchdog 120 --comm mpi --decode-tp 2"));
}

TEST_CASE("FP8 checkpoints give the tokens that the CPU gives on their widened weights", "[fp8]") {
    const std::string few =
        "--num-prompts 4 --input-len 3:20 --output-len 3:5 --max-num-batched-tokens 30 --max-num-seqs 4 ";
    // The GPU also rounds each input of a product, by up to a sixteenth.
    constexpr double most_error = 0.2;
    check_agreement("FP8 by rows and by tensors", runs_in_fp8(fp8_by_rows)->compare_with_cpu(few, patient),
                    most_error);
    check_agreement("FP8 by blocks, from prefill at TP2 over NCCL",
                    runs_in_fp8(fp8_by_blocks)->compare_with_cpu(few, patient + "--prefill-tp 2", nccl_launcher(3)),
                    most_error);
    // TP 4 cuts every matrix inside a block.
    check_agreement(
        "FP8 experts, from prefill at TP4 over NCCL",
        runs_in_fp8(fp8_by_blocks, 2)->compare_with_cpu(few, patient + "--prefill-tp 4", nccl_launcher(5)),
        most_error);
}

TEST_CASE("ranks that stage through MPI give the CPU's tokens", "[tokens]") {
    check_agreement("TP2 x PP2 over MPI",
                    TinyRuns().compare_with_cpu(load, "--watchdog 120 --comm mpi --tp 2 --pp 2"));
    check_agreement("PP2 x DP2 over MPI", TinyRuns(R"("model_type": "mistral", "sliding_window": 20)")
                                              .compare_with_cpu(load, patient + "--comm mpi --pp 2 --dp 2"));
}

TEST_CASE("ranks that use NCCL give the CPU's tokens", "[nccl]") {
    check_agreement("TP2 x PP2 over NCCL",
                    TinyRuns().compare_with_cpu(load, patient + "--tp 2 --pp 2", nccl_launcher(4)));
    check_agreement("TP2 over NCCL, eager",
                    TinyRuns().compare_with_cpu(load, patient + "--tp 2 --enforce-eager", nccl_launcher(2)));
}

TEST_CASE("a rank whose GPU is stuck in NCCL says where, and the run ends", "[nccl]") {
    const Finished finished = TinyRuns().run(
        "--backend cuda --tp 2 --stream-consumers rank0 --prompt-token-ids 1,2,3 --num-gpu-blocks-override 40 "
        "--watchdog 8",
        nccl_launcher(2));
    INFO(finished.output << finished.errors);
    CHECK(finished.status == 1);
    CHECK(finished.json().at("verdict") == "deadlock");
    CHECK(finished.json().at("culprit_ranks") == std::vector{1});
    CHECK_THAT(finished.json().at("findings").at(0).at("message"), has("rank 0: blocked in all_reduce"));
}

TEST_CASE("a real model's shapes give the CPU's tokens", "[.large-tokens]") {
    const std::string shape =
        R"("num_hidden_layers": 6, "hidden_size": 2048, "num_attention_heads": 16, "num_key_value_heads": 4, )"
        R"("intermediate_size": 5632, "vocab_size": 32000)";
    const TinyRuns::Agreement agreement =
        TinyRuns(shape).compare_with_cpu("--num-prompts 12 --input-len 20:700 --output-len 4:12", "");
    check_agreement("hidden size 2,048", agreement);
}

}  // namespace
}  // namespace rankcast::testing
