"""First inputs for the reader of hung jobs' logs."""

from pathlib import Path


def time_out(rank, op):
    return (
        f"[rank{rank}]:[E ProcessGroupNCCL.cpp:1] [Rank {rank}] Watchdog caught collective operation timeout: "
        f"WorkNCCL(SeqNum=6, OpType={op}, NumelIn=8, NumelOut=8, Timeout(ms)=9)\n"
    )


REPORT = """\t - [0] Timeout at collective: ALLREDUCE, #6
\t - To our best knowledge, ranks [4] are the lagging ranks
\t   - [3] joined but didn't finish collective #5 (count from 1)
\t     [1, 2] finished collective #5, but didn't join collective #6
\t   #6 started ranks:
\t     [0, 5] started ALLREDUCE
"""


SERVER = """[pod/a/b] (APIServer pid=1) INFO 03-02 10:00:00 [a.py:1] non-default args: {'tensor_parallel_size': 2}
(Worker_PP1_TP1 pid=7) INFO 03-02 10:00:01 [runner.py:2] Starting to load model m
[2026-01-02 10:00:02 DP1 TP1] Scheduler hit an exception: Traceback (most recent call last):
  File "/x/site-packages/sglang/srt/a.py", line 3, in f
KeyError: 'k'
During handling of the above exception, another exception occurred:
1: [01/02/2026-10:00:03] [TRT-LLM] [RANK 1] [E] Failed to initialize executor on rank 1: CUDA out of memory
{"log": "Worker proc VllmWorker-1 died unexpectedly (exit code: -9)\\n"}
[2026-01-02 10:00:04] server_args=ServerArgs(tp_size=2, pp_size=2)
INFO:     Application startup complete.
INFO 03-02 10:00:05 [a.py:1] Avg generation throughput: 1.0 tokens/s
INFO 03-02 10:01:05 [a.py:1] No available shared memory broadcast block found in 60 seconds.
[rank1]:[E102 10:11:05.1 a.cpp:1] [TC][rank=1][name=0] Operation timed out after 9 ms
"""


def nccl_lines(rank, calls):
    head = f"{rank}: h:{rank}:1 [0] NCCL INFO "
    place = f"rank {rank} nranks 2 cudaDev 0"
    lines = [
        f"comm 0xa {place} commId 0x11 - Init START",
        f"comm 0xa {place} commId 0x11 - Init COMPLETE",
        f"ncclCommSplit comm 0xb {place} parent 0xa splitCount 1 color 0 key 0 - Init COMPLETE",
    ]
    for op, comm in calls:
        lines.append(
            f"{op}: opCount 1f sendbuff 0x1 recvbuff (nil) count 8 datatype 9 op 0 root {1 - rank} comm {comm} "
            "[nranks=2] stream 0x5"
        )
    lines.append(f"comm 0xb {place} busId 1 - Abort COMPLETE")
    return "".join(f"{head}{line}\n" for line in lines)


def log_seeds():
    calls = [("AllReduce", "0xa"), ("Send", "0xb"), ("Recv", "0xb"), ("AllGather", "0xb")]
    return [
        (Path(__file__).parents[2] / "examples/traces/skipped-all-reduce.log").read_bytes(),
        time_out(0, "ALLREDUCE") + REPORT,
        SERVER,
        f"\x1b[36m(W pid=7) {time_out(0, 'SEND')}{time_out(1, 'GATHER')[:-1]} [repeated 2x across cluster]\n",
        nccl_lines(0, calls) + nccl_lines(1, calls[::-1]),
        nccl_lines(0, calls) + nccl_lines(1, calls[:1]) + time_out(0, "_ALLGATHER_BASE"),
    ]
