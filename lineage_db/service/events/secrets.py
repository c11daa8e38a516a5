"""Takes credentials out of an event before any of it is stored."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import Any

from lineage_db.recording.privacy import StatementText, storable_text
from lineage_db.text.redact import without_credentials

MAX_DEPTH = 100
_HIDDEN = "***"
_SECRET = r"passw(?:or)?d|pwd|secret|token|credential|authorization|(?:access|api|account|private)[._-]?key"
_SECRET_NAME = re.compile(_SECRET, re.IGNORECASE)
_SETTING = re.compile(rf"((?:{_SECRET}|\bsig(?:nature)?\b)\w{{0,30}}=)(?:'[^']*'|[^&;\s]+)", re.IGNORECASE)
_OPTION = re.compile(rf"--[\w.-]{{0,40}}(?:{_SECRET})", re.IGNORECASE)
_OPTION_AND_VALUE = re.compile(rf"({_OPTION.pattern} +)(?!--)(?:'[^']*'|\"[^\"]*\"|\S+)", re.IGNORECASE)
_LOGIN = re.compile(r"[A-Za-z][A-Za-z0-9+.-]{0,30}://[^/\s@]*@(?:[^/\s@]*@)*")
#: One of these is in any JSON text that `cleaned` would change. Looking for them is far quicker than a walk.
_HINTS = (
    *("@", "passw", "pwd", "secret", "token", "credential", "authorization", "sig=", "signature"),
    *("_key", ".key", "-key", "skey", "ikey", "tkey", "ekey", '"query"', "description"),
)


def may_need_cleaning(text: str) -> bool:
    lowered = text.lower()
    return any(map(lowered.__contains__, _HINTS)) or text.count("{") + text.count("[") > MAX_DEPTH


def without_secrets(text: str) -> str:
    if "@" in text:
        text = _LOGIN.sub(lambda login: without_credentials(login[0]), text)
    if "--" in text:
        text = _OPTION_AND_VALUE.sub(rf"\1{_HIDDEN}", text)
    return _SETTING.sub(rf"\1{_HIDDEN}", text) if "=" in text else text


def cleaned(value: Any, mode: StatementText, depth: int = 0) -> Any:
    """Raises RecursionError past `MAX_DEPTH`, so that whatever is stored can be read again."""
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, str):
        return without_secrets(value)
    if isinstance(value, list):
        return [
            _HIDDEN if _is_a_secret_argument(before, item) else cleaned(item, mode, depth + 1)
            for before, item in pairwise([None, *value])
        ]
    if not isinstance(value, dict):
        return value
    return {
        key: _cleaned_text(value, key, mode) if isinstance(item, str) else cleaned(item, mode, depth + 1)
        for key, item in value.items()
    }


def _is_a_secret_argument(before: Any, item: Any) -> bool:
    """As in a command line's `["--password", "..."]`."""
    return isinstance(before, str) and isinstance(item, str) and _OPTION.fullmatch(before) is not None


def _cleaned_text(owner: dict[str, Any], key: str, mode: StatementText) -> str | None:
    label = (owner.get("name") or owner.get("key")) if key == "value" else key
    if isinstance(label, str) and _SECRET_NAME.search(label):
        return _HIDDEN
    is_transformation = owner.get("type") in ("DIRECT", "INDIRECT")
    if key in ("query", "transformationDescription") or (key == "description" and is_transformation):
        return storable_text(owner[key], mode)
    return without_secrets(owner[key])
