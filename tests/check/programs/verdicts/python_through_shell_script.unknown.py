"""It starts another Python through a shell script, and that one's calls are not seen."""

import os
import pathlib
import subprocess
import sys
import tempfile

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")

if rank == 0:
    with tempfile.TemporaryDirectory() as folder:
        launcher = pathlib.Path(folder, "start_draft.sh")
        launcher.write_text(f"exec {sys.executable} -c 'print(\"draft model\")'\n")
        subprocess.run(["sh", str(launcher)], check=True)
dist.all_reduce(torch.ones(4, device="cuda"))
torch.cuda.synchronize()
