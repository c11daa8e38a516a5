"""Changes to a statement's text that keep its lineage, and make it cheaper or possible to parse."""

from __future__ import annotations

import re
from functools import cache
from itertools import count

from lineage_db.planner.gaps import GapCode, UntraceableError
from lineage_db.planner.limits import MAX_NESTING, MAX_TOKENS
from lineage_db.planner.parsing.reader import CLOSING, OPENING, TokenReader
from lineage_db.text.tokens import LINE_COMMENT, NUMBER, QUOTED, STRING, tokenize

#: Wraps a key of a PIVOT whose values come from the data, and the query that lists them, if any.
PIVOT_KEY = "lineage_db_pivot_key"

_LONG = 4_000
_ROWS_KEPT = 100
_TEXT = r"(?:(?<=\b[eE])'(?:[^'\\]++|\\[\s\S]|'')*+'|(?<!\b[eE])'[^']*+(?:''[^']*+)*+')"
_LITERAL = rf"\s*+(?:E?{_TEXT}|[-+]?{NUMBER}|NULL|TRUE|FALSE|DEFAULT|\$\d++)\s*+"
_PLAIN_ROWS = rf"(?:\s*+,\s*+\({_LITERAL}(?:,{_LITERAL})*+\))*+"
_LONG_LIST = rf"\s*+\({_LITERAL}((?:,{_LITERAL}){{50,}}+)\)"
# A row with a comment or a dollar-quoted string is left to the lexer.
_FLAT = rf"""[^()'"$/-]++|{_TEXT}|{QUOTED}|\$\d|-(?!-)|/(?!\*)"""
_NESTED = _FLAT
for _ in range(6):
    _NESTED = rf"{_FLAT}|\((?:{_NESTED})*+\)"
_FIRST_ROW = rf"\s*+\((?:{_NESTED})*+\)"
_NEXT_ROW = rf"\s*+,{_FIRST_ROW}"
#: All of a row that cannot be a column, a query or a macro. Quoted names are captured, to be kept.
_LITERALS = (
    rf"({QUOTED})|(?:\b(?:E|DATE|TIME\w*|INTERVAL)\s*+)?{_TEXT}|::\w++|\s++|\[[-\d\s,.]*+\]"
    rf"|[-+$]?\b(?:{NUMBER}|NULL\b|TRUE\b|FALSE\b)"
)
_QUERY = r"(?i)\b(select|from)\b"
_NAMES_COLUMNS = r"(?i)\b(un)?pivot|\bcolumns\s*\("
_QUESTION_MARK = rf"(?s){STRING}|{QUOTED}|{LINE_COMMENT}|/\*.*?\*/|\w++|(?P<mark>\?\d*)"
_ENDS_PIVOT_KEYS = ("USING", "GROUP", "ORDER", "LIMIT", "OFFSET", "UNION", "EXCEPT", "INTERSECT")


@cache
def _pattern(text: str) -> re.Pattern[str]:
    """Compiled on first use: only long statements need these."""
    return re.compile(text, re.IGNORECASE)


def number_parameters(sql: str) -> str:
    """`?` -> `$1`, `$2`..., so that a part of the statement can be parsed alone."""
    if "?" not in sql:
        return sql
    numbers = count(1)

    def numbered(found: re.Match[str]) -> str:
        return f"${found['mark'][1:] or next(numbers)} " if found["mark"] else found[0]

    return re.sub(_QUESTION_MARK, numbered, sql)


