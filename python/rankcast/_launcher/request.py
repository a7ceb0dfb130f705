"""What the program asks the launcher to run."""

import os
from dataclasses import dataclass


class Refusal(Exception):
    """Bad input. It is `about` the script or the Python."""

    def __init__(self, about: str, problem: str, fix: str) -> None:
        super().__init__(problem)
        self.report = {"about": about, "problem": problem, "fix": fix}


@dataclass(frozen=True)
class Request:
    world: int
    nodes: int
    max_seconds: float
    script: str
    """Empty if vLLM is to be run, with `arguments` as its flags."""
    model_config: str
    server_config: str
    variables: list[str]
    """The names of those that the user gave."""
    arguments: list[str]

    @property
    def ranks_on_node(self) -> int:
        return self.world // self.nodes


def read_request(line: bytes) -> Request:
    """The line is that of `request_line`, in check/programs/check_program.cpp."""
    words = [os.fsdecode(bytes.fromhex(word)) for word in line.decode().split(",")[:-1]]
    world, nodes, max_seconds, script, model_config, server_config, variables, *arguments = words
    return Request(
        int(world),
        int(nodes),
        float(max_seconds),
        script,
        model_config,
        server_config,
        variables.split("="),
        arguments,
    )
