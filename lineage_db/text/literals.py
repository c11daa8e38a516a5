"""A statement's strings and numbers, and its shape without them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from lineage_db.text.tokens import LINE_COMMENT, NOT_IN_A_WORD, NUMBER, QUOTED, STRING, Token, comment_end

_PIECE = re.compile(
    rf"(?=[\d'\"$/eE-])(?:(?P<name>{QUOTED})|(?P<comment>{LINE_COMMENT}|/\*)|'[^']*+(?:''[^']*+)*+'"
    rf"|{NOT_IN_A_WORD}(?<![#?])(?:{STRING}|{NUMBER}))",
    re.DOTALL,
)
_PATH = re.compile(
    r"^'[.~]*/|://|\.(?:[ct]sv|parquet|json\w*|ndjson|xlsx|gz|zst|txt|avro|arrow)'", re.IGNORECASE
)


class Shaped(NamedTuple):
    #: Equal for two statements only if they differ in nothing but comments and the values of literals.
    shape: str
    #: As they are written, in order.
    literals: tuple[str, ...]


@lru_cache(maxsize=16)
def shaped(sql: str) -> Shaped:
    pieces, literals, position = [], [], 0
    while match := _PIECE.search(sql, position):
        text, start = match[0], match.start()
        pieces.append(sql[position:start])
        position = comment_end(sql, start) if text == "/*" else match.end()
        if match["name"]:
            pieces.append(text)
        elif match["comment"]:
            pieces.append(" ")
        else:
            pieces.append("\0'" if text[-1] in "'$" else "\0#")
            literals.append(text)
    return Shaped("".join(pieces) + sql[position:], tuple(literals))


def sketch(sql: str) -> str:
    """A statement's shape, with the patterns of the files that it names. A plan is kept under this."""
    shape, literals = shaped(sql)
    return "\0".join([shape, *(without_digits(text) for text in literals if _PATH.search(text))])


def without_digits(path: str) -> str:
    return re.sub(r"\d+", "0", path)


def value_of(literal: str) -> str:
    """A string's contents, or a number's text."""
    return Token("string" if literal[-1] in "'$" else "number", literal, 0).value


def with_literals(sql: str, replacements: Mapping[str, str]) -> str:
    """The same SQL, with some of its literals written otherwise."""
    return _PIECE.sub(lambda match: replacements.get(match[0], match[0]), sql)
