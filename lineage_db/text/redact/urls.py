"""The credentials in URLs: logins, and the values of queries."""

from __future__ import annotations

import re

from lineage_db.text.redact.hints import HIDDEN

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]{0,30}://")
# People do not escape passwords, so one may hold "/", "?", "@" or a few spaces. Digits alone are a port.
_PASSWORD = r"(?:(?!://)[^\s@]){0,200}+"
_LOGIN = re.compile(
    rf"(?:[^\s/:\[?'\"]{{0,200}}+:(?!\d++(?:[\s/?#;,'\")]|$))"
    rf"{_PASSWORD}(?: {_PASSWORD}){{0,4}}+@|(?=[^\s/?#'\"]{{0,400}}@))"
    r"(?:[^\s/@?#'\"]{0,200}+@){0,20}+"
)
#: A database's name holds no "@", so all before the last one is the login.
_DATABASE_LOGIN = re.compile(r"[^\s/:\[?'\"]{0,200}+:(?:(?!://)[^\s='\",]){0,400}@")
_DATABASES = ("postgres", "mysql", "mariadb", "redshift", "mssql", "mongodb", "redis", "amqp", "clickhouse")
#: In these schemes the part before "@" is a container, not a login.
_CONTAINERS = ("abfs", "abfss", "wasb", "wasbs")
_SCHEME_END = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*\Z")
_URL = re.compile(r"(://[^\s?#'\"]*+)([?#][^\s'\"]*+)?")
_PARAMETER = re.compile(r"([?#&](?:[^?#&=]*+=)?)([^#&]*+)")
#: A short word, a number, a date or a placeholder.
_HARMLESS = re.compile(r"%?(?:[a-z]{0,10}|[\d:.-]{1,10}|\{+\w*\}*)%?")


def bare_url(address: str) -> str:
    """One whole URL without its login, query and fragment."""
    scheme = _SCHEME.match(address)
    if scheme is None:
        return address
    rest = address[_login_end(address, scheme.end()) :]
    path = re.split("[?#]", rest, maxsplit=1)[0]
    # Outside HTTP a "?" with no "key=value" after it is a glob's wildcard.
    is_glob = "=" not in rest[len(path) :] and not scheme[0].lower().startswith("http")
    return scheme[0] + (rest if is_glob else path)


def without_logins(text: str) -> str:
    pieces, position = [], 0
    while (start := text.find("://", position)) >= 0:
        pieces.append(text[position : start + 3])
        position = _login_end(text, start + 3)
    return "".join(pieces) + text[position:]


def without_query_values(text: str) -> str:
    """A service may call its key anything, so only values that are plainly harmless stay."""

    def parameter(found: re.Match[str]) -> str:
        return found[0] if _HARMLESS.fullmatch(found[2]) else found[1] + HIDDEN

    def url(found: re.Match[str]) -> str:
        query = found[2] or ""
        is_query = "=" in query or text.endswith(("http", "https"), 0, found.start())
        return found[1] + (_PARAMETER.sub(parameter, query) if is_query else query)

    return _URL.sub(url, text)


def _login_end(text: str, start: int) -> int:
    """Where the host begins in the URL whose "://" ends at `start`."""
    named = _SCHEME_END.search(text[max(start - 34, 0) : start - 3])
    scheme = named[0].lower() if named else ""
    logins = [
        _LOGIN.match(text, start),
        _DATABASE_LOGIN.match(text, start) if scheme.startswith(_DATABASES) else None,
    ]
    end = max((login.end() for login in logins if login), default=start)
    return start if scheme in _CONTAINERS and ":" not in text[start:end] else end
