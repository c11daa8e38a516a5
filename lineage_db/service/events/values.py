"""Reads single JSON values. A wrong one raises an error that names its field."""

from __future__ import annotations

import json
import math
import re
import uuid
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from hashlib import md5
from typing import Any, AnyStr, NamedTuple, TypeAlias

from lineage_db.errors import LineageError
from lineage_db.history.ids import derive
from lineage_db.text.redact import scrub_name

Json: TypeAlias = dict[str, Any]

MAX_NAME = 4096
MAX_VALUES = 3_000_000
TOO_MANY_VALUES = f"has more than {MAX_VALUES} commas and opening brackets"
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class EventError(LineageError):
    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field} {problem}")
        self.field, self.problem = field, problem

    def under(self, parent: str) -> EventError:
        return EventError(f"{parent}.{self.field}" if self.field else parent, self.problem)


class Name(NamedTuple):
    """Of a job or a dataset."""

    namespace: str
    name: str
    id: str


def _finite(digits: str) -> float | None:
    number = float(digits)
    return number if math.isfinite(number) else None


#: Python producers write NaN, which JSON lacks. It becomes null.
DECODER = json.JSONDecoder(parse_constant=_finite, parse_float=_finite)


def has_too_many_values(text: AnyStr) -> bool:
    """Asked before decoding, since 30 MB of `{},` would take 1 GB. Those in strings count too."""
    marks = ("{", "[", ",") if isinstance(text, str) else (b"{", b"[", b",")
    return len(text) > MAX_VALUES and sum(map(text.count, marks)) > MAX_VALUES


def decode(data: bytes) -> Any:
    try:
        return DECODER.decode(data.decode(json.detect_encoding(data)))
    except (ValueError, RecursionError) as error:
        raise not_json(error) from None


def not_json(error: Exception) -> EventError:
    if isinstance(error, RecursionError):
        return EventError("the event", "is nested too deeply")
    return EventError("the event", f"is not JSON: {getattr(error, 'msg', error)}")


def mapping(value: Any, field: str, *, required: bool = False) -> Json:
    if isinstance(value, dict):
        return value
    if value is None and not required:
        return {}
    raise EventError(field, "is missing" if value is None else "must be an object")


def objects(value: Any, field: str) -> list[tuple[str, Json]]:
    """The items of an optional array, each with its own field name."""
    if value is None:
        return []
    if not isinstance(value, list):
        raise EventError(field, "must be an array")
    return [(at := f"{field}[{i}]", mapping(item, at, required=True)) for i, item in enumerate(value)]


def word(value: Any, field: str) -> str:
    if not isinstance(value, str) or not value:
        raise EventError(field, "is missing" if value is None else "must be a string that is not empty")
    if len(value) > MAX_NAME:
        raise EventError(field, f"is longer than {MAX_NAME} characters")
    if _UNSTORABLE.search(value):
        raise EventError(field, "holds a NUL or a lone surrogate")
    return value


def prose(value: Any) -> str | None:
    """Optional text that is only shown, so nothing is refused."""
    return _UNSTORABLE.sub("\ufffd", value) if isinstance(value, str) and value else None


def name_in(owner: Json, kind: str, field: str) -> Name:
    """`kind` is "job" or "dataset"."""
    namespace, name = owner.get("namespace"), owner.get("name")
    try:
        if not (isinstance(namespace, str) and isinstance(name, str)):
            word(namespace, "namespace"), word(name, "name")
        return named(kind, namespace, name)
    except EventError as error:
        raise error.under(field) from None


@lru_cache(maxsize=16_384)
def named(kind: str, namespace: str, name: str) -> Name:
    namespace, name = scrub_name(word(namespace, "namespace")), scrub_name(word(name, "name"))
    return Name(namespace, name, derive(kind, namespace, name))


def run_id(value: Any, field: str) -> str:
    """An id that is no UUID is hashed into one, as in Marquez."""
    if isinstance(value, str) and _UUID.fullmatch(lowered := value.lower()):
        return lowered
    return str(uuid.UUID(bytes=md5(word(value, field).encode(), usedforsecurity=False).digest(), version=3))


def instant(value: Any, field: str) -> int:
    """Microseconds since 1970. A time without a zone is in UTC."""
    try:
        # Java appends the zone's name in brackets.
        moment = datetime.fromisoformat(value.partition("[")[0].upper())
        return (
            (moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH
        ) // _MICROSECOND
    except (AttributeError, ValueError, OverflowError):
        problem = "is missing" if value is None else "must be a time such as 2025-01-31T12:00:00Z"
        raise EventError(field, problem) from None


def timestamp(time_us: int | None) -> str | None:
    if time_us is None:
        return None
    return (_EPOCH + time_us * _MICROSECOND).isoformat().replace("+00:00", "Z")
