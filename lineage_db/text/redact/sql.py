"""The secrets in SQL: literals that a secret's name is compared with or given, and secrets within strings."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from lineage_db.text.names import fold, literal, quote
from lineage_db.text.redact.hints import HIDDEN, may_hold_secret
from lineage_db.text.redact.literals import splice
from lineage_db.text.redact.names import is_secret_name
from lineage_db.text.redact.outline import Bracketed, Phrase, outline
from lineage_db.text.redact.plain import awaits_secret, is_placeholder, scrub_plain
from lineage_db.text.redact.urls import without_query_values
from lineage_db.text.tokens import Token, tokenize

Item = Token | Bracketed

#: SQL within a string within SQL is followed this deep. Anything suspect below that is hidden whole.
_MAX_NESTING = 4
_IS_SQL = re.compile(
    r"\s*+(?:/\*.{0,2000}?\*/\s*+|--[^\n]*+\s++){0,20}+\(?(?:select\s|with\s+\S+\s+as\b|insert\s+(?:into|or)\s|merge\s+into\s"
    r"|update\s+\S+\s+set\s|delete\s+from\s|copy\s+(?:\(|\S+\s+(?:from|to|\())|attach\s+'|(?:create|alter)\s+"
    r"(?:or|table|view|temp\w*|secret|persistent|user|role|materialized)\s)",
    re.IGNORECASE | re.DOTALL,
)
_GIVES = frozenset((":", ":=", "=>", "DEFAULT"))
#: What is put in order is mostly a length or a count, so with these only strings are secrets.
_ORDERS = frozenset(("<", "<=", ">", ">=", "BETWEEN"))
_COMPARES = _ORDERS | {
    *("=", "==", "!=", "<>", "IN", "FROM", "@>", "<@", "&&", "^@"),
    *("LIKE", "ILIKE", "GLOB", "SIMILAR", "REGEXP", "RLIKE"),
    *("~", "~*", "~~", "~~*", "~~~", "!~", "!~*", "!~~", "!~~*"),
}
#: The clauses whose phrases are the value of the group around them.
_VALUE_CLAUSES = ("", "SELECT", "VALUES", "THEN", "ELSE")
_TAKES_A_KEY = re.compile(r"(?:EN|DE)CRYPT|^CRYPT$|HMAC|ADD_PARQUET_KEY")
#: These compare their arguments. A regular expression's flags come after those.
_TESTS = re.compile(
    r"(?:STARTS|ENDS)_?WITH|CONTAINS|PREFIX|SUFFIX|(?:LIST|ARRAY)_HAS|NULLIF|MATCH|LIKE|POSITION|STRPOS|INSTR"
    r"|INDEXOF|LEVENSHTEIN|EDITDIST|HAMMING|JARO|JACCARD"
)
_HASHES = re.compile(r"MD5|SHA\d|HASH|DIGEST")
#: After their first argument, these take paths, patterns and formats.
_TAKES_PATTERNS = re.compile(r"REGEXP_|SPLIT|EXTRACT|JSON_VALUE|REPLACE|TRIM|STR[FP]TIME|TO_ARRAY|_AGG|PAD$")
_LOOKS_UP = ("GETENV", "GETVARIABLE", "CURRENT_SETTING", "NEXTVAL", "COLUMNS")
_KEY = re.compile(r"[\w$./-]+")
_TYPE = re.compile(r"(?i:varchar|text|string|blob|uuid|json|(?:big)?int|integer|double|boolean)")


def scrub_sql(sql: str, known: Collection[str] = (), name: str | None = None, nesting: int = 0) -> str:
    tokens = list(tokenize(sql, comments=True))
    secret = _Finder(tokens).find(name)
    replaced = []
    for token in tokens:
        if token in secret or (token.kind in ("string", "number") and token.value in known):
            replaced.append((token, literal(HIDDEN)))
        elif token.kind in ("string", "quoted", "comment") and may_hold_secret(token.text):
            replaced.append((token, _scrub_within(token, nesting)))
    return splice(sql, replaced)


def secret_values(sql: str, name: str | None) -> frozenset[str]:
    return frozenset(token.value for token in _Finder(list(tokenize(sql))).find(name))


def is_used_as_secret(parameter: str, body: str) -> bool:
    """Whether a macro's body hashes a parameter, or would make a secret of a string in its place."""
    tokens = list(tokenize(body))
    marks = {
        token: Token("string", "'value'", token.start)
        for token in tokens
        if token.kind in ("word", "quoted") and fold(token.value) == fold(parameter)
    }
    finder = _Finder([marks.get(token, token) for token in tokens], hides_salts=True)
    return not finder.find(None).isdisjoint(marks.values())


def scrub_any(text: str, known: Collection[str] = (), nesting: int = 0) -> str:
    """Text that may be SQL."""
    if nesting > _MAX_NESTING:
        return HIDDEN
    is_sql = _IS_SQL.match(text) is not None
    return scrub_plain(scrub_sql(text, nesting=nesting) if is_sql else text, known, strict=is_sql)


