"""One matched all-reduce, with NCCL loaded by ctypes.cdll.LoadLibrary."""

import ctypes
import os

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")

nccl = ctypes.cdll.LoadLibrary("libnccl.so.2")


class UniqueId(ctypes.Structure):
    _fields_ = [("internal", ctypes.c_byte * 128)]


uid, comm = UniqueId(), ctypes.c_void_p()
if rank == 0:
    assert nccl.ncclGetUniqueId(ctypes.byref(uid)) == 0
box = [bytes(uid)]
dist.broadcast_object_list(box, src=0)
assert nccl.ncclCommInitRank(ctypes.byref(comm), 2, UniqueId.from_buffer_copy(box[0]), rank) == 0


def all_reduce(tensor, op):
    pointer, stream = ctypes.c_void_p(tensor.data_ptr()), ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
    assert nccl.ncclAllReduce(pointer, pointer, ctypes.c_size_t(tensor.numel()), 7, op, comm, stream) == 0


x = torch.ones(4, device="cuda")
all_reduce(x, 0)
assert x.tolist() == [2] * 4
