"""The script that rankcast.testing has each rank run. Its arguments are a function's file and the pickled call."""

import importlib.util
import operator
import os
import pickle
import sys

import torch


def main(file: str, call_file: str) -> None:
    with open(call_file, "rb") as call:
        search_path, module_name, function_name, backend = pickle.load(call)
        sys.path[:] = [os.path.dirname(file), *search_path]
        # Under another name than __main__, so that a script's own start does not run again.
        spec = importlib.util.spec_from_file_location(module_name.replace("__main__", "__rank__"), file)
        assert spec is not None and spec.loader is not None
        module = sys.modules[module_name] = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        arguments = pickle.load(call)
    if backend is not None:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        torch.distributed.init_process_group(backend)
    operator.attrgetter(function_name)(module)(*arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