def _scrub_within(token: Token, nesting: int) -> str:
    if token.kind == "comment":
        closer = "*/" if token.text.startswith("/*") and token.text.endswith("*/") else ""
        inside = token.text[2:].removesuffix(closer)
        return token.text[:2] + without_query_values(scrub_any(inside, nesting=nesting + 1)) + closer
    value = without_query_values(scrub_any(token.value, nesting=nesting + 1))
    if value == token.value:
        return token.text
    return quote(value) if token.kind == "quoted" else literal(value)


class _Finder:
    """Marks the literals that are secrets. It goes from the outer groups inwards, and sees each item once."""

    def __init__(self, tokens: Sequence[Token], *, hides_salts: bool = False) -> None:
        self._hides_salts = hides_salts
        self._groups = outline(token for token in tokens if token.kind != "comment")
        self._literals: set[Token] = set()
        #: The groups whose value is a secret.
        self._secret: set[Bracketed] = set()
        #: For a query or a row: which of its columns are secrets.
        self._columns: dict[Bracketed, frozenset[int]] = {}
        #: As in `name = 'api_key' AND value = '...'`.
        self._value_is_secret = any(_is_secret_key(token) for token in tokens)
        #: The groups that are computed from a secret's name, as `lower(token)` is.
        self._naming: set[Bracketed] = set()
        for group in reversed(self._groups):
            for phrase in group.phrases:
                self._note_methods(phrase.items)
            is_lookup = group.opener == "[" or _takes_patterns(group)
            if group.opener != "CASE" and any(
                self._names(phrase.items) or (is_lookup and any(map(_is_secret_key, phrase.items)))
                for phrase in group.phrases
                if not phrase.clause
            ):
                self._naming.add(group)

    def find(self, name: str | None) -> set[Token]:
        if name and is_secret_name(name):
            self._secret.add(self._groups[0])
        for group in self._groups:
            self._read_columns(group)
            self._read_pairs(group)
            inherits = self._takes_secrets(group)
            values = 1 if _takes_patterns(group) else 2 if "REGEXP" in _function(group) else None
            tests_secret = group.opener == "CASE" and self._names(group.phrases[0].items)
            for phrase in group.phrases:
                is_value = phrase.clause in _VALUE_CLAUSES and not (values and phrase.position >= values)
                self._read(phrase, (inherits and is_value) or (tests_secret and phrase.clause == "WHEN"))
        return self._literals

    def _note_methods(self, items: Sequence[Item]) -> None:
        """`token.lower()` is computed from a secret's name, as `lower(token)` is."""
        for at, item in enumerate(items):
            follows_dot = at > 2 and items[at - 2].keyword == "."
            if follows_dot and isinstance(item, Bracketed) and self._names(items[at - 3 : at - 2]):
                self._naming.add(item)

    def _takes_secrets(self, group: Bracketed) -> bool:
        function = _function(group)
        if self._hides_salts and _HASHES.search(function):
            return True
        if _TAKES_A_KEY.search(function) or (group in self._naming and _TESTS.search(function)):
            return True
        return group in self._secret and function not in _LOOKS_UP

    def _read(self, phrase: Phrase, is_secret: bool) -> None:
        items = phrase.items
        if phrase.clause not in ("FROM", "JOIN", "WITH", "CREATE") and self._has_secret_alias(items):
            items, is_secret = items[:-1], True
        signs = _GIVES | _COMPARES | ({"TO"} if phrase.clause == "SET" else set())
        at = (
            []
            if items and items[0].keyword == "LAMBDA"
            else [i for i, item in enumerate(items) if item.keyword in signs]
        )
        if is_secret and all(items[i].keyword in _ORDERS for i in at):
            self._hide(items)
        for start, middle, end in zip([-1, *at], at, [*at[1:], len(items)], strict=False):
            self._read_sign(
                items[start + 1 : middle], items[middle].keyword, items[middle + 1 : end], is_secret
            )
        for index, item in enumerate(items):
            if isinstance(item, Bracketed) and _function(item) == "ENUM" and self._names(items[:index]):
                self._secret.add(item)
        for before, item in pairwise(items):
            is_option = _kind(before) == "word" and (_kind(item) == "string" or phrase.clause != "CREATE")
            if is_option and _kind(item) in ("string", "group") and self._names([before]):
                self._hide([item])
        for first, second, third in zip(items, items[1:], items[2:], strict=False):
            if (first.keyword, second.keyword) == ("IDENTIFIED", "BY") or (
                second.keyword == "||" and _kind(first) == "string" and awaits_secret(_token(first).value)
            ):
                self._hide([third])

    def _read_sign(self, left: Sequence[Item], sign: str, right: Sequence[Item], is_secret: bool) -> None:
        if sign in _ORDERS:
            left, right = ([item for item in side if _kind(item) != "number"] for side in (left, right))
        if self._names(left) or (sign in _GIVES and (is_secret or any(map(_is_secret_key, left)))):
            self._hide(right)
            if sign not in _ORDERS and [_kind(item) for item in (*left, *right)] == ["word", "quoted"]:
                self._literals.add(_token(right[0]))  # a string, in Python and in some dialects
        elif sign in _COMPARES and self._names(right):
            self._hide(left)

    def _read_pairs(self, group: Bracketed) -> None:
        """A name and its value as neighbours: `json_object('password', ...)`, `concat('Bearer ', ...)`."""
        function = _function(group)
        if group.opener != "(" or function in ("IN", "ENUM") or _TAKES_PATTERNS.search(function):
            return
        for before, phrase in pairwise(group.phrases):
            if len(before.items) != 1 or not phrase.position or any(map(_is_secret_key, phrase.items)):
                continue
            first = before.items[0]
            if function == "MAP" and isinstance(first, Bracketed) and phrase.items:
                if isinstance(values := phrase.items[0], Bracketed):
                    keys = (key.position for key in first.phrases if any(map(_is_secret_key, key.items)))
                    self._columns[values] = frozenset(keys)
            elif _is_secret_key(first) or (_kind(first) == "string" and awaits_secret(_token(first).value)):
                self._hide(phrase.items)

    def _read_columns(self, group: Bracketed) -> None:
        """Values that get their name by position: from a list of columns, or a union's first branch."""
        columns = set(self._columns.get(group, ()))
        for phrase in group.phrases:
            items, clause = phrase.items, phrase.clause
            if clause == ";":
                columns = set()
            elif clause == "SELECT" and self._has_secret_alias(items):
                columns.add(phrase.position)
            elif columns and items and isinstance(items[0], Bracketed) and _is_row(items[0], phrase):
                self._columns[items[0]] = frozenset(columns)
            elif clause in ("", "SELECT") and phrase.position in columns:
                self._hide(items)
            elif clause in ("INSERT", "CREATE", "WITH", "FROM", "JOIN"):
                parts = [item for item in items if isinstance(item, Bracketed)]
                for listed in parts[:2]:
                    named = frozenset(self._secret_columns(listed))
                    if named and clause in ("INSERT", "CREATE"):
                        columns = set(named)
                    self._columns |= {part: named for part in parts if named and part is not listed}

    def _secret_columns(self, group: Bracketed) -> list[int]:
        if not all(len(phrase.items) == 1 and not phrase.clause for phrase in group.phrases):
            return []
        return [phrase.position for phrase in group.phrases if self._names(phrase.items)]

    def _has_secret_alias(self, items: Sequence[Item]) -> bool:
        if len(items) < 2 or _kind(items[-1]) not in ("word", "quoted"):
            return False
        return (items[-2].keyword == "AS" or _kind(items[-2]) in ("string", "group")) and self._names(
            items[-1:]
        )

    def _names(self, items: Sequence[Item]) -> bool:
        """Whether a column, a parameter or a JSON path among the items is named like a secret."""
        for before, item, after in zip([None, *items], items, [*items[1:], None], strict=False):
            if isinstance(item, Bracketed):
                found = item in self._naming
            elif item.kind in ("word", "quoted"):
                found = not (after and after.keyword == ".") and (
                    is_secret_name(item.value) or (self._value_is_secret and item.value.lower() == "value")
                )
            else:
                found = _follows_arrow(before) and _is_secret_key(item)
            if found:
                return True
        return False

    def _hide(self, items: Sequence[Item]) -> None:
        for before, item in zip([None, *items], items, strict=False):
            if isinstance(item, Bracketed):
                is_subscript = item.opener == "[" and before is not None and _kind(before) != "symbol"
                if not is_subscript or (before and before.keyword in ("ARRAY", "IN")):
                    self._secret.add(item)
            elif item.kind == "string" and not _follows_arrow(before):
                if not (is_placeholder(item.value) or _TYPE.fullmatch(item.value)):
                    self._literals.add(item)
            elif item.kind == "number" and len(item.text) > 3 and len(items) <= 2:
                self._literals.add(item)


def _kind(item: Item) -> str:
    return "group" if isinstance(item, Bracketed) else item.kind


def _token(item: Item) -> Token:
    assert isinstance(item, Token)
    return item


def _function(group: Bracketed) -> str:
    return group.head.keyword if group.head and group.opener == "(" else ""


def _takes_patterns(group: Bracketed) -> bool:
    function = _function(group)
    return bool(_TAKES_PATTERNS.search(function)) and not _TESTS.search(function)


def _follows_arrow(before: Item | None) -> bool:
    return before is not None and before.keyword in ("->", "->>")


def _is_row(group: Bracketed, phrase: Phrase) -> bool:
    """A row of VALUES, or a branch of a union in brackets."""
    return group.opener == "(" and phrase.clause in ("VALUES", "UNION")


def _is_secret_key(item: Item) -> bool:
    """A string that is a secret's name, or a path to one."""
    if isinstance(item, Bracketed) or item.kind != "string":
        return False
    return bool(_KEY.fullmatch(item.value)) and is_secret_name(item.value, setting=True)
