"""Measures two ways of doing one thing in turns, so that the machine's mood hits both alike."""

from __future__ import annotations

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from typing import NamedTuple


class Result(NamedTuple):
    name: str
    #: The median of the rounds' ratios, ours over the baseline's.
    ratio: float
    ours: float
    baseline: float
    target: float | None

    def __str__(self) -> str:
        verdict = (
            ""
            if self.target is None
            else f"target {self.target:.2f}x {'met' if self.ratio <= self.target else 'MISSED'}"
        )
        times = f"{self.ours * 1e3:9.1f} ms / {self.baseline * 1e3:9.1f} ms"
        return f"{self.name:<58} {self.ratio:6.2f}x  {times}  {verdict}"


def compare(
    name: str,
    ours: Callable[[], float | None],
    baseline: Callable[[], float | None],
    *,
    rounds: int = 7,
    target: float | None = None,
) -> Result:
    """Time both after one warm-up, and print the result. A function that times itself returns its seconds."""
    times: dict[bool, list[float]] = {True: [], False: []}
    for number in range(rounds + 1):
        for is_ours in (True, False) if number % 2 else (False, True):
            started = time.perf_counter()
            seconds = (ours if is_ours else baseline)()
            times[is_ours].append(time.perf_counter() - started if seconds is None else seconds)
    return report(name, times[True][1:], times[False][1:], target)


def report(name: str, a: list[float], b: list[float], target: float | None) -> Result:
    """Print the result of rounds that took us `a` seconds, and the baseline `b`."""
    ratio = statistics.median(x / y for x, y in zip(a, b, strict=True))
    result = Result(name, ratio, statistics.median(a), statistics.median(b), target)
    print(result, flush=True)
    return result


@contextmanager
def scratch_folder() -> Iterator[str]:
    """An empty working directory."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield os.getcwd()
