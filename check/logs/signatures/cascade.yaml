# What follows a first error, what only looks like one, and what is said where no signature fits.
signatures:
  - id: server-died
    role: death
    lines:
      - 'EngineCore (?:failed to start|encountered (?:a fatal error|an issue))'
      - 'Engine core initialization failed'
      - 'Engine (?:process failed to start|background task failed|loop (?:has died|is not running))'
      - 'Background loop has errored already'
      - 'WorkerProc (?:failed|initialization failed)'
      - 'Worker proc VllmWorker-(?<rank>\d{1,6}) died unexpectedly'
      - 'RayWorkerProc rank=(?<rank>\d{1,6}) died unexpectedly'
      - 'died unexpectedly'
      - 'died,? (?:with )?exit code(?!:? -15)'
      - 'Executor failed\.'
      - 'EngineDeadError'
      - 'hit an exception:'
      - 'Received sigquit from a child'
      - 'SIGQUIT received'
      - 'Rank \d{1,6} scheduler (?:is dead|died during)'
      - 'Child process unexpectedly failed'
      - 'crashed with exit code'
      - 'Initialization failed\. '
      - 'Failed to initialize executor '
      - 'Engine process \(pid \d{1,10}\) died'
      - 'MQLLMEngine is already dead'
      - 'got fatal signal from worker processes'
      - 'Killed(?<![^ ]Killed)(?:\s?$| {8})'
      - 'Executor worker (?:returned|initialization) error'
      - 'ChildFailedError'
      - 'failed \(exitcode: '
      - 'terminate called after throwing'
      - 'MPI_ABORT was invoked'
    source:
      - https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/v1/engine/core.py
      - https://github.com/sgl-project/sglang/blob/v1.0.1/python/sglang/srt/entrypoints/engine.py
      - https://github.com/NVIDIA/TensorRT-LLM/blob/main/tensorrt_llm/executor/worker.py

  - id: worker-exception
    role: effect
    own: true
    lines:
      - 'WorkerProc hit an exception'
      - 'Worker failed with error'
      - 'Exception in worker \w{1,40} while processing'
      - 'This might cause deadlock in distributed execution'
      - 'RayTaskError'
    source: https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/v1/executor/multiproc_executor.py

  - id: peer-gone
    role: effect
    lines:
      - 'Connection (?:closed|reset) by (?:remote )?peer'
      - 'Failed to recv, got 0 bytes'
      - 'remote process exited or there was a network error'
      - 'NCCL communicator was aborted'
      - 'RuntimeError: cancelled'
      - 'BrokenPipeError'
      - 'EOFError'
      - 'ActorDiedError'
      - 'RayActorError'
      - 'CancelledError'
    source: https://github.com/pytorch/pytorch/tree/main/torch/csrc/distributed/c10d

  - id: told-to-stop
    role: stop
    lines:
      - 'KeyboardInterrupt'
      - 'SIGTERM received'
      - 'SignalException: Process \d{1,10} got signal'
      - 'Shutting down FastAPI HTTP server'
      - 'shutdown\] (?:API server: shutdown triggered|EngineCore: trigger received signal)'
      - 'Waiting for application shutdown'
      - 'CANCELLED AT \d'
    source:
      - https://github.com/vllm-project/vllm/blob/v0.11.0/vllm/entrypoints/launcher.py
      - https://github.com/sgl-project/sglang/blob/v1.0.1/python/sglang/srt/managers/tokenizer_manager.py

  # The rest of such a line is a user's prompt, or an error that the engine has dealt with.
  - id: not-an-event
    role: harmless
    lines:
      - 'Received request [\w-]{1,200}'
      - 'Generated response [\w-]{1,200}'
      - 'Receive: obj='
      - 'Finish: obj='
      - 'Dumping (?:input data|scheduler output)'
      - 'Ignore import error when loading'
      - 'Setup Custom allreduce failed with'
    source:
      - https://github.com/vllm-project/vllm/blob/v0.11.0/vllm/entrypoints/logger.py
      - https://github.com/sgl-project/sglang/blob/v0.4.6/python/sglang/srt/managers/tokenizer_manager.py

  # The traceback after such a line did not end its process.
  - id: handled-exception
    role: handled
    lines:
      - 'Exception ignored (?:in|on|while)'
      - 'Exception in ASGI application'
      - 'Error in preprocessing prompt inputs'
      - 'Logging error ---'
    source: https://docs.python.org/3/library/sys.html#sys.unraisablehook

  - id: exception
    role: cause
    own: true
    message: A process raised an exception that rankcast has no signature for
    fix: start from this exception and its traceback; the errors after it are likely to follow from it
    source: &troubleshooting https://docs.vllm.ai/en/latest/usage/troubleshooting.html

  - id: log-lacks-first-error
    role: warning
    message: A process died or lost its peer, and the log does not show the error that came first
    fix: >
      give the whole log of every node, with both output and errors; a worker that printed nothing may have been killed,
      so look for the OOM killer and Xid errors in `dmesg -T`
    source: *troubleshooting

  - id: log-ends-in-start-up
    role: warning
    message: The log ends before the server is up, and shows no error that stopped it
    fix: a log that was cut short, or that of a worker node, looks the same
    source: *troubleshooting

  - id: log-shows-no-fault
    role: warning
    message: The server came up, and the log shows nothing that stopped it
    fix: >
      nothing, if it answers; if it does not, run `py-spy dump --pid PID` on each worker, and check the log again once
      it has timed out
    source: *troubleshooting
