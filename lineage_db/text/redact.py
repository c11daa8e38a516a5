"""Takes secrets, or all literals, out of text before it is stored or logged."""

from __future__ import annotations

import re

from lineage_db.text.tokens import Token, tokenize

_URL = re.compile(
    r"([A-Za-z][A-Za-z0-9+.-]{0,30}://)(?:([^/\s]*|[^/\s:]*:(?!\d+/)[^\s?]*)@)?([^?#]*)(.*)", re.DOTALL
)
# In these schemes the part before "@" is a container, not a login.
_CONTAINER_SCHEMES = ("abfs://", "abfss://", "wasb://", "wasbs://")
_SECRET_WORD = (
    r"passw(?:or)?d|pwd|secret|token|credential|(?:access|api|account|encryption|footer)_?key|key_value"
)
_SUSPECT = re.compile(rf"://|{_SECRET_WORD}|crypt|_scan|attach")
_SECRET_NAME = re.compile(_SECRET_WORD, re.IGNORECASE)
_SECRET_SETTING = re.compile(rf"(?:{_SECRET_WORD})\w*\s*[=:]", re.IGNORECASE)
_BETWEEN_NAME_AND_VALUE = frozenset(("=", ":", ">", "(", "TO"))
_HIDDEN = "'***'"


def without_credentials(address: str) -> str:
    """A URL without its login, query and fragment. Anything else is returned as it is."""
    match = _URL.fullmatch(address)
    if match is None:
        return address
    scheme, login, path, rest = match.groups()
    if login and ":" not in login and scheme.lower() in _CONTAINER_SCHEMES:
        path = f"{login}@{path}"
    # Outside HTTP a "?" with no "key=value" after it is a glob's wildcard.
    keeps_rest = "=" not in rest and not scheme.lower().startswith("http")
    return scheme + path + (rest if keeps_rest else "")


def scrub(sql: str) -> str:
    """SQL without URL credentials, connection strings, and strings that are named like a secret."""
    if not _SUSPECT.search(sql.lower()):
        return sql
    replaced: list[tuple[Token, str]] = []
    after_secret_name = False
    for token in tokenize(sql, comments=True):
        if token.kind in ("string", "quoted", "comment"):
            named = after_secret_name and token.kind == "string"
            if named or _SECRET_SETTING.search(token.text):
                replaced.append((token, "/* *** */" if token.kind == "comment" else _HIDDEN))
            elif "://" in token.text:
                replaced.append((token, _scrub_urls(token.text)))
            after_secret_name = not named and bool(_SECRET_NAME.search(token.text))
        elif token.keyword not in _BETWEEN_NAME_AND_VALUE:
            after_secret_name = token.kind == "word" and bool(_SECRET_NAME.search(token.text))
    return _splice(sql, replaced)


def blank_literals(sql: str) -> str:
    """SQL with "?" for each string and number, and without comments."""
    blanks = {"string": "?", "number": "?", "comment": ""}
    tokens = tokenize(sql, comments=True)
    return _splice(sql, [(token, blanks[token.kind]) for token in tokens if token.kind in blanks])


def _scrub_urls(text: str) -> str:
    return re.sub(r"[A-Za-z][A-Za-z0-9+.-]{0,30}://[^\s'\"]*", lambda url: without_credentials(url[0]), text)


def _splice(sql: str, replaced: list[tuple[Token, str]]) -> str:
    pieces, position = [], 0
    for token, text in replaced:
        pieces += [sql[position : token.start], text]
        position = token.end
    return "".join(pieces) + sql[position:]
