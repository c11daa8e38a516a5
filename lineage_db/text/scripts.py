"""Splits a script into statements."""

from __future__ import annotations

import re
from itertools import dropwhile
from typing import NamedTuple

from lineage_db.text.names import fold
from lineage_db.text.tokens import (
    LINE_COMMENT,
    NOT_IN_A_WORD,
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


def view_query(sql: str) -> list[str]:
    """The tokens of a CREATE VIEW after the view's name, with words in lower case. Comments are left out."""
    tokens = dropwhile(lambda token: token.keyword not in ("AS", "("), tokenize(sql))
    return [fold(token.text) if token.kind == "word" else token.text for token in tokens if token.text != ";"]
