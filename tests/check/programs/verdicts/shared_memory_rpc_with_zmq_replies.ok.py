"""The parent writes each batch to shared memory, and waits for both ranks' ZMQ replies before the next."""

import tempfile
import time
from multiprocessing.shared_memory import SharedMemory

import torch
import torch.distributed as dist
import torch.multiprocessing as mp
import zmq


def setup(rank):
    torch.cuda.set_device(rank)
    dist.init_process_group("nccl", init_method="tcp://127.0.0.1:29517", rank=rank, world_size=2)


def worker(rank, name, address):
    setup(rank)
    memory, replies = SharedMemory(name), zmq.Context.instance().socket(zmq.PUSH)
    replies.connect(address)
    seen = 0
    while True:
        while memory.buf[0] == seen:
            time.sleep(0.001)
        seen, size = memory.buf[0], memory.buf[1]
        if size == 0:
            break
        with torch.Stream():
            x = torch.ones(size, device=torch.accelerator.current_accelerator())
            dist.all_reduce(x)
            torch.accelerator.synchronize()
        replies.send_pyobj(x.sum().item())
    memory.close()
    dist.destroy_process_group()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        memory, replies = SharedMemory(create=True, size=8), zmq.Context.instance().socket(zmq.PULL)
        replies.bind(f"ipc://{folder}/replies")
        workers = mp.spawn(worker, args=(memory.name, f"ipc://{folder}/replies"), nprocs=2, join=False)
        for step, size in enumerate((3, 5, 0), 1):
            memory.buf[1] = size
            memory.buf[0] = step
            if size:
                assert [replies.recv_pyobj() for _ in range(2)] == [2 * size] * 2
        while not workers.join():
            pass
        memory.close()
        memory.unlink()
