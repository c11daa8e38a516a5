"""A short way for the request that a busy server gets most: one small, good event.

Routing it would cost more than recording it. Anything else goes on to the routes, which also explain errors.
"""

from __future__ import annotations

from starlette.types import ASGIApp, Receive, Scope, Send

from lineage_db.service.events import values
from lineage_db.service.http.desk import Desk
from lineage_db.service.http.guard import BODY

#: A larger body is read on a thread, so that other requests go on.
_QUICK_BYTES = 256 * 1024


class Express:
    def __init__(self, app: ASGIApp, desk: Desk) -> None:
        self._app, self._desk = app, desk

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (
            scope.get("method") == "POST"
            and scope["path"] == "/api/v1/lineage"
            and await self._take(scope[BODY])
        ):
            await send({"type": "http.response.start", "status": 201, "headers": [(b"content-length", b"0")]})
            await send({"type": "http.response.body"})
        else:
            await self._app(scope, receive, send)

    async def _take(self, body: bytes) -> bool:
        if len(body) > _QUICK_BYTES:
            return False
        try:
            await self._desk.accept(self._desk.intake.parse(values.decode(body)))
        except Exception:
            return False
        return True
