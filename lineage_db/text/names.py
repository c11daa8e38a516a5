"""Identifiers as DuckDB compares and writes them."""

from __future__ import annotations

import re
from collections.abc import Iterable

_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}
_NEEDS_QUOTES = re.compile(r"^[0-9]|[\x00-/:-@\[-^`{-\xa0\u2000-\u202f\u3000\ufeff]")
_PART = re.compile(r'"(?:[^"]|"")+"|[^."]+')


def fold(name: str) -> str:
    """DuckDB ignores the case of ASCII letters only."""
    return name.lower() if name.isascii() else name.translate(_ASCII_LOWER)


def quote(*parts: str) -> str:
    return ".".join(['"' + part.replace('"', '""') + '"' for part in parts])


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def display(parts: Iterable[str]) -> str:
    """A qualified name, quoted only where needed."""
    return ".".join(quote(part) if _NEEDS_QUOTES.search(part) else part for part in parts)


def printable(text: str) -> str:
    """Text with its control characters escaped, so that it cannot move a terminal's cursor or recolour it."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def split_name(name: str) -> tuple[str, ...]:
    """The parts of a dotted name; a quoted part may hold dots."""
    parts = _PART.findall(name)
    return tuple(part[1:-1].replace('""', '"') if part[0] == '"' else part.strip() for part in parts)
