"""The order in which a script's choices are explored."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rankcast._launcher.events import Choice, Lineage

Path = dict[tuple[Lineage, int], int]
"""The options that are not the first, by process and by the choice's number in that process."""


class MadeChoice(NamedTuple):
    """These sort so that no choice can affect an earlier one: `clock` counts the choices that led to this."""

    clock: int
    rank: Lineage
    number: int
    choice: Choice


class Paths:
    """Gives each path once, and those with fewer later options first, so that a hang comes with a short story."""

    def __init__(self) -> None:
        self._sources: deque[Iterator[Path]] = deque()

    def branch(self, path: Path, choices: Sequence[MadeChoice]) -> None:
        """Adds the paths that differ from one that has been run only after its own last departure."""
        ordered = sorted(choices)
        first = max(
            (place + 1 for place, made in enumerate(ordered) if (made.rank, made.number) in path), default=0
        )
        self._sources.append(
            path | {(made.rank, made.number): option}
            for made in ordered[first:]
            for option in range(1, made.choice.options)
        )

    def next_path(self) -> Path | None:
        while self._sources:
            if (path := next(self._sources[0], None)) is not None:
                return path
            self._sources.popleft()
        return None
