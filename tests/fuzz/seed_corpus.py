"""Writes the fuzzers' first inputs into FOLDER, with a folder for each reader."""

import json
import pickle
import shutil
import sys
from pathlib import Path

from input_seeds import input_seeds
from log_seeds import log_seeds
from server_seeds import server_seeds

EVERY_OPERATION = [
    {"op": "label", "name": "top"},
    {"op": "all_gather", "comm": "pair", "count": 8, "dtype": "fp32", "stream": 1},
    {"op": "event_record", "event": "e", "stream": 1},
    {"op": "event_wait", "event": "e"},
    {"op": "group_start"},
    {"op": "send", "peer": 1, "count": 8},
    {"op": "recv", "peer": 0, "count": 8},
    {"op": "group_end"},
    {"op": "capture_begin", "graph": "g"},
    {"op": "broadcast", "root": 0, "seq": 3},
    {"op": "capture_end"},
    {"op": "graph_launch", "graph": "g"},
    {"op": "sync", "stream": 0},
    {"op": "barrier", "comm": "gloo", "stream": "host", "at": "job.py:3"},
    {"op": "choice", "comm": "world", "name": "more", "to": ["again", "out"]},
    {"op": "label", "name": "again"},
    {"op": "jump", "to": "top"},
    {"op": "label", "name": "out"},
    {"op": "exit"},
    {"op": "cut", "at": "job.py:9"},
]


def dump(names):
    frames = [{"filename": "train.py", "line": 7}]
    entries = [
        {
            "process_group": ("0", "default_pg"),
            "pg_id": 0,
            "profiling_name": f"nccl:{name}",
            "collective_seq_id": index,
            "p2p_seq_id": 1,
            "is_p2p": name == "coalesced",
            "state": "started" if index else "completed",
            "retired": not index,
            "input_sizes": [[2, 300]],
            "input_dtypes": ["Float"],
            "frames": frames,
        }
        for index, name in enumerate(names)
    ]
    status = {"last_completed_collective": 0, "last_enqueued_collective": 2**40, "ms": 0.5}
    return {"pg_config": {"0": {"desc": None, "ranks": "[0, 1]"}}, "pg_status": {"0": status}, "entries": entries}


traces, pickles = Path(sys.argv[1], "traces"), Path(sys.argv[1], "pickles")
shutil.copytree(Path(__file__).parents[2] / "examples/traces", traces, dirs_exist_ok=True)
pickles.mkdir(exist_ok=True)
lines = [{"world": 2, "stopped": False}, {"comm": "pair", "ranks": [0, 1], "lazy": True, "completed": 0}]
lines += [{"comm": "gloo", "ranks": [0, 1], "host": True}]
lines += [{"rank": rank, **operation} for rank in (0, 1) for operation in EVERY_OPERATION]
(traces / "every-operation").write_text("\n".join(map(json.dumps, lines)))
for index, names in enumerate([["all_reduce", "barrier"], ["broadcast", "send 0->1", "recv 0<-1", "coalesced"]]):
    (traces / f"dump-{index}").write_text(json.dumps(dump(names)))
    (pickles / f"dump-{index}").write_bytes(pickle.dumps(dump(names), protocol=2 + 2 * index))
for reader, seeds in {**input_seeds(), **server_seeds(), "logs": log_seeds()}.items():
    Path(sys.argv[1], reader).mkdir(exist_ok=True)
    for index, seed in enumerate(seeds):
        Path(sys.argv[1], reader, f"seed-{index}").write_bytes(seed if isinstance(seed, bytes) else seed.encode())
