"""Splits a script into statements, and reduces a statement to its shape."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import NamedTuple

from lineage_db.text.tokens import (
    LINE_COMMENT,
    NOT_IN_A_WORD,
    NUMBER,
    QUOTED,
    STRING,
    comment_end,
    tokenize,
)

_PLAIN_STRING = r"'[^']*+(?:''[^']*+)*+'"
_BOUNDARY = re.compile(
    rf"(?=[;'\"$/eE-])(?:;|/\*|{QUOTED}|{LINE_COMMENT}|{_PLAIN_STRING}|{NOT_IN_A_WORD}(?:{STRING}))",
    re.DOTALL,
)
_LITERAL = re.compile(
    rf"(?=[\d'\"$/eE-])(?:({QUOTED}|{LINE_COMMENT}|/\*.*?\*/)|{_PLAIN_STRING}"
    rf"|{NOT_IN_A_WORD}(?<![#?])(?:{STRING}|{NUMBER}))",
    re.DOTALL,
)


class Piece(NamedTuple):
    """One statement of a script, with the comments before it and its semicolon."""

    text: str
    start: int


def split_script(script: str) -> list[Piece]:
    """Empty statements are left out."""
    if ";" not in script.rstrip().removesuffix(";"):
        return [Piece(script, 0)]
    ends, position = [], 0
    while match := _BOUNDARY.search(script, position):
        position = comment_end(script, match.start()) if match[0] == "/*" else match.end()
        if match[0] == ";":
            ends.append(position)
    pieces = (
        Piece(script[start:end], start) for start, end in zip([0, *ends], [*ends, len(script)], strict=True)
    )
    return [piece for piece in pieces if next((t.text for t in tokenize(piece.text)), ";") != ";"]


def shape(sql: str) -> Hashable:
    """Equal for two statements only if they differ in nothing but strings and numbers."""
    return tuple(_LITERAL.split(sql)) if sql.count("/*") < 2 else sql


def without_literals(sql: str) -> str:
    """A quick sketch of a statement, for searching: its strings, numbers and comments are gone."""
    return _LITERAL.sub(lambda match: "x" if match[0][0] == '"' else " ", sql)
