"""Parses DuckDB's SQL with sqlglot, and tells when its reading cannot be trusted."""

from __future__ import annotations

import re
from functools import cache

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokens import Token, TokenType


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _types(names: str) -> frozenset[TokenType]:
    return frozenset(TokenType[name] for name in names.split())


_NAMES = _types("VAR IDENTIFIER")
_TYPES = _types("BIGINT BOOLEAN DATE DECIMAL DOUBLE FLOAT INT SMALLINT TEXT TIMESTAMPNTZ TIMESTAMPTZ VARCHAR")
_SYNTAX = _types(
    """
    ALIAS ALL AND ANY ASC BETWEEN CASE COMMA CROSS CUBE DASH DCOLON DESC DISTINCT DOT DPIPE ELSE END EQ
    EXCEPT EXISTS FALSE FILTER FIRST FROM FULL GROUP_BY GROUPING_SETS GT GTE HAVING ILIKE IN INNER INTERSECT
    INTERVAL IS JOIN L_PAREN LEFT LIKE LIMIT LT LTE MOD NEQ NOT NULL NUMBER OFFSET ON OR ORDER_BY OUTER OVER
    PARAMETER PARTITION_BY PLACEHOLDER PLUS QUALIFY R_PAREN RANGE RECURSIVE RIGHT ROLLUP ROW ROWS SELECT
    SEMICOLON SLASH STAR STRING THEN TRUE UNION USING VALUES WHEN WHERE WINDOW WITH
    """
)
#: The tokens of standard SQL, which sqlglot and DuckDB read alike.
_TRUSTED = _NAMES | _TYPES | _SYNTAX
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
_UNTRUSTED_TEXT = re.compile(r"[^\x01-\x23\x25-\x7a\x7c]|/\*\+|\$(?:\D|(?<=\w\$))")
_TEXT_AND_COMMENTS = re.compile(r"""'[^']*+'|"[^"]*+"|--[^\n]*+""")
#: Some of sqlglot's rules backtrack, which is exponential in depth.
_MAX_DEPTH = 12


@cache
def _duckdb() -> Dialect:
    return Dialect.get_or_raise("duckdb")


def parse_query(text: str, *, only_if_trusted: bool) -> exp.Expr | None:
    """None if sqlglot cannot parse the text, or if it has syntax that sqlglot may misread."""
    if (
        only_if_trusted
        and _UNTRUSTED_TEXT.search(text)
        and _UNTRUSTED_TEXT.search(_TEXT_AND_COMMENTS.sub(" ", text))
    ):
        return None
    try:
        tokens = _duckdb().tokenize(text)
        if not _keep_functions_as_written(tokens) and only_if_trusted:
            return None
        trees = _duckdb().parser().parse(tokens, text)
    except SqlglotError:
        return None
    tree = trees[0] if trees else None
    return tree if isinstance(tree, exp.Query | exp.Values | exp.Pivot) else None


def _keep_functions_as_written(tokens: list[Token]) -> bool:
    """Mark every call with `sqlglot.anonymous`, and return whether all the tokens are trusted.

    Otherwise sqlglot renames functions, which hides macros, and turns some arguments into keywords:
    the column `unit` would vanish from `date_trunc(unit, day)`.
    """
    special = _duckdb().parser_class.FUNCTION_PARSERS
    trusted = True
    depth = 0
    kinds = [token.token_type for token in tokens]
    for token, before, kind, after in zip(tokens, [None, *kinds], kinds, [*kinds[1:], None], strict=False):
        if kind is TokenType.VAR:
            word = token.text.upper()
            if word in _MISREAD or (
                after is TokenType.L_PAREN and word in special and word not in _STANDARD_FUNCTIONS
            ):
                trusted = False
        elif kind is TokenType.R_PAREN:
            token.comments = [exp.SQLGLOT_ANONYMOUS]
            depth -= 1
            trusted &= after is not TokenType.DOT
        elif kind is TokenType.L_PAREN:
            depth += 1
            trusted &= depth <= _MAX_DEPTH
        elif kind not in _TRUSTED or not _is_trusted_here(before, kind, after):
            trusted = False
    return trusted


def _is_trusted_here(before: TokenType | None, kind: TokenType, after: TokenType | None) -> bool:
    if kind is TokenType.STAR:
        return before not in _BEFORE_STAR or after is None or after in _AFTER_STAR
    if kind is TokenType.STRING:
        return before not in _BEFORE_ALIAS
    if kind is TokenType.INTERVAL:
        return after in (TokenType.STRING, TokenType.NUMBER)
    if kind in _TYPES:
        return before in _BEFORE_TYPE or after is TokenType.STRING
    return True
