"""Parses DuckDB's SQL with sqlglot, and tells when its reading cannot be trusted."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from itertools import pairwise, product

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _types(names: str) -> frozenset[TokenType]:
    return frozenset(TokenType[name] for name in names.split())


_NAMES = _types("VAR IDENTIFIER")
_TYPES = _types("BIGINT BOOLEAN DATE DECIMAL DOUBLE FLOAT INT SMALLINT TEXT TIMESTAMPNTZ TIMESTAMPTZ VARCHAR")
#: The tokens of standard SQL, which sqlglot and DuckDB read alike.
_STANDARD = _types(
    """
    ALIAS ALL AND ANY ASC BETWEEN CASE COMMA CROSS CUBE DASH DCOLON DESC DISTINCT DOT DPIPE ELSE END EQ
    EXCEPT EXISTS FALSE FILTER FIRST FROM FULL GROUP_BY GROUPING_SETS GT GTE HAVING ILIKE IN INNER INTERSECT
    INTERVAL IS JOIN L_PAREN LEFT LIKE LIMIT LT LTE MOD NEQ NOT NULL OFFSET ON OR ORDER_BY OUTER OVER
    PARAMETER PARTITION_BY PLUS QUALIFY R_PAREN RANGE RECURSIVE RIGHT ROLLUP ROW ROWS SELECT SEMICOLON SLASH
    STAR THEN TRUE UNION USING VALUES WHEN WHERE WINDOW WITH
    """
)
_TRUSTED = _STANDARD | _NAMES | _TYPES | _types("NUMBER STRING")
#: Words that sqlglot takes for plain names or gives a meaning of another dialect.
_MISREAD = _words(
    """
    ASOF AT COLUMNS CONNECT_BY_ROOT EXPORT_STATE IF LAMBDA MAP MATCH_CONDITION NEAREST ORDINALITY POSITIONAL
    PRIOR RECURRING START UNLIST UNPACK
    """
)
#: Functions with a grammar of their own that sqlglot reads as DuckDB does.
_STANDARD_FUNCTIONS = _words("CAST EXTRACT MAX MIN POSITION SUBSTRING TRIM TRY_CAST")
_AFTER_STAR = _types("FROM COMMA R_PAREN SEMICOLON")
_BEFORE_STAR = _types("SELECT COMMA DOT DISTINCT ALL L_PAREN")
_BEFORE_TYPE = _types("ALIAS DCOLON DOT")
_BEFORE_ALIAS = _NAMES | _types("ALIAS R_PAREN END NUMBER STRING")
_DEPEND_ON_NEIGHBOURS = _TYPES | _types("L_PAREN R_PAREN STAR STRING INTERVAL")
#: Some of sqlglot's rules backtrack, which is exponential in depth.
_MAX_DEPTH = 12
#: Any other spelling of these is an operator of DuckDB's own, or a number that it reads differently.
_SPELLINGS: dict[TokenType, Callable[[str], object]] = {
    TokenType.VAR: lambda word: word.isascii() and word.isidentifier() and word.upper() not in _MISREAD,
    TokenType.NUMBER: re.compile(r"[0-9]+(\.[0-9]+)?").fullmatch,
    **dict.fromkeys(_types("NOT LIKE ILIKE"), str.isalpha),
    TokenType.PARAMETER: "$".__eq__,
}
#: Two of these with no space between them are one token to DuckDB, as in `<->` and `1.e3`.
_JOINED = {
    *product(_types("DASH DPIPE EQ GT GTE LT LTE MOD NEQ PLUS SLASH STAR"), repeat=2),
    *product(_types("VAR NUMBER STRING"), repeat=2),
    (TokenType.DOT, TokenType.NUMBER),
}


@cache
def _duckdb() -> Dialect:
    return Dialect.get_or_raise("duckdb")


def parse_standard(text: str) -> exp.Expr | None:
    """None unless the query keeps to standard SQL, and sqlglot can parse it."""
    tokens = _tokenize(text)
    return _parse(tokens, text) if _are_standard(tokens, text) and _fit_together(tokens) else None


def parse_anything(text: str) -> exp.Expr | None:
    """sqlglot's reading, right or wrong, for when no engine can be asked."""
    return _parse(_tokenize(text), text)


def _tokenize(text: str) -> list[Token]:
    """No tokens for a text that sqlglot cannot read. Comments go, since it takes orders from them."""
    try:
        tokens = _duckdb().tokenize(text)
    except SqlglotError:
        return []
    for token in tokens:
        token.comments.clear()
    return tokens


def _parse(tokens: list[Token], text: str) -> exp.Expr | None:
    # Unless a call is marked, sqlglot renames the function, which hides a macro, and turns some
    # arguments into keywords: the column `unit` would vanish from `date_trunc(unit, day)`.
    called, opening, closing = [], TokenType.L_PAREN, TokenType.R_PAREN
    for before, token in pairwise(tokens):
        if token.token_type is opening:
            called.append(before.text.upper())
        elif token.token_type is closing and called and called.pop() != "COLUMNS":
            token.comments = [exp.SQLGLOT_ANONYMOUS]
    try:
        trees = _duckdb().parser().parse(tokens, text)
    except SqlglotError:
        return None
    tree = trees[0] if trees else None
    return tree if isinstance(tree, exp.Query | exp.Values | exp.Pivot) else None


def _are_standard(tokens: list[Token], text: str) -> bool:
    """Whether each token is one of standard SQL, and DuckDB would cut the text into the same ones."""
    before, end, parameter = TokenType.SEMICOLON, 0, TokenType.PARAMETER
    for token in tokens:
        kind = token.token_type
        if kind not in _TRUSTED or (token.start == end and (before, kind) in _JOINED):
            return False
        if before is parameter and kind is not TokenType.NUMBER:
            return False
        before, end = kind, token.end + 1
        if kind in _SPELLINGS and not _SPELLINGS[kind](text[token.start : end]):
            return False
    return True


def _fit_together(tokens: list[Token]) -> bool:
    """Whether the tokens that have several meanings stand where they have the standard one."""
    special = _duckdb().parser_class.FUNCTION_PARSERS
    kinds = [TokenType.SEMICOLON, *(token.token_type for token in tokens), TokenType.SEMICOLON]
    if TokenType.RECURSIVE in kinds and TokenType.INTERSECT in kinds:
        return False  # sqlglot would hide the UNION that makes a CTE recursive under the INTERSECT.
    depth = 0
    for position, kind in enumerate(kinds):
        if kind not in _DEPEND_ON_NEIGHBOURS:
            continue
        before, after = kinds[position - 1], kinds[position + 1]
        if kind is TokenType.L_PAREN:
            depth += 1
            name = tokens[position - 2].text.upper()
            fits = depth <= _MAX_DEPTH and (name not in special or name in _STANDARD_FUNCTIONS)
        elif kind is TokenType.R_PAREN:
            depth -= 1
            fits = after is not TokenType.DOT
        elif kind is TokenType.STAR:
            fits = before not in _BEFORE_STAR or after in _AFTER_STAR
        elif kind is TokenType.STRING:
            fits = before not in _BEFORE_ALIAS
        elif kind is TokenType.INTERVAL:
            fits = after in (TokenType.STRING, TokenType.NUMBER)
        else:
            fits = before in _BEFORE_TYPE or after is TokenType.STRING
        if not fits:
            return False
    return True
