"""SQL of any dialect as nested groups of phrases: enough to see which name a literal belongs to."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from lineage_db.text.tokens import Token

_CLOSERS = {"(": ")", "[": "]", "{": "}", "CASE": "END"}
_CLAUSES = """
    SELECT FROM WHERE ON JOIN USING SET VALUES WHEN THEN ELSE GROUP ORDER HAVING QUALIFY LIMIT RETURNING
    UNION EXCEPT INTERSECT INSERT CREATE WITH ;
""".split()  # noqa: SIM905
_OPERATOR = re.compile(r"::|:=|=>|==|!=|<>|<=|>=|->>?|\|\||!?~{1,3}\*?|\^@|@>|<@|&&")


@dataclass(eq=False)
class Phrase:
    """What stands between two commas, clause keywords, ANDs or ORs."""

    #: The keyword of its clause, or "" before the first.
    clause: str
    #: How many commas of that clause precede it.
    position: int
    items: list[Token | Bracketed] = field(default_factory=list)


@dataclass(eq=False)
class Bracketed:
    """What is in brackets, or between CASE and END."""

    opener: str
    #: What stands directly before it, such as a function's name.
    head: Token | Bracketed | None = None
    phrases: list[Phrase] = field(default_factory=lambda: [Phrase("", 0)])
    keyword = ""


def outline(tokens: Iterable[Token]) -> list[Bracketed]:
    """All groups, each before those within it. The first is the whole text."""
    groups = [Bracketed("")]
    open_groups = groups.copy()
    for token in tokens:
        group, keyword = open_groups[-1], token.keyword
        phrase = group.phrases[-1]
        last = phrase.items[-1] if phrase.items else None
        if last and last.keyword == "." and token.kind == "word":
            phrase.items.append(token)
        elif keyword in _CLOSERS:
            groups.append(Bracketed(keyword, last))
            phrase.items.append(groups[-1])
            open_groups.append(groups[-1])
        elif keyword and keyword == _CLOSERS.get(group.opener):
            open_groups.pop()
        elif keyword in _CLAUSES and not (keyword == "FROM" and last and last.keyword == "DISTINCT"):
            group.phrases.append(Phrase(keyword, 0))
        elif keyword in (",", "OR") or (keyword == "AND" and not _awaits_upper_bound(phrase)):
            group.phrases.append(Phrase(phrase.clause, phrase.position + (keyword == ",")))
        elif (
            isinstance(last, Token)
            and last.end == token.start
            and _OPERATOR.fullmatch(last.text + token.text)
        ):
            phrase.items[-1] = last._replace(text=last.text + token.text)
        else:
            phrase.items.append(token)
    return groups


def _awaits_upper_bound(phrase: Phrase) -> bool:
    words = (item.keyword for item in reversed(phrase.items))
    return next((word for word in words if word in ("BETWEEN", "AND")), None) == "BETWEEN"
