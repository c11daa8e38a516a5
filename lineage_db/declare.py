"""Lineage that you state yourself, for `lineage-db scan` to read. At run time these do nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, overload

__all__ = ["configure", "sql", "task"]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Names = str | Sequence[str]
#: (sources, target) or (sources, target, expression).
_Mapping = tuple[_Names, str] | tuple[_Names, str, str]


def configure(
    *,
    service: str | None = None,
    database: str | None = None,
    schema: str | None = None,
    dag: str | None = None,
) -> None:
    """Complete this file's bare table names, and name the DAG of declarations that no operator runs."""


@overload
def task(function: _Function, /) -> _Function: ...


@overload
def task(
    *,
    inputs: _Names = (),
    outputs: _Names = (),
    column_map: Sequence[_Mapping] = (),
    copy: _Names = (),
    description: str | None = None,
    transform: str | None = None,
) -> Callable[[_Function], _Function]: ...


def task(
    function: Any = None,
    /,
    *,
    inputs: _Names = (),
    outputs: _Names = (),
    column_map: Sequence[_Mapping] = (),
    copy: _Names = (),
    description: str | None = None,
    transform: str | None = None,
) -> Any:
    """Declare what a function reads and writes. `copy` lists the columns that keep name and value."""
    return _unchanged if function is None else function


def sql(
    query: str,
    *,
    inputs: _Names = (),
    outputs: _Names = (),
    column_map: Sequence[_Mapping] = (),
    copy: _Names = (),
    description: str | None = None,
    transform: str | None = None,
) -> Callable[[_Function], _Function]:
    """Like `task`, for a function that runs `query`: what is not declared is inferred from it."""
    return _unchanged


def _unchanged(function: _Function) -> _Function:
    return function
