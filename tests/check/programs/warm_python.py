"""A Python that has already imported PyTorch, which would otherwise be most of each check's time.

`serve SOCKET` keeps one. Started with SOCKET and a launcher's arguments, this file has a fork of it do that work.
"""

import json
import os
import signal
import socket
import sys


def serve(address):
    os.environ.update(CUDA_VISIBLE_DEVICES="", TORCHDYNAMO_DISABLE="1", OMP_NUM_THREADS="1")
    import torch  # noqa: F401

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.create_server(address, family=socket.AF_UNIX) as server:
        print("ready", flush=True)
        while True:
            caller, _ = server.accept()
            text, files, _, _ = socket.recv_fds(caller, 1 << 20, 3)
            if os.fork() == 0:
                server.close()
                run(*json.loads(text), files)
            for file in files:
                os.close(file)
            caller.close()


def run(words, variables, folder, files):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, file in enumerate(files):
        os.dup2(file, number)
        os.close(file)
    os.environ.update(variables)
    os.chdir(folder)
    _, code, *sys.argv[1:] = words
    exec(code)
    os._exit(0)


def call(address, words):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [json.dumps([words, dict(os.environ), os.getcwd()]).encode()], [0, 1, 2])
        os.close(0)
        server.recv(1)


if __name__ == "__main__":
    serve(sys.argv[2]) if sys.argv[1] == "serve" else call(sys.argv[1], sys.argv[2:])
