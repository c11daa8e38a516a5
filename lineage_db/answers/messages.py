"""DuckDB's errors as commands show them. They quote the user's SQL, and end up in CI logs."""

from __future__ import annotations

import re

import duckdb

from lineage_db.text.redact import without_credentials

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]{0,30}://[^\s'\"]*")
_SETTING = re.compile(r"(?i)((?:passw(?:or)?d|pwd|secret|token|_?key)\w*=)('[^']*'|[^\s;'\"]+)")


def without_secrets(error: duckdb.Error) -> str:
    """The message, without the SQL that DuckDB appends."""
    message = str(error).partition("\nLINE ")[0].strip()
    return _SETTING.sub(r"\1***", _URL.sub(lambda url: without_credentials(url[0]), message))
