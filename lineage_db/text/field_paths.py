"""Paths into structs and JSON: their text, and those that a type has."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise

from lineage_db.text.names import display, fold, split_name
from lineage_db.text.tokens import tokenize

Path = tuple[str, ...]

#: Types whose values may have any keys. `functions/sql/asked_path.sql` has the same list.
_OPEN = ("JSON", "VARCHAR", "VARIANT", "MAP", "UNION")


def as_text(path: Iterable[str]) -> str:
    """As it follows a column's name: `.user."e-mail"`. Empty for the whole column."""
    return "".join(f".{display((key,))}" for key in path)


def from_text(text: str) -> Path:
    return split_name(text)


def of_type(type_: str) -> dict[Path, str]:
    """The paths in a DuckDB type, the empty one first, each with the first word of its own type."""
    tokens = list(tokenize(type_))
    paths: dict[Path, str] = {(): tokens[0].keyword if tokens else ""}
    names: list[str | None] = []  # For each open bracket, its current field. None outside a struct.
    for (before, token), after in zip(pairwise(tokens), tokens[2:], strict=False):
        if token.keyword == "(":
            names.append("" if before.keyword == "STRUCT" else None)
        elif token.keyword == ")":
            names.pop()
        elif before.keyword in ("(", ",") and None not in names:
            names[-1] = token.value
            paths[tuple(filter(None, names))] = after.keyword
    return paths


def may_have(type_: str, path: Sequence[str]) -> bool:
    """Whether values of a type can have a field at a path."""
    types = {tuple(map(fold, known)): word for known, word in of_type(type_).items()}
    wanted = tuple(map(fold, path))
    return wanted in types or any(types.get(wanted[:size]) in _OPEN for size in range(len(wanted)))


def renamed(old_type: str, new_type: str) -> tuple[Path, Path] | None:
    """The old and the new path, if two types differ in the name of one field."""
    old, new = of_type(old_type), of_type(new_type)
    if list(old.values()) != list(new.values()) or old.keys() == new.keys():
        return None
    return next(((a, b) for a, b in zip(old, new, strict=True) if a != b and a[:-1] == b[:-1]), None)
