"""Orders things that depend on each other."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

_Item = TypeVar("_Item", bound=Hashable)


def dependencies_first(items: Iterable[_Item], needs: Callable[[_Item], Iterable[_Item]]) -> list[_Item]:
    """Each item after those that it needs, else in the given order. Unlike graphlib, it accepts cycles."""
    waiting, ordered = dict.fromkeys(items), []
    for start in list(waiting):
        stack = [(start, iter(needs(start)))] if waiting.pop(start, True) is None else []
        while stack:
            needed = next((each for each in stack[-1][1] if each in waiting), None)
            if needed is None:
                ordered.append(stack.pop()[0])
            else:
                del waiting[needed]
                stack.append((needed, iter(needs(needed))))
    return ordered