def shortened(sql: str) -> str:
    """Without the rows of VALUES that differ only in literals, and the tails of long IN lists.

    Raises if what remains is past a limit.
    """
    if len(sql) < _LONG and sql.count("(") + sql.count("[") <= MAX_NESTING:
        return sql
    lists_matter = re.search(_NAMES_COLUMNS, sql) is not None
    pieces: list[str] = []
    kept_from = depth = 0
    tokens = tokenize(sql)
    for _ in range(MAX_TOKENS):
        token = next(tokens, None)
        if token is None:
            return "".join(pieces) + sql[kept_from:]
        keyword = token.keyword
        depth += (keyword in OPENING) - (keyword in CLOSING)
        if depth > MAX_NESTING:
            raise UntraceableError(GapCode.TOO_COMPLEX, f"brackets nest more than {MAX_NESTING} deep")
        if keyword == "VALUES" and (row := _pattern(_FIRST_ROW).match(sql, token.end)):
            rows, end = _distinct_rows(sql, row.end())
            pieces += (sql[kept_from : row.end()], *rows)
        elif keyword == "IN" and not lists_matter and (items := _pattern(_LONG_LIST).match(sql, token.end)):
            pieces.append(sql[kept_from : items.start(1)] + ")")
            end = items.end()
        else:
            continue
        kept_from, tokens = end, tokenize(sql, end)
        if sum(map(len, pieces)) > 10 * MAX_TOKENS:
            break
    raise UntraceableError(GapCode.TOO_COMPLEX, f"the statement has more than {MAX_TOKENS:,} tokens")


def _distinct_rows(sql: str, start: int) -> tuple[list[str], int]:
    """The further rows of a VALUES list that could add to lineage, and where the list ends."""
    rows: list[str] = []
    outlines: set[str] = set()
    while True:
        plain = _pattern(_PLAIN_ROWS).match(sql, start)
        start = plain.end() if plain else start
        row = _pattern(_NEXT_ROW).match(sql, start)
        if row is None:
            return rows, start
        outline = _pattern(_LITERALS).sub(r"\1", row[0])
        if (
            len(rows) < _ROWS_KEPT
            or outline not in outlines
            or re.search(_QUERY, _pattern(_LITERALS).sub(" ", row[0]))
        ):
            rows.append(row[0])
            outlines.add(outline)
        start = row.end()


def with_static_pivots(sql: str, *, every_key: bool) -> str:
    """A PIVOT that takes its values from the data is several statements to DuckDB, with no one parse tree.

    Each such key is marked, and given an enum of values that nothing looks up.
    """
    edits: list[tuple[int, int, str]] = []
    reader = TokenReader(sql)
    while reader.peek():
        if reader.take().keyword in ("PIVOT", "PIVOT_WIDER") and reader.keyword(-2) != ".":
            resume = reader.position
            edits += _pivot_edits(reader, every_key) if _reaches_keys(reader) else ()
            reader.position = resume
    for start, end, text in sorted(edits, reverse=True):
        sql = sql[:start] + text + sql[end:]
    return sql


def _reaches_keys(reader: TokenReader) -> bool:
    """Move past the source of a PIVOT statement and its ON. False for a PIVOT clause, or one without ON."""
    if reader.accept("("):
        reader.until("FOR")
        if not reader.accept(")"):
            return False
    joins = 0
    while True:
        reader.until("JOIN", "ON", "SELECT", "FROM", "WHERE", *_ENDS_PIVOT_KEYS)
        if reader.accept("JOIN"):
            joins += not {"CROSS", "NATURAL", "POSITIONAL"} & {reader.keyword(back) for back in (-2, -3, -4)}
        elif joins and (reader.accept("ON") or reader.accept("USING")):
            joins -= 1
        else:
            return reader.accept("ON")


def _pivot_edits(reader: TokenReader, every_key: bool) -> list[tuple[int, int, str]]:
    edits: list[tuple[int, int, str]] = []
    while (first := reader.peek()) and reader.until(",", *_ENDS_PIVOT_KEYS, *() if every_key else ("IN",)):
        dynamic = True
        if (word := reader.peek()) and reader.accept("IN"):
            dynamic = reader.at("(") and reader.keyword(1) in ("SELECT", "FROM", "WITH", "VALUES", "(")
            edits += [(word.start, word.end, ",")] if dynamic else ()
            reader.until(",", *_ENDS_PIVOT_KEYS)
        if dynamic and (last := reader.peek(-1)):
            edits += [
                (first.start, first.start, f" {PIVOT_KEY}("),
                (last.end, last.end, f") IN {PIVOT_KEY} "),
            ]
        if not reader.accept(","):
            break
    return edits
