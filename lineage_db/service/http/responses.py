"""JSON answers, and errors in Marquez's shape."""

from __future__ import annotations

import json
from collections.abc import Mapping

from starlette.responses import Response

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}


def answer(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(_encode(content), status, {**HEADERS, **(headers or {})}, "application/json")


def failure(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return answer({"code": status, "message": message}, status, headers)
