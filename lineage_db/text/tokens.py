"""A lexer that knows just where DuckDB's strings, quoted names and comments begin and end."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

#: Two tests, since a class with a range over all of Unicode takes milliseconds to compile.
NOT_IN_A_WORD = r"(?<![A-Za-z0-9_$])(?<![^\x00-\x7f])"
STRING = (
    r"[eE]'(?:[^'\\]++|\\.|'')*+'|'[^']*+(?:''[^']*+)*+'"
    r"|\$(?P<tag>(?:[^\W\d]\w*)?)\$.*?\$(?P=tag)\$"
)
QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'
NUMBER = r"\d[\d_]*+(?:\.[\d_]*+)?(?:[eE][-+]?\d+)?"
LINE_COMMENT = r"--[^\n\r]*+"

# DuckDB takes these for spaces; any other character beyond ASCII is part of a word.
_SPACE = r"\s\ufeff\u200b-\u200f\u2060"
_TOKEN = re.compile(
    rf"[{_SPACE}]*+(?:(?P<comment>{LINE_COMMENT}|/\*)|(?P<string>{STRING})|(?P<quoted>{QUOTED})"
    rf"|(?P<number>{NUMBER})|(?P<word>(?:[\w$](?<![\d$])|[^\x00-\x7f])(?:[\w$]|[^\x00-\x7f{_SPACE}])*+)"
    r"|(?P<parameter>\?\d*|\$\w+)|(?P<symbol>.))",
    re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")


class Token(NamedTuple):
    #: string, quoted, number, word, parameter, symbol or comment.
    kind: str
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def keyword(self) -> str:
        """A word in upper case, or a symbol; empty for anything else."""
        return self.text.upper() if self.kind in ("word", "symbol") else ""

    @property
    def value(self) -> str:
        """A name or a string without its quotes."""
        text = self.text
        if self.kind == "quoted":
            return text[1:-1].replace('""', '"')
        if self.kind != "string":
            return text
        if text[0] == "$":
            fence = text.index("$", 1) + 1
            return text[fence:-fence]
        return text[text.index("'") + 1 : -1].replace("''", "'")


def tokenize(sql: str, start: int = 0, *, comments: bool = False) -> Iterator[Token]:
    while match := _TOKEN.match(sql, start):
        kind = match.lastgroup or "symbol"
        begin, start = match.span(kind)
        if kind == "comment":
            if sql[begin] == "/":
                start = comment_end(sql, begin)
            if not comments:
                continue
        yield Token(kind, sql[begin:start], begin)


def comment_end(sql: str, start: int) -> int:
    """Where the block comment that opens at `start` ends. They nest."""
    depth = 0
    for edge in _COMMENT_EDGE.finditer(sql, start):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    return len(sql)
