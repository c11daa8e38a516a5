"""A script as code holds it -> statements that parse."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sqlglot import Dialect, TokenType
from sqlglot.errors import TokenError

from lineage_db.scanner.placeholders import PATTERN, placeholder
from lineage_db.scanner.sql.dialects import candidates

_SKIPPED = r"'(?:[^'\\]++|\\[^']|\\|'')*+'|\"[^\"]*+\"|`[^`]*+`|--[^\n]*+|/\*.*?\*/"
# Comments, and the openings of a script's blocks: what is inside those may run.
_PREAMBLE = re.compile(
    r"(?:\s++|--[^\n]*+|#[ !\w][^\n]*+|/\*.*?\*/"
    r"|(?:begin|else|loop|(?:else?)?if\b.*?\bthen|while\b.*?\bdo)\s+"
    r"(?=insert|create|merge|update|delete|with|select|set|if|begin))*+",
    re.DOTALL | re.IGNORECASE,
)
_PARAMETER = re.compile(
    rf"{_SKIPPED}|(?P<parameter>%\((?P<name>\w+)\)[sd]|%[sd]\b|\?(?![|&])|(?<![\w:\])\"]):(?P<bound>\w+))"
    r"|\$\{(?P<variable>[\w:.]+)\}",
    re.DOTALL,
)
_BEFORE_A_TABLE = re.compile(r"\b(?:from|into|join|table|update)\s+$", re.IGNORECASE)
# Where only a value can stand, a placeholder hides no column.
_AS_VALUE = re.compile(
    rf"{_SKIPPED}|(?P<before>(?:[=<>]|\b(?:limit|offset|top|interval|between|like)\b|\bin\s*\(?)\s*)"
    rf"{PATTERN.pattern}(?P<upper>\s+and\s+{PATTERN.pattern})?(?![\w.⟦])"
    r"|(?<![\w.⟧])(?P<date>⟦(?:ds|ds_nodash)⟧)(?![\w.⟦])",
    re.DOTALL | re.IGNORECASE,
)
# Lines for sqlcmd or psql, and not for the server.
_CLIENT_COMMAND = re.compile(
    r"^[ \t]*(?:GO[ \t]*|\\(?:(?P<copy>copy .*)|(?:c|connect|echo|i|ir|pset|set|timing)\b.*))$",
    re.MULTILINE | re.IGNORECASE,
)
_STARTS_LIKE_SQL = re.compile(
    r"\(*\s*(?:select|insert|update|delete|merge|create|with|copy|unload|alter|drop|truncate|from|replace|begin"
    r"|call|use|set|load|export|declare)\b[\s(;]",
    re.IGNORECASE,
)


class Statement(NamedTuple):
    text: str
    #: Counted from 0.
    line: int


def looks_like_sql(text: str) -> bool:
    return _STARTS_LIKE_SQL.match(text, _start(text)) is not None


def statements(script: str, dialect: str | None) -> Iterator[Statement]:
    """Without leading comments. A script that cannot be split is one statement."""
    script = _CLIENT_COMMAND.sub(lambda match: f";{match['copy'] or ''};", script.lstrip("\ufeff"))
    script = script.rstrip("; \t\r\n")
    begin = line = 0
    for end in (*_semicolons(script, dialect), len(script)):
        piece = script[begin:end]
        start = _start(piece)
        if piece[start:]:
            yield Statement(piece[start:].rstrip(), line + piece.count("\n", 0, start))
        begin, line = end + 1, line + piece.count("\n")


def fill(sql: str, parameter: Callable[[int | str], str]) -> str:
    """Replace a driver's parameters, given by position or name, and placeholders that are mere values."""
    position = -1

    def replace_parameter(match: re.Match[str]) -> str:
        nonlocal position
        if match["variable"]:
            return placeholder(re.split("[:.]", match["variable"])[-1])
        if not match["parameter"]:
            return match[0]
        position += 1
        key = match["name"] or match["bound"] or position
        names_a_table = _BEFORE_A_TABLE.search(match.string, max(0, match.start() - 20), match.start())
        return placeholder(key if isinstance(key, str) else "table") if names_a_table else parameter(key)

    def replace_value(match: re.Match[str]) -> str:
        before = match["before"]
        if before is None:
            return "1" if match["date"] else match[0]
        upper = match["upper"] or ""
        value = "(1)" if before.strip().lower() == "in" else "1"
        return before + value + (" AND 1" if upper and "between" in before.lower() else upper)

    if re.search(r"[%?:$]", sql):
        sql = _PARAMETER.sub(replace_parameter, sql)
    return _AS_VALUE.sub(replace_value, sql) if "⟦" in sql else sql


def _start(text: str) -> int:
    preamble = _PREAMBLE.match(text)
    return preamble.end() if preamble else 0


def _semicolons(script: str, dialect: str | None) -> list[int]:
    for candidate in candidates(script, dialect) if ";" in script else ():
        try:
            tokens = Dialect.get_or_raise(candidate).tokenize(script)
        except TokenError:
            continue
        return [token.start for token in tokens if token.token_type == TokenType.SEMICOLON]
    return []
